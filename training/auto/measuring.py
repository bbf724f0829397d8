"""Measuring a pretrained encoder on a sample of the user's data: its speed, and its fit."""

import dataclasses
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from training.data.splits import Stream, assign_folds
from training.loop.job import ComparisonJob
from training.recipe.model_recipe import ModelRecipe
from training.tasks.base import evenly_spaced
from training.tasks.linear_models import fit_linear_model

SURVEYED_EXAMPLES = 500  # whose lengths stand for those of all
TIMED_TOKENS = 6000
COMPARED_EXAMPLES, COMPARED_TOKENS, COMPARED_FOLDS = 400, 30_000, 3


@dataclasses.dataclass(frozen=True)
class EncoderCost:
    seconds_per_token: float  # to read it, without training
    lengths: Sequence[int]  # in tokens, of a sample of the examples
    load_seconds: float  # to load the weights and trace one function

    def tokens(self, max_length: int | None = None) -> float:
        """Return the mean length of an example that is cut at `max_length`."""
        return float(np.minimum(self.lengths, max_length or max(self.lengths)).mean())

    def reading(self, examples: float, max_length: int | None = None) -> float:
        """Return the seconds that it takes to read so many examples."""
        return examples * self.tokens(max_length) * self.seconds_per_token

    def times(self, factor: float) -> "EncoderCost":
        """Return the cost of an encoder that is so many times as large."""
        return EncoderCost(
            factor * self.seconds_per_token, self.lengths, factor**0.5 * self.load_seconds
        )


def measure_cost(job: ComparisonJob, recipe: ModelRecipe) -> EncoderCost:
    started = time.perf_counter()
    model, corpus = job.trainer.probe(recipe), job.recipe.task.as_read_by(recipe, job.corpus)
    answering = job.recipe.task.answering(corpus, job.metric)
    inputs = [example[:-1] for example in evenly_spaced(list(corpus.train), SURVEYED_EXAMPLES)]
    texts = list(zip(*inputs, strict=True))[: len(model.options.text_fields)]
    lengths = model.tokenized(*map(tf.constant, texts))["ids"].row_lengths().numpy()
    answering.outputs(model, [inputs[lengths.argmin()]])  # The first call traces and optimises.
    loaded = time.perf_counter()
    # The texts around the median length are as alike as those of a batch in a large set are.
    middle = np.argsort(np.abs(lengths - np.mean(lengths)), kind="stable")
    timed = middle[: 1 + np.searchsorted(np.cumsum(lengths[middle]), TIMED_TOKENS)]
    answering.outputs(model, [inputs[place] for place in timed])
    seconds_per_token = (time.perf_counter() - loaded) / lengths[timed].sum()
    return EncoderCost(float(seconds_per_token), lengths.tolist(), loaded - started)


def sample_loss(job: ComparisonJob, recipe: ModelRecipe, cost: EncoderCost) -> float:
    """Return a probe's loss in a cross-validation on a few hundred training examples."""
    task, probing = job.recipe.task, job.trainer.probing
    model, whole = job.trainer.probe(recipe), task.as_read_by(recipe, job.corpus)
    count = max(min(COMPARED_EXAMPLES, int(COMPARED_TOKENS / cost.tokens())), 10 * COMPARED_FOLDS)
    sample: Any = whole.with_training(whole.train).sampled(count)
    stream = Stream([sample.train], features=len(sample.features))
    fold_of = assign_folds(stream, COMPARED_FOLDS, task.stratum(sample.train))
    fitted = fit_linear_model(
        dataclasses.replace(sample, fold_of=fold_of),
        probing.answering(recipe, whole),
        lambda split: probing.matrices_of(model, recipe, split),
    )
    return float(fitted.choice.assessment["calibrated_loss"])
