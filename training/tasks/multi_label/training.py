"""Training models that give a text any number of labels."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from savedmodels.tasks.multi_label.label_lists import all_labels, labels_of, respelt_lines
from savedmodels.tasks.multi_label.reading import MultiLabelColumns, label_columns, with_learnt_form
from training.auto.table_columns import TableColumns
from training.data.parts import Parts, training_tables
from training.data.splits import Split, Stream, split_by_label
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Data
from training.tasks.answering import LinearAnswering
from training.tasks.drafting import Evidence, Guess
from training.tasks.labels import check_no_new_label, learn_labels
from training.tasks.multi_label.corpus import LabelListCorpus
from training.tasks.whole_text import WholeTextDrafting, WholeTextTraining
from zoo_io.columns import Columns
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import training_labels

if TYPE_CHECKING:
    from zoo import MultiLabelClassifier
    from zoo.text import Tokenizer


class MultiLabelDrafting(WholeTextDrafting):
    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        if not table.texts:
            return
        if several := table.several_labels():
            names = [column.name for column in several]
            yield self.guess(
                Evidence.SEVERAL_LABELS, table, several, labels=names if names[1:] else names[0]
            )
        elif label := table.label:
            yield self.guess(Evidence.IF_ASKED, table, [label], labels=label.name)


class MultiLabelTraining(WholeTextTraining[LabelListCorpus, "MultiLabelClassifier"]):
    name = "multi-label"
    drafting = MultiLabelDrafting()
    diverged_loss = math.inf  # The loss is a sum over all labels, of which there may be thousands.
    validated_examples = 10_000  # The thresholds of rare labels need many.

    def answer_columns(self, columns: Columns) -> Sequence[str]:
        return label_columns(columns)

    def answer_cells(self, answer: str, columns: Columns) -> dict[str, Any]:
        labels, (first, *others) = labels_of(answer), label_columns(columns)
        if isinstance(columns, MultiLabelColumns) and columns.flags:
            return {name: int(name in labels) for name in (first, *others)}
        return {first: labels, **dict.fromkeys(others)}

    def learn_columns(self, data: Data) -> Columns:
        columns = super().learn_columns(data)
        names = [*itertools.chain(*columns.texts), *label_columns(columns)]
        return with_learnt_form(columns, training_tables(data, names))

    def cleaned(self, parts: Parts) -> Parts:
        trained = [(label,) for label in all_labels(example[-1] for example in parts.train)]
        spellings = training_labels(trained, "data.train")

        def respell(examples: Sequence[Example], where: str) -> list[Example]:
            lines = respelt_lines([example[-1] for example in examples], spellings, where)
            return [(*example[:-1], line) for example, line in zip(examples, lines, strict=True)]

        return parts.changed(respell)

    def stratum(self, train: Iterable[Example]) -> Callable[[str], str]:
        """An example counts under its rarest label, so that rare labels are in every part."""
        counts = collections.Counter(all_labels(example[-1] for example in train))
        return lambda line: min(labels_of(line), key=counts.__getitem__, default="")

    def split_off(self, train: Stream, parts: Sequence[str]) -> Split:
        return split_by_label(train, parts, self.stratum(train))

    def make_corpus(self, parts: Parts) -> LabelListCorpus:
        def labels(examples: Iterable[Example]) -> list[str]:
            return all_labels(example[-1] for example in examples)

        tested = {name: labels(examples) for name, examples in parts.tests.items()}
        known = learn_labels(labels(parts.train), tested, fewest=1)
        return LabelListCorpus(**self.corpus_fields(parts), labels=known)

    def check_origin(self, earlier: MultiLabelClassifier, corpus: LabelListCorpus) -> None:
        check_no_new_label(earlier.labels, corpus.labels)
        super().check_origin(earlier, corpus)

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: LabelListCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        return super().new_model_arguments(recipe, corpus, tokenizer) | {"labels": corpus.labels}

    def answering(
        self,
        corpus: LabelListCorpus,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> LinearAnswering:
        from training.tasks.multi_label.answering import LabelListAnswering

        return LabelListAnswering(corpus, metric, labels, class_weight)
