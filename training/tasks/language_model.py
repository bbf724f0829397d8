"""Training language models, which predict the next token of running text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import pydantic

from training.auto.table_columns import TableColumns
from training.auto.user_files import UserFiles
from training.data.corpus import Corpus
from training.data.parts import Parts
from training.tasks.base import TaskTraining, Validation, evenly_spaced
from training.tasks.drafting import Evidence, Guess, TaskDrafting
from zoo_io.options import Options

if TYPE_CHECKING:
    from zoo import LanguageModel
    from zoo.registry import Registry

MOST_PASSAGES = 50  # in a validation


class LanguageModelKeys(Options):
    tie_embeddings: bool = True
    sampled_softmax: pydantic.PositiveInt | None = None


class LanguageModelDrafting(TaskDrafting):
    models = ("lstm: {architecture: rnn}", "gpt: {architecture: gpt, preset: tiny}")

    def guesses_from_table(self, table: TableColumns) -> Iterator[Guess]:
        if table.texts:
            yield Guess(Evidence.TEXT_ALONE, {"columns": {"text": table.texts[0].name}})

    def guesses_from_lines(self, files: UserFiles) -> Iterator[Guess]:
        yield Guess(Evidence.TEXT_ALONE, why="running text")


class LanguageModelTraining(TaskTraining[Corpus, "LanguageModel"]):
    name = "language-model"
    drafting = LanguageModelDrafting()
    ModelKeys = LanguageModelKeys
    training_defaults = {"label_smoothing": 0.0, "max_length": 128}
    one_file = "one file of text"
    sides = ("decoder",)

    def architectures(self, side: str) -> Registry:
        """ELMo is trained as a language model, although it is then used as an encoder."""
        from zoo.registry import DECODERS, ENCODERS, Registry

        both = Registry(side)
        both.update(DECODERS, elmo=ENCODERS["elmo"])
        return both

    def make_corpus(self, parts: Parts) -> Corpus:
        return Corpus(**self.corpus_fields(parts))

    def validation(
        self, model: LanguageModel, corpus: Corpus, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        import tensorflow as tf

        whole = self.scoring.test_set("valid", corpus.valid, corpus.columns)
        passages = evenly_spaced(whole.sources, MOST_PASSAGES)
        texts = [model.opening + passage for passage in passages]
        tokens = int(tf.size(model.stream(tf.constant(texts)))) - len(texts)

        def validate() -> Validation:
            log_probabilities = model.score(texts)
            score = self.scoring.score(metric, list(map(str, log_probabilities)), passages)
            return Validation(-sum(log_probabilities) / tokens, score)

        return validate
