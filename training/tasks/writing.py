"""What the tasks share whose decoder writes an answer to what their encoder has read."""

from __future__ import annotations

import abc
import itertools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
import pydantic

from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Export, TokenizerSettings
from training.tasks.answering import Answering
from training.tasks.base import MOST_VALIDATED, CorpusType, TaskTraining, Validation, evenly_spaced
from zoo_io.errors import InputError
from zoo_io.exports.search_settings import MAX_BEAM
from zoo_io.options import Options
from zoo_io.tables.cells import Example

if TYPE_CHECKING:
    from zoo.tasks.decoding.generator import Generator

LENGTHS = (256, 512, 1024)  # from which the data chooses `max_length`
SURVEYED_EXAMPLES = 100_000
BYTES_PER_TOKEN = 2  # Subword tokens are longer on average, so lengths are overestimated.
WRITER_MODELS = (
    "gru: {architecture: rnn, cell: gru, attention: additive}",
    "transformer: {architecture: transformer, preset: tiny}",
)


class WritingKeys(Options):
    tie_embeddings: bool = True
    cap_length: bool | None = None
    beam: Annotated[int, pydantic.Field(ge=1, le=MAX_BEAM)] | None = None


class WrittenAnswering(Answering):
    """The outputs are the search's texts, which a student learns (Kim and Rush 2016)."""

    def outputs(self, model: Generator, inputs: Sequence[Example]) -> np.ndarray:
        sources: list[Any] = [row if self.corpus.columns.sources else row[0] for row in inputs]
        return np.array(model.generate(sources), object)


class WritingTraining(TaskTraining[CorpusType, "Generator"]):
    ModelKeys: ClassVar[type[Options]] = WritingKeys
    sides = ("encoder", "decoder")
    answers_texts = True
    most_validated: ClassVar[int] = MOST_VALIDATED

    def answering(
        self,
        corpus: CorpusType,
        metric: str,
        labels: Sequence[str] | None = None,
        class_weight: str | None = None,
    ) -> Answering:
        return WrittenAnswering(corpus, metric)

    @abc.abstractmethod
    def longest_field(self, example: Example, corpus: CorpusType) -> int:
        """Return the length in bytes of the example's longest text."""

    def default_max_length(self, corpus: CorpusType, tokenizer: TokenizerSettings | None) -> int:
        examples = itertools.islice(corpus.train, SURVEYED_EXAMPLES)
        longest = max(self.longest_field(example, corpus) for example in examples)
        is_spelt_out = tokenizer is not None and tokenizer.kind == "character"
        tokens = longest if is_spelt_out else longest // BYTES_PER_TOKEN
        return next((length for length in LENGTHS if tokens < length), LENGTHS[-1])

    def run_options(
        self, recipe: ModelRecipe, corpus: CorpusType, export: Export
    ) -> dict[str, Any]:
        # Where the recipe is silent, a pretrained or continued model keeps its own search.
        keys = {"beam", "length_penalty"}
        has_one = recipe.brings_decoder or recipe.origin is not None
        search = export.model_dump(include=keys, exclude_unset=has_one)
        own = {key: recipe.options[key] for key in keys & recipe.options.keys()}
        return super().run_options(recipe, corpus, export) | search | own

    def validation(
        self, model: Generator, corpus: CorpusType, metric: str, batch_tokens: int
    ) -> Callable[[], Validation]:
        """The score is that of greedy output."""
        examples = evenly_spaced(corpus.valid, self.most_validated)
        batches = model.batches_of(examples, batch_tokens)
        scored = self.scored_examples(model, examples, corpus)

        def validate() -> Validation:
            loss = model.evaluate(batches.epoch(seed=0), verbose=0)
            if not math.isfinite(loss):  # The search has no meaning then.
                return Validation(loss, 0.0)
            outputs = model.generate([source for source, _ in scored], beam=1)
            right = [target for _, target in scored]
            return Validation(loss, self.scoring.score(metric, outputs, right))

        return validate

    def scored_examples(
        self, model: Generator, examples: Sequence[Example], corpus: CorpusType
    ) -> list[tuple[Any, str]]:
        """Return the input and the target of each example that the model reads to its end."""
        import tensorflow as tf

        is_cut = model.feed(tf.constant([source for source, _ in examples]))["cut"].numpy()
        return [
            (source, target)
            for (source, target), cut in zip(examples, is_cut, strict=True)
            if not cut
        ]


def refuse_sampled_attention(recipe: ModelRecipe) -> None:
    """Refuse hard attention by sampling, for a model whose source is not one text."""
    attention = recipe.sides.get("decoder", {}).get("attention_options", {})
    if attention.get("estimator") == "sampling":
        raise InputError("hard attention is sampled only over one text. Remove that.")
