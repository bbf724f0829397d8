"""The entry points: from a recipe to exports, and on to their comparison."""

import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from savedmodels import Results
from savedmodels.scoring import score_systems
from savedmodels.systems import System
from training.distributed.devices import describe_devices, deterministic_on_gpus
from training.distributed.strategies import choose_strategy
from training.distributed.workers import Workers, losing_workers
from training.loop.job import ComparisonJob
from training.recipe.loading import load_recipe
from training.store.folder import claimed, format_1_models
from zoo_io.files import needing_space
from zoo_io.text.lines import PathLike

RESUMES = "The last whole checkpoint is kept, and the same command resumes."

log = logging.getLogger(__name__)


def compare(
    recipe: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
    strategy: tf.distribute.Strategy | None = None,
) -> Results:
    """Train every model, export it, score the exports and write the report. Run again, it resumes.

    `recipe` is a file, a shipped recipe's name or a dict. `overrides` maps dotted keys to values,
    and `only` names the models to train. A model that fails gets a row with the status `failed`.
    By default `strategy` has every GPU of every worker. Only the chief's results have rows.
    """
    with _job(recipe, Path(out), overrides, only, strategy) as job:
        systems, task = _train(job), job.corpus.task
        if not job.workers.is_chief:
            return Results(
                task=task, metric=job.metric, rows=[], comparisons=[], verdicts={}, signatures={}
            )
        margin = job.recipe.shared.margin
        return score_systems(systems, job.tests(), job.metric, job.out, task, margin)


def train(
    recipe: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
    strategy: tf.distribute.Strategy | None = None,
) -> list[System]:
    """`compare`, up to the export. Returns each run's `name`, `seed`, `savedmodel` and `error`."""
    with _job(recipe, Path(out), overrides, only, strategy) as job:
        return _train(job)


def _train(job: ComparisonJob) -> list[System]:
    if job.workers.is_chief:
        log.info(f"Devices: {describe_devices(job.workers.strategy, job.workers.count)}")
    # A budget in minutes cannot be repeated exactly, so determinism would only cost it speed.
    is_repeatable = job.recipe.shared.budget.minutes is None
    with deterministic_on_gpus() if is_repeatable else contextlib.nullcontext():
        return job.train()


@contextlib.contextmanager
def _job(
    source: PathLike | Mapping[str, Any],
    out: Path,
    overrides: Mapping[str, Any] | None,
    only: Sequence[str] | None,
    strategy: tf.distribute.Strategy | None,
) -> Iterator[ComparisonJob]:
    if strategy is None:
        in_scope = tf.distribute.has_strategy()
        strategy = tf.distribute.get_strategy() if in_scope else choose_strategy()
    workers = Workers(strategy)
    with contextlib.ExitStack() as stack:
        stack.enter_context(needing_space(out, RESUMES))
        if workers.count > 1:
            stack.enter_context(losing_workers())
        with workers.sharing_bad_input():
            recipe = load_recipe(source, overrides)
            format_1 = format_1_models(out) if workers.is_chief else {}
        format_1 = workers.from_chief(format_1)
        with workers.sharing_bad_input():
            job = ComparisonJob(recipe, out, only, workers, format_1)
        with workers.sharing_bad_input():
            job.check_against_chief()
        with workers.sharing_bad_input():
            if workers.is_chief:
                stack.enter_context(claimed(out, job.recipe, job.settings, job.picked))
        yield job
