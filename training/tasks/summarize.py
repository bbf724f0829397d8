"""Training summarisers, which are translators from a long text to a short one."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pydantic

from training.auto.languages import language_of
from training.auto.table_columns import TableColumns
from training.auto.user_files import UserFiles
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Export
from training.tasks.base import Baseline, evenly_spaced
from training.tasks.drafting import Evidence, Guess, TaskDrafting
from training.tasks.translate.corpus import ParallelCorpus
from training.tasks.translate.drafting import text_columns
from training.tasks.translate.training import TranslateTraining
from training.tasks.writing import WRITER_MODELS, WritingKeys
from zoo_io.tables.cells import Example

if TYPE_CHECKING:
    from zoo.tasks.decoding.generator import Generator

SUMMARY_NAMES = "summar|abstract|highlights|tl;?dr"
FLAN = 'flan-t5: {pretrained: google/flan-t5-small, prefix: "summarize: "}'
MOST_LEADING = 6  # sentences
MOST_VALIDATED = 200  # Each takes long to read and to write.


class SummarizeKeys(WritingKeys):
    prefix: str | None = None
    no_repeat_ngram: pydantic.NonNegativeInt | None = None


class SummarizeDrafting(TaskDrafting):
    models = WRITER_MODELS
    budget = "{minutes: 10}"

    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        if not (columns := text_columns(table, SUMMARY_NAMES)):
            return
        source, target = (
            next(one for one in table.all if one.name == columns[side])
            for side in ("source", "target")
        )
        is_summary = target.is_named(SUMMARY_NAMES) and source.characters > 2 * target.characters
        yield Guess(Evidence.NAMED_TASK if is_summary else Evidence.IF_ASKED, {"columns": columns})

    def guesses_from_lines(self, files: UserFiles) -> Iterator[Guess]:
        if files.are_paired:
            yield Guess(Evidence.IF_ASKED, why="files with equally many lines", paired=True)

    def model_lines(self, corpus: ParallelCorpus) -> Sequence[str]:
        is_english = language_of(source for source, _ in corpus.train) == "en"
        return (FLAN, self.models[-1]) if is_english else self.models


class SummarizeTraining(TranslateTraining):
    name = "summarize"
    drafting = SummarizeDrafting()
    ModelKeys = SummarizeKeys
    data_keys = frozenset({"columns.references", "columns.group"})
    most_validated = MOST_VALIDATED

    def run_options(
        self, recipe: ModelRecipe, corpus: ParallelCorpus, export: Export
    ) -> dict[str, Any]:
        return super().run_options(recipe, corpus, export) | {"task": self.name}

    def scored_examples(
        self, model: Generator, examples: Sequence[Example], corpus: ParallelCorpus
    ) -> list[tuple[Any, str]]:
        """A text that is cut still has a summary."""
        return [(source, target) for source, target in examples]

    def fit_baseline(
        self, name: str, corpus: ParallelCorpus, settings: Mapping[str, Any]
    ) -> Baseline:
        """`lead` gives as many opening sentences as score best on the training examples."""
        import tensorflow as tf

        from zoo.export.savedmodel import TEXTS, Signature, traced
        from zoo.text.sentences import split_sentences

        def lead(text: tf.Tensor, count: int) -> tf.Tensor:
            sentences = split_sentences(text)
            by_text = tf.RaggedTensor.from_value_rowids(
                sentences.text, sentences.rows, tf.size(text)
            )
            joined = tf.strings.reduce_join(by_text[:, :count], 1, separator=" ")
            return tf.strings.strip(tf.strings.regex_replace(joined, r"\s+", " "))

        def score(examples: Sequence[Example], count: int) -> float:
            sources, targets = zip(*evenly_spaced(examples, MOST_VALIDATED), strict=True)
            said = [line.decode() for line in lead(tf.constant(sources), count).numpy()]
            return self.scoring.score(settings["metric"], said, targets)

        sample = list(itertools.islice(corpus.train, 10 * MOST_VALIDATED))
        count = max(range(1, MOST_LEADING + 1), key=lambda count: score(sample, count))
        serve = traced(lambda text: {"text": lead(text, count)}, text=TEXTS)
        signatures = {"serving_default": Signature(serve, {"text": tf.constant(["One. Two."])})}
        described: dict[str, Any] = {
            "labels": None,
            "limits": {},
            "parameters": 0,
            "sentences": count,
        }
        return Baseline(tf.Module(), signatures, described, {"score": score(corpus.valid, count)})
