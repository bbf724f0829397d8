"""A dry run: every check of a comparison, and a few steps of each model to time."""

import gc
import itertools
import math
import resource
import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from training.distributed.workers import Workers
from training.loop.fitting import compile_model
from training.loop.job import ComparisonJob
from training.recipe.loading import load_recipe
from zoo_io.errors import at_key
from zoo_io.text.lines import PathLike

MOST_STEPS, ENOUGH_SECONDS = 30, 5


class TrainingEstimate(NamedTuple):
    """What one model's training will take."""

    name: str
    parameters: int
    runs: int  # seeds and trials
    steps: int  # in a run
    epochs: float
    seconds: float  # of all runs


class DryRun(NamedTuple):
    models: list[TrainingEstimate]
    tested: dict[str, int]  # the examples in each test set
    gibibytes: float  # the most memory that the process has held


def dry_run(
    source: PathLike | Mapping[str, Any],
    strategy: tf.distribute.Strategy,
    overrides: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
) -> DryRun:
    """Check a recipe and its data, and time each model. Nothing is written."""
    job = ComparisonJob(load_recipe(source, overrides), Path(), only, Workers(strategy), {})
    models = []
    for name in filter(job.picked.__contains__, job.recipe.models):
        models.append(_timed(job, name))
        gc.collect()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return DryRun(models, {test.name: len(test.sources) for test in job.corpus.tests}, peak)


def _timed(job: ComparisonJob, name: str) -> TrainingEstimate:
    recipe, shared = job.recipe.models[name], job.recipe.shared
    model = job.trainer.build(recipe, job.trainer.tokenizer(recipe), seed=0)
    corpus = job.recipe.task.as_read_by(recipe, job.corpus)
    compile_model(model, recipe.training)
    with at_key("data.train"):
        batches = model.plan_batches(corpus.examples(), recipe.training.batch_tokens)
    ends: list[float] = []

    def stepped(batch: int, logs: Any) -> None:
        ends.append(time.perf_counter())
        model.stop_training = len(ends) > 3 and ends[-1] - ends[0] > ENOUGH_SECONDS

    callback = keras.callbacks.LambdaCallback(on_train_batch_end=stepped)
    model.fit(batches.stream(0), steps_per_epoch=MOST_STEPS, callbacks=[callback], verbose=0)
    each = statistics.median(b - a for a, b in itertools.pairwise(ends))
    budget = shared.budget
    steps = budget.steps or math.ceil(
        (budget.epochs or 0) * batches.per_epoch or 60 * (budget.minutes or 0) / each
    )
    runs = len(shared.seeds) + (shared.tune.trials - 1 if shared.tune else 0)
    return TrainingEstimate(
        name, model.count_params(), runs, steps, steps / batches.per_epoch, runs * steps * each
    )
