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

from training.auto.candidates import FROM_SCRATCH_SHARE, candidate_names, from_scratch
from training.auto.measuring import measure_cost
from training.auto.planning import planned_job
from training.distributed.workers import Workers
from training.loop.fitting import compile_model
from training.loop.job import ComparisonJob
from training.recipe.loading import load_recipe
from training.recipe.model_recipe import ModelRecipe
from zoo.engine.task import Task
from zoo.tasks.fewer_layers import with_encoder_layers
from zoo_io.errors import at_key
from zoo_io.text.lines import PathLike

MOST_STEPS, ENOUGH_SECONDS = 30, 5


class TrainingEstimate(NamedTuple):
    """What one model's training will take."""

    name: str
    parameters: int
    runs: int  # seeds, trials and folds
    steps: int  # in a run
    epochs: float
    seconds: float  # of all runs


class DryRun(NamedTuple):
    models: list[TrainingEstimate]
    tested: dict[str, int]  # the examples in each test set
    gibibytes: float  # the most memory that the process has held
    total_minutes: float | None = None  # which the models share
    later: Sequence[str] = ()  # the candidates that `auto` decides on only as it runs


def dry_run(
    source: PathLike | Mapping[str, Any],
    strategy: tf.distribute.Strategy,
    overrides: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
) -> DryRun:
    """Check a recipe and its data, and time each model. Nothing is written."""
    recipe, later = load_recipe(source, overrides), []
    job, _ = planned_job(recipe, Path(), only, Workers(strategy), {}, {})
    if recipe.is_auto:
        ending = {"training": {"max_steps": job.recipe.task.drafting.enough_steps(job.corpus)}}
        job.choose({name: entry | ending for name, entry in from_scratch(job).items()})
        later = [name for name in candidate_names(job) if name not in job.recipe.models]
    if total := recipe.shared.budget.total_minutes:
        share = FROM_SCRATCH_SHARE if job.recipe.task.drafting.tries_pretrained and later else None
        each = total * (share or 1 / len(job.recipe.models)) / len(recipe.shared.seeds)
        job.give_minutes(
            {name: each for name, one in job.recipe.models.items() if not one.is_probe}
        )
    models = []
    for name in filter(job.picked.__contains__, job.recipe.models):
        models.append((_timed_probe if job.recipe.models[name].is_probe else _timed)(job, name))
        gc.collect()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    tested = {test.name: len(test.sources) for test in job.corpus.tests}
    return DryRun(models, tested, peak, total, later)


def _timed_probe(job: ComparisonJob, name: str) -> TrainingEstimate:
    recipe = job.recipe.models[name]
    corpus = job.corpus.sampled(recipe.options.get("probe_examples"))
    examples = sum(1 for _ in corpus.with_validation_in_training().train)
    seconds = measure_cost(job, recipe).reading(examples)
    return TrainingEstimate(name, job.trainer.probe(recipe).count_params(), 1, 0, 1.0, seconds)


def _built(job: ComparisonJob, recipe: ModelRecipe) -> Task:
    """Return an untrained model of the same size, also where it is made of its teacher's layers."""
    if not recipe.teacher_layers:
        return job.trainer.build(recipe, job.trainer.tokenizer(recipe), seed=0)
    if isinstance(recipe.teacher, str):
        teacher = _built(job, job.recipe.models[recipe.teacher])
    else:
        teacher = _built(job, ModelRecipe(recipe.training, origin=recipe.teacher))
    with job.workers.strategy.scope():
        return with_encoder_layers(teacher, recipe.teacher_layers)


def _timed(job: ComparisonJob, name: str) -> TrainingEstimate:
    recipe, shared = job.recipe.models[name], job.recipe.shared
    with at_key(f"models.{name}"):
        model = _built(job, recipe)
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
    is_fitted_twice = recipe.training.refit and not job.recipe.has_refitted_teacher(recipe)
    budget, fits = job.recipe.budget_of(name), 1 + (corpus.folds or is_fitted_twice)
    steps = budget.steps or math.ceil(
        (budget.epochs or 0) * batches.per_epoch or 60 * (budget.minutes or 0) / fits / each
    )
    steps = min(steps, recipe.training.max_steps or steps)
    runs = fits * (len(shared.seeds) + (shared.tune.trials - 1 if shared.tune else 0))
    return TrainingEstimate(
        name, model.count_params(), runs, steps, steps / batches.per_epoch, runs * steps * each
    )
