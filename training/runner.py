"""The entry points: from a recipe to exports, and on to their comparison."""

import contextlib
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import tensorflow as tf

from savedmodels import Results
from savedmodels.cards import write_cards
from savedmodels.findings import LabelCheck, Plan
from savedmodels.scoring import score_systems
from savedmodels.systems import System
from training.auto.planning import planned_job, run_plan
from training.distributed.devices import describe_devices, deterministic_on_gpus
from training.distributed.strategies import choose_strategy
from training.distributed.workers import Workers, losing_workers
from training.loop.job import ComparisonJob
from training.loop.label_check import check_labels
from training.loop.user_callbacks import Callbacks, checked
from training.recipe.loading import load_recipe
from training.store.folder import claimed, format_1_models
from training.store.plan import PlanRecord, stored_plan
from zoo_io.errors import InputError
from zoo_io.files import needing_space
from zoo_io.tables.frames import frames_as_files
from zoo_io.text.lines import PathLike

RESUMES = "The last whole checkpoint is kept, and the same command resumes."

log = logging.getLogger(__name__)


class _Trained(NamedTuple):
    systems: list[System]
    plan: Plan | None = None
    label_check: LabelCheck | None = None


def compare(
    recipe: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
    strategy: tf.distribute.Strategy | None = None,
    callbacks: Callbacks = (),
    started: float | None = None,
) -> Results:
    """Train every model, export it, score the exports and write the report. Run again, it resumes.

    `recipe` is a file, a shipped recipe's name or a dict. `overrides` maps dotted keys to values,
    and `only` names the models to train. A model that fails gets a row with the status `failed`.
    By default `strategy` has every GPU of every worker. Only the chief's results have rows.
    A DataFrame may stand for a table's path. Keras `callbacks` see each run as a `fit` whose epochs
    end at its validations; a function from a model's name and seed may return them instead.
    `budget.total_minutes` counts from this call, or from `started`, a value of `time.monotonic`.
    """
    started = time.monotonic() if started is None else started
    with _job(recipe, Path(out), overrides, only, strategy, callbacks) as (job, record):
        (systems, plan, label_check), task = _train(job, record, started, True), job.corpus.task
        if not job.workers.is_chief:
            return Results(
                task=task, metric=job.metric, rows=[], comparisons=[], verdicts={}, signatures={}
            )
        margin = job.recipe.shared.margin
        results = score_systems(
            systems, job.tests(), job.metric, job.out, task, margin, plan, label_check
        )
        write_cards(results, job.out)
        return results


def train(
    recipe: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    overrides: Mapping[str, Any] | None = None,
    only: Sequence[str] | None = None,
    strategy: tf.distribute.Strategy | None = None,
    callbacks: Callbacks = (),
    started: float | None = None,
) -> list[System]:
    """`compare`, up to the export. Returns each run's `name`, `seed`, `savedmodel` and `error`."""
    started = time.monotonic() if started is None else started
    with _job(recipe, Path(out), overrides, only, strategy, callbacks) as (job, record):
        return _train(job, record, started, False).systems


def _train(job: ComparisonJob, record: PlanRecord | None, started: float, scores: bool) -> _Trained:
    """Return the picked models, and any others that the folder holds finished."""
    if job.workers.is_chief:
        log.info(f"Devices: {describe_devices(job.workers.strategy, job.workers.count)}")
    # A budget in minutes cannot be repeated exactly, so determinism would only cost it speed.
    budgets = [job.recipe.shared.budget, *map(job.recipe.budget_of, job.recipe.models)]
    is_repeatable = not any(budget.minutes or budget.total_minutes for budget in budgets)
    with deterministic_on_gpus() if is_repeatable else contextlib.nullcontext():
        job.prepare()
        if not job.workers.is_chief:
            job.trainer.follow(job.choose)
            return _Trained([])
        if record is not None:
            trained = _Trained(*run_plan(job, record, started, scores))
            job.trainer.dismiss()
            return trained
        baselines = job.baselines()
        systems = [system for name in job.recipe.models for system in job.train_model(name)]
        job.trainer.dismiss()
        return _Trained(systems + baselines, None, check_labels(job) if scores else None)


@contextlib.contextmanager
def _job(
    source: PathLike | Mapping[str, Any],
    out: Path,
    overrides: Mapping[str, Any] | None,
    only: Sequence[str] | None,
    strategy: tf.distribute.Strategy | None,
    callbacks: Callbacks,
) -> Iterator[tuple[ComparisonJob, PlanRecord | None]]:
    if strategy is None:
        in_scope = tf.distribute.has_strategy()
        strategy = tf.distribute.get_strategy() if in_scope else choose_strategy()
    workers = Workers(strategy)
    with contextlib.ExitStack() as stack:
        stack.enter_context(needing_space(out, RESUMES))
        if workers.count > 1:
            stack.enter_context(losing_workers())
        with workers.sharing_bad_input():
            if isinstance(source, pd.DataFrame):
                raise InputError(
                    'put the DataFrame in a recipe, as in {"task": "classify", "data": {"train": '
                    "frame}}."
                )
            callbacks = callbacks if callable(callbacks) else checked(callbacks)
            with_files = stack.enter_context(frames_as_files())
            recipe = load_recipe(with_files(source, "data"), with_files(overrides, "data"))
            stored = (format_1_models(out), stored_plan(out)) if workers.is_chief else None
        format_1, plan = workers.from_chief(stored)
        with workers.sharing_bad_input():
            job, record = planned_job(recipe, out, only, workers, format_1, plan)
        with workers.sharing_bad_input():
            job.check_against_chief()
        with workers.sharing_bad_input():
            if workers.is_chief:
                stack.enter_context(claimed(out))
                job.check_folder()
        job.trainer.callbacks = callbacks
        yield job, record
