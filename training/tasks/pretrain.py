"""Pretraining an encoder by guessing masked tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from training.auto.table_columns import TableColumns
from training.auto.user_files import UserFiles
from training.data.corpus import Corpus
from training.data.parts import Parts
from training.recipe.model_recipe import ModelRecipe
from training.recipe.top_level import Shared
from training.tasks.base import TaskTraining, Validation, evenly_spaced
from training.tasks.drafting import Evidence, Guess, TaskDrafting
from zoo_io.defaults import PretrainingObjective
from zoo_io.errors import InputError
from zoo_io.options import Options

if TYPE_CHECKING:
    from zoo import Pretrainer
    from zoo.text import Tokenizer


class PretrainKeys(Options):
    objective: PretrainingObjective | None = None


class PretrainDrafting(TaskDrafting):
    models = ("roberta: {architecture: roberta, preset: tiny}",)

    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        if table.texts:
            yield Guess(Evidence.IF_ASKED, {"columns": {"text": table.texts[0].name}})

    def guesses_from_lines(self, files: UserFiles) -> Iterator[Guess]:
        yield Guess(Evidence.IF_ASKED, why="running text")


class PretrainTraining(TaskTraining[Corpus, "Pretrainer"]):
    name = "pretrain"
    drafting = PretrainDrafting()
    ModelKeys = PretrainKeys
    training_defaults = {"label_smoothing": 0.0, "max_length": 128}

    def check_recipe(self, shared: Shared) -> None:
        data = shared.data
        if len({files.file is None or bool(data.columns.source) for _, files in data.files()}) > 1:
            raise InputError("data: give either running text or parallel text, not both.")

    def make_corpus(self, parts: Parts) -> Corpus:
        return Corpus(**self.corpus_fields(parts))

    def check_model(self, recipe: ModelRecipe, corpus: Corpus) -> None:
        if recipe.options.get("objective") == "tlm" and corpus.text_fields != 2:
            raise InputError(
                "the objective tlm needs parallel text. Give `data.train` a source and a target."
            )

    def new_model_arguments(
        self, recipe: ModelRecipe, corpus: Corpus, tokenizer: Tokenizer | None
    ) -> dict[str, Any]:
        of_parallel_text = {"objective": "tlm"} if corpus.text_fields == 2 else {}
        return of_parallel_text | super().new_model_arguments(recipe, corpus, tokenizer)

    def validation(
        self, model: Pretrainer, corpus: Corpus, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        lines = self.scoring.test_set("valid", evenly_spaced(corpus.valid), corpus.columns).sources

        def validate() -> Validation:
            found = model.masked_score(lines)
            count = max(found["count"], 1)
            return Validation(found["loss"] / count, 100 * found["correct"] / count)

        return validate
