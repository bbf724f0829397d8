"""Training regression models, which give a text or a pair of texts a number."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from savedmodels.tasks.regress.reading import RegressColumns, value_column
from training.data.parts import Parts, training_tables
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Data
from training.tasks.answering import LinearAnswering
from training.tasks.regress.corpus import ValueCorpus
from training.tasks.regress.drafting import RegressDrafting
from training.tasks.whole_text import WholeTextTraining
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.tables.numbers import table_marks

if TYPE_CHECKING:
    from zoo import Regressor  # noqa: F401 (the class below names it)
    from zoo.text import Tokenizer


class RegressTraining(WholeTextTraining[ValueCorpus, "Regressor"]):
    name = "regress"
    drafting = RegressDrafting()
    diverged_loss = math.inf  # One outlier can give a sound model any squared error.

    def answer_columns(self, columns: Columns) -> Sequence[str]:
        return [value_column(columns)]

    def answer_cells(self, answer: str, columns: Columns) -> dict[str, Any]:
        return {value_column(columns): float(answer)}

    def learn_columns(self, data: Data) -> Columns:
        """The first training table settles what `1,200` means where a later table does not."""
        columns, name = super().learn_columns(data), value_column(data.columns)
        if isinstance(columns, RegressColumns) and columns.decimal_mark:
            return columns
        table = training_tables(data, [*itertools.chain(*columns.texts), name])[0]
        return columns.model_copy(update={"decimal_mark": table_marks(table, {name: None})[name]})

    def make_corpus(self, parts: Parts) -> ValueCorpus:
        corpus = ValueCorpus(**self.corpus_fields(parts))
        if not np.ptp(values := corpus.values()):
            raise InputError(
                f"data.train: every '{value_column(parts.columns)}' is {values[0]:g}, so there is "
                "nothing to learn. Check that `data.columns.value` is the right column."
            )
        return corpus

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: ValueCorpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        values = corpus.values()
        scale = {"mean": float(values.mean()), "deviation": float(values.std())}
        return super().new_model_arguments(recipe, corpus, tokenizer) | scale

    def answering(
        self,
        corpus: ValueCorpus,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> LinearAnswering:
        from training.tasks.regress.answering import ValueAnswering

        return ValueAnswering(corpus, metric, labels, class_weight)
