"""Training translators, from a text, a record or several sources to a text."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, cast

import pydantic

from savedmodels.systems import TestSet
from savedmodels.tasks.translate.reading import source_columns
from training.data.parts import Parts, files_of, training_tables
from training.data.saving import text_cells, write_json_lines
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Data, Export, as_list
from training.recipe.top_level import Shared
from training.tasks.drafting import TaskDrafting
from training.tasks.translate.corpus import ParallelCorpus, RecordCorpus, SourceCorpus
from training.tasks.translate.drafting import TranslateDrafting
from training.tasks.translate.links import read_links, with_links
from training.tasks.writing import WritingKeys, WritingTraining, refuse_sampled_attention
from zoo_io.columns import Columns
from zoo_io.documents.translations import TRANSLATIONS
from zoo_io.errors import InputError
from zoo_io.options import Options, unknown
from zoo_io.tables.cells import Example
from zoo_io.tables.records import learn_marks
from zoo_io.tables.references import lacking_references, references_of
from zoo_io.tables.table import TABLES, suffix
from zoo_io.text.placeholders import pattern_of

if TYPE_CHECKING:
    from zoo.tasks.decoding.generator import Generator
    from zoo.tasks.translate.translator import Translator
    from zoo.text import Tokenizer


class TranslateKeys(WritingKeys):
    alignment_weight: pydantic.NonNegativeFloat = 0.0
    sources: Annotated[
        list[str] | None, pydantic.BeforeValidator(lambda value: as_list(value) if value else None)
    ] = None
    split_sentences: bool | None = None
    keep_placeholders: bool | None = None
    prefix: str | None = None
    no_repeat_ngram: pydantic.NonNegativeInt | None = None
    shortlist: pydantic.NonNegativeInt | None = None


class TranslateTraining(WritingTraining[ParallelCorpus]):
    name = "translate"
    drafting: ClassVar[TaskDrafting] = TranslateDrafting()
    ModelKeys: ClassVar[type[Options]] = TranslateKeys
    data_keys = frozenset(
        {"links", "columns.record", "columns.sources", "columns.references", "columns.group"}
    )
    training_defaults = {}
    learns_target_vocabulary = True
    takes_encoder_decoders = True

    def check_recipe(self, shared: Shared) -> None:
        columns = shared.data.columns
        if columns.group and (columns.record or columns.sources):
            raise InputError("data.columns.group is for a source that is one text. Remove it.")
        for part, files in shared.data.files():
            if (
                files.file
                and not columns.source
                and suffix(files.file) not in (*TABLES, *TRANSLATIONS)
            ):
                raise InputError(
                    f"data.{part}: give two files of lines, as in {{source: train.en, target: "
                    "train.de}, a table, or a TMX, XLIFF or PO file."
                )
            if columns.group and part == "train" and suffix(files.file or "") not in TABLES:
                raise InputError("data.columns.group is for a table. Remove it.")
            if files.file is None and (columns.record or columns.sources):
                named = "a `record` is" if columns.record else "`sources` are"
                raise InputError(
                    f"data.columns: {named} for a table, and not for two files of lines."
                )

    def load_corpus(self, shared: Shared) -> ParallelCorpus:
        corpus = super().load_corpus(shared)
        if corpus.columns.sources and shared.export.xla:
            raise InputError(
                "export.xla: a model with several sources has no XLA export. Remove it."
            )
        if "links" not in shared.data.given_keys():
            return corpus
        data = files_of(shared.data, self.scoring)
        links = read_links(data, data.train, self.scoring)
        test_links = read_links(data, data.test, self.scoring) if data.test else links
        tests = [with_links(test, test_links) for test in corpus.tests]
        return dataclasses.replace(corpus, links=links, tests=tests)

    def free_texts(self, corpus: ParallelCorpus) -> int:
        return 0 if corpus.columns.record or corpus.columns.sources else 1

    def learn_columns(self, data: Data) -> Columns:
        if not (names := data.columns.record):
            return data.columns
        return data.columns.with_decimal_marks(learn_marks(training_tables(data, names), names))

    def make_corpus(self, parts: Parts) -> ParallelCorpus:
        columns = parts.columns
        if lacking := lacking_references(
            itertools.chain(*parts.tests.values()), columns.references
        ):
            raise InputError(
                f"data.columns.references: the test data has no column '{lacking[0]}'. Check the "
                "name; the test data must be a table."
            )
        kind = (
            SourceCorpus if columns.sources else RecordCorpus if columns.record else ParallelCorpus
        )
        return kind(**self.corpus_fields(parts))

    def write_examples(
        self, stem: Path, examples: Iterable[Example], corpus: ParallelCorpus
    ) -> None:
        columns = corpus.columns

        def record(example: Example) -> dict[str, Any]:
            cells = text_cells([*source_columns(columns), columns.target or ["target"]], example)
            if columns.record:
                cells.update(zip(columns.record, example[0].split("\t"), strict=False))
            references = references_of(example).items()
            return {
                **cells,
                **{name: texts if len(texts) > 1 else "".join(texts) for name, texts in references},
            }

        if columns.record or columns.sources or columns.references:
            write_json_lines(stem, map(record, examples))
        else:
            super().write_examples(stem, examples, corpus)

    def test_sets(self, corpus: ParallelCorpus, shared: Shared) -> list[TestSet]:
        pattern = pattern_of(shared.tokenizer.protect)
        tests = super().test_sets(corpus, shared)
        return [dataclasses.replace(test, placeholder=pattern) for test in tests]

    def longest_field(self, example: Example, corpus: ParallelCorpus) -> int:
        kinds = [*(corpus.columns.sources.values() or ["text"]), "text"]
        fields = zip(example, kinds, strict=True)
        return max(len(field.encode()) for field, kind in fields if kind == "text")

    def check_model(self, recipe: ModelRecipe, corpus: ParallelCorpus) -> None:
        columns, decoder = corpus.columns, recipe.sides.get("decoder", {})
        for name in recipe.options.get("sources", ()):
            if name not in columns.sources:
                raise unknown("source", name, columns.sources)
        if recipe.pretrained and (columns.sources or columns.record):
            need = (
                "several sources need a new encoder"
                if columns.sources
                else "this recipe needs a new encoder for records"
            )
            raise InputError(f"{need}. Remove `pretrained`.")
        if (columns.sources or columns.record) and recipe.options.get("split_sentences"):
            raise InputError("`split_sentences` needs a source that is one text. Remove it.")
        if recipe.brings_decoder and recipe.options["features"] != "fine-tune":
            raise InputError("a pretrained decoder reads its encoder's output. Remove `features`.")
        has_no_plain_text = (
            columns.sources or columns.record or recipe.options.get("alignment_weight")
        )
        if has_no_plain_text and recipe.options.get("prefix"):
            raise InputError(
                "a `prefix` needs a source that is one text, without links. Remove it."
            )
        if (columns.sources or columns.record) and "shortlist" in recipe.options:
            raise InputError("a `shortlist` needs a source that is one text. Remove it.")
        if columns.sources and recipe.options.get("no_repeat_ngram"):
            raise InputError("`no_repeat_ngram` is for a model with one source. Remove it.")
        if columns.sources:
            refuse_sampled_attention(recipe)
        if recipe.options.get("alignment_weight"):
            if not corpus.links:
                raise InputError("alignment_weight needs `links: FILE` in `data.train`.")
            if decoder.get("attention") == "none":
                raise InputError("alignment_weight needs attention to guide. Remove it.")

    def check_origin(self, earlier: Generator, corpus: ParallelCorpus) -> None:
        described, kinds = earlier.description(), corpus.columns.sources
        if list(described.get("record") or ()) != corpus.columns.record:
            raise InputError("that model does not read the same `record` of columns as this data.")
        sources = described.get("sources", {})
        if bool(sources) != bool(kinds) or not sources.items() <= kinds.items():
            raise InputError("that model does not read the `sources` that this data has.")

    def as_read_by(self, recipe: ModelRecipe, corpus: ParallelCorpus) -> ParallelCorpus:
        """A model may have only some of the data's sources."""
        from zoo.keras_file import read_config

        if not isinstance(corpus, SourceCorpus):
            return corpus
        own = read_config(recipe.origin) if recipe.origin else recipe.options
        return corpus.reading(list(own.get("sources") or corpus.columns.sources))

    def model_class(self, corpus: ParallelCorpus) -> type[Generator]:
        from zoo import MultiSourceTranslator, Translator

        return MultiSourceTranslator if corpus.columns.sources else Translator

    def run_options(
        self, recipe: ModelRecipe, corpus: ParallelCorpus, export: Export
    ) -> dict[str, Any]:
        # The recipe gives only a shortlist's size. `complete` learns it.
        unlearnt = {"shortlist": None} if "shortlist" in recipe.options else {}
        return super().run_options(recipe, corpus, export) | unlearnt

    def complete(self, model: Generator, recipe: ModelRecipe, corpus: ParallelCorpus) -> None:
        """A model that is trained further learns its shortlist anew, for the new data's words."""
        earlier = getattr(model.options, "shortlist", None)
        if size := recipe.options.get("shortlist", earlier and earlier.size):
            cast("Translator", model).learn_shortlist(corpus.train, size)

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: ParallelCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        from zoo.text import learn_records

        columns, arguments = corpus.columns, super().new_model_arguments(recipe, corpus, tokenizer)
        if columns.sources:
            shared = {
                key: arguments[key]
                for key in arguments.keys() & {"tokenizer", *WritingKeys.names()}
            }
            return shared | {"sources": columns.sources, "examples": corpus.train}
        if columns.record:
            assert recipe.tokenizer is not None
            marks, fewest = columns.decimal_marks, recipe.tokenizer.min_examples
            records = learn_records(
                corpus.train, columns.record, decimal_marks=marks, min_examples=fewest
            )
            return arguments | {"tokenizer": records, "target_tokenizer": tokenizer}
        return arguments

    def continued_config(
        self, config: dict[str, Any], corpus: ParallelCorpus, format_1: bool
    ) -> dict[str, Any]:
        if corpus.columns.record:
            tokenizer = config["tokenizer"]["config"]
            shown = {
                name: mark for name, mark in (corpus.columns.decimal_marks or {}).items() if mark
            }
            tokenizer["decimal_marks"] = dict(tokenizer["decimal_marks"] or ()) | shown
        if "split_sentences" in config and not config["trained_on"] and not format_1:
            config["split_sentences"] = None  # A file of format 1 made no choice: the data decides.
        return config

    def scored_examples(
        self, model: Generator, examples: Sequence[Example], corpus: ParallelCorpus
    ) -> list[tuple[Any, str]]:
        if corpus.columns.sources:
            return [(example[:-1], example[-1]) for example in examples]
        return super().scored_examples(model, examples, corpus)
