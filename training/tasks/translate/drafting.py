"""Telling whether files are for a translator, and drafting its recipe."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from training.auto.column_kinds import LABEL_NAMES, TARGET_NAMES
from training.auto.languages import NAMES, language_of
from training.auto.table_columns import TableColumns
from training.auto.user_files import UserFiles
from training.tasks.drafting import Evidence, Guess, TaskDrafting, steps_for_epochs, tokenizer_lines
from training.tasks.translate.corpus import ParallelCorpus
from training.tasks.writing import WRITER_MODELS
from zoo_io.documents.translations import TRANSLATIONS, languages_of, units_of
from zoo_io.tables.table import suffix
from zoo_io.text.scripts import split_words

SHORT = 4  # words, under which BLEU is blind
T5_TARGETS = ("de", "fr", "ro")  # It has learnt to translate English into these.
MOST_PAIRS_FOR_T5 = 20_000  # With more, a model from scratch catches up, and is far smaller.


class TranslateDrafting(TaskDrafting):
    reads_tab_separated_text = True
    models = WRITER_MODELS
    is_automatic = True
    # A search spends most of its time in the decoder.
    student = {"architecture": "transformer", "encoder": {"layers": 2}, "decoder": {"layers": 1}}
    seconds_for_a_student = 1800.0

    def guess_from_name(self, files: UserFiles) -> Guess | None:
        if files.suffix not in TRANSLATIONS:
            return None
        held, why = languages_of(units_of(files.first, files.encoding)), f"a {files.suffix} file"
        if len(held) < 2 or {"source", "target"} & {*held}:
            return Guess(Evidence.NAMED_TARGET, why=why)
        why += f" with the languages {', '.join(held)}"
        return Guess(Evidence.NAMED_TARGET, {"languages": held[:2]}, why)

    def guesses_from_lines(self, files: UserFiles) -> Iterator[Guess]:
        why, refusal = "files with equally many lines", None
        if len(files.paths) % 2:
            refusal = "give each file of sources, and after it that of their translations."
        evidence = Evidence.TWO_TEXTS if files.are_paired else Evidence.IF_ASKED
        yield Guess(evidence, why=why, paired=True, refusal=refusal)
        if not files.are_paired and len(set(map(suffix, files.paths))) > 1:
            lengths = zip(files.paths, files.lengths, strict=True)
            counts = ", ".join(f"{path} has {count:,}" for path, count in lengths)
            refusal = (
                f"to translate, a source and its target need equally many lines: {counts}. For "
                "running text, add --task language-model."
            )
            yield Guess(Evidence.TWO_TEXTS, refusal=refusal)

    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        media = table.of_kind("image", "vectors")
        answers = table.of_kind("text", "label", "grade", named=[f"{TARGET_NAMES}|{LABEL_NAMES}"])
        if media and answers:
            sources: dict[str, str] = {column.name: "text" for column in answers[:-1]}
            sources |= {column.name: column.kind for column in media}
            yield Guess(
                Evidence.MEDIA, {"columns": {"sources": sources, "target": answers[-1].name}}
            )
        if columns := text_columns(table):
            is_named = re.search(TARGET_NAMES, columns["target"], re.IGNORECASE)
            yield Guess(
                Evidence.NAMED_TARGET if is_named else Evidence.TWO_TEXTS, {"columns": columns}
            )

    def lines_for(self, corpus: ParallelCorpus) -> list[str]:
        targets = [example[-1] for example in corpus.valid]
        median = sorted(len(split_words(target)) for target in targets)[len(targets) // 2]
        metric = ["metric: chrf  # BLEU needs four words or more. Or: exact_match."] * (
            median < SHORT
        )
        return [*metric, *tokenizer_lines(corpus.train, targets)]

    def model_lines(self, corpus: ParallelCorpus) -> Sequence[str]:
        """A small corpus in languages that T5 knows gets that too."""
        pairs = list(itertools.islice(corpus.train, MOST_PAIRS_FOR_T5 + 1))
        if len(pairs) > MOST_PAIRS_FOR_T5 or corpus.columns.sources or corpus.columns.record:
            return self.models
        source, target = (language_of(pair[side] for pair in pairs) for side in (0, 1))
        if source != "en" or target not in T5_TARGETS:
            return self.models
        prefix = f"translate English to {NAMES[target]}: "
        return (f't5: {{pretrained: google-t5/t5-small, prefix: "{prefix}"}}', *self.models)

    def enough_steps(self, corpus: ParallelCorpus) -> int | None:
        has_one_text = not (corpus.columns.sources or corpus.columns.record)
        return steps_for_epochs(corpus, 40) if has_one_text else super().enough_steps(corpus)


def text_columns(table: TableColumns, target_names: str = TARGET_NAMES) -> dict[str, Any] | None:
    """Name the source, the target and any further references among the columns of text."""
    texts, lists = table.texts, table.of_kind("several texts")
    listed_references = [
        column.name for column in lists if column.is_named(f"{target_names}|reference")
    ]
    if len(texts) == 1 and listed_references:
        sides = {"source": texts[0].name, "target": listed_references[0]}
        return {**sides, "references": listed_references}
    if len(texts) < 2:
        return None
    targets = table.of_kind("text", named=[target_names])
    references = [text.name for text in targets if text.stem == targets[-1].stem]
    if len(references) == len(texts):  # as with `text1` and `text2`
        references = references[-1:]
    source = next(text.name for text in texts if text.name not in references)
    references += listed_references
    more = {"references": references[1:]} if references[1:] else {}
    return {"source": source, "target": references[0], **more}
