"""Training classifiers, which give a text or a pair of texts one label."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import pydantic
import regex

from training.auto.column_kinds import Column
from training.auto.table_columns import TableColumns
from training.data.corpus import AnnotatedCorpus
from training.data.parts import Parts
from training.data.splits import Split, Stream, split_by_label
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Export
from training.recipe.top_level import Shared
from training.tasks.answering import LinearAnswering
from training.tasks.drafting import Evidence, Guess
from training.tasks.labels import check_no_new_label, learn_labels
from training.tasks.whole_text import WholeTextDrafting, WholeTextKeys, WholeTextTraining
from zoo_io.columns import Columns
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import label_key, respelt, training_labels
from zoo_io.wording import listed

if TYPE_CHECKING:
    from zoo import Classifier
    from zoo.text import Tokenizer

YES = ("1", "true", "yes", "y", "x")


class ClassifyKeys(WholeTextKeys):
    label_names: bool | None = None  # whether a probe takes each label's name as an example of it
    contrastive: pydantic.NonNegativeFloat | None = None


class ClassifyDrafting(WholeTextDrafting):
    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        if not table.texts:
            return
        if _is_one_hot(flags := table.several_labels()):
            names = listed("column", [column.name for column in flags])
            refusal = (
                f"each row marks one of the {names}. Write that column's name into one column "
                "named `label`."
            )
            yield Guess(Evidence.ONE_HOT_LABELS, refusal=refusal)
        if label := table.label:
            yield self.guess(Evidence.LABEL, table, [label], label=label.name)

    def tuned(self, corpus: AnnotatedCorpus) -> dict[str, Any]:
        """A pair is read as one sequence, of which the encoder's embedding says little."""
        return {"initial_head": "random"} if corpus.text_fields == 2 else {}

    def blend(self, corpus: AnnotatedCorpus) -> float:
        return 0.0 if corpus.text_fields == 2 else 0.3


def _is_one_hot(columns: Sequence[Column]) -> bool:
    """Return whether these are yes-or-no columns, of which each row marks exactly one."""
    rows = zip(*(column.cells for column in columns), strict=True)
    are_flags = len(columns) > 1 and all(column.is_flag for column in columns)
    return are_flags and all(sum(label_key(cell) in YES for cell in row) == 1 for row in rows)


class ClassifyTraining(WholeTextTraining[AnnotatedCorpus, "Classifier"]):
    name = "classify"
    drafting = ClassifyDrafting()
    ModelKeys = ClassifyKeys
    training_keys = frozenset({"class_weight"})
    one_file = "one file that has the texts and their labels"

    def answer_columns(self, columns: Columns) -> Sequence[str]:
        return ["label" if columns.label is None else str(columns.label)]

    def answer_cells(self, answer: str, columns: Columns) -> dict[str, Any]:
        return dict.fromkeys(self.answer_columns(columns), answer)

    def cleaned(self, parts: Parts) -> Parts:
        spellings = training_labels(parts.train, "data.train")
        return parts.changed(lambda examples, where: respelt(examples, spellings, where))

    def stratum(self, train: Iterable[Example]) -> Callable[[str], str]:
        return str

    def split_off(self, train: Stream, parts: Sequence[str]) -> Split:
        return split_by_label(train, parts)

    def make_corpus(self, parts: Parts) -> AnnotatedCorpus:
        tested = {name: [example[-1] for example in test] for name, test in parts.tests.items()}
        labels = learn_labels((example[-1] for example in parts.train), tested)
        return AnnotatedCorpus(**self.corpus_fields(parts), labels=labels)

    def check_origin(self, earlier: Classifier, corpus: AnnotatedCorpus) -> None:
        check_no_new_label(earlier.labels, corpus.labels)
        super().check_origin(earlier, corpus)

    def run_options(
        self, recipe: ModelRecipe, corpus: AnnotatedCorpus, export: Export
    ) -> dict[str, Any]:
        weighting = {"class_weight": recipe.training.class_weight}
        return super().run_options(recipe, corpus, export) | weighting

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: AnnotatedCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        return super().new_model_arguments(recipe, corpus, tokenizer) | {"labels": corpus.labels}

    def answering(
        self,
        corpus: AnnotatedCorpus,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> LinearAnswering:
        from training.tasks.classify.answering import LabelAnswering

        return LabelAnswering(corpus, metric, labels, class_weight)

    def probe_start_arguments(self, corpus: AnnotatedCorpus) -> dict[str, Any]:
        of_one_text = {"contrastive": 1.0, "token_dropout": 0.15} if corpus.text_fields == 1 else {}
        return super().probe_start_arguments(corpus) | of_one_text

    def extra_examples(self, recipe: ModelRecipe, corpus: AnnotatedCorpus) -> list[Example]:
        """Each label's name is one more example of it, if all names are words."""
        names = [_as_words(label) for label in corpus.labels]
        is_one_text = len(corpus.valid[0]) == 2
        are_words = all(regex.search(r"\p{L}{2}", name) for name in names)
        is_wanted = is_one_text and recipe.options.get("label_names", are_words)
        return list(zip(names, corpus.labels, strict=True)) if is_wanted else []

    def baseline_settings(self, corpus: AnnotatedCorpus, shared: Shared) -> dict[str, Any]:
        return {"class_weight": shared.training.class_weight}


def _as_words(label: str) -> str:
    """Write `card_arrival` and `CardArrival` as `card arrival`."""
    return " ".join(regex.sub(r"(?<=\p{Ll})(?=\p{Lu})|[_./-]", " ", label).lower().split())
