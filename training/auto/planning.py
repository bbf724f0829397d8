"""A comparison that has a plan: `models: auto`, or a total time for its models to share."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.findings import LabelCheck, Plan
from savedmodels.systems import System
from training.auto.candidates import candidate_names, choose_and_run
from training.auto.clock import Clock
from training.auto.schedule import Schedule
from training.auto.shared_settings import shared_settings
from training.distributed.workers import Workers
from training.loop.display import whole_comparison
from training.loop.job import ComparisonJob
from training.recipe.loading import Recipe
from training.store.plan import PlanRecord
from training.store.run_settings import first_change, other_data
from zoo_io.errors import InputError


def planned_job(
    recipe: Recipe,
    out: Path,
    only: Sequence[str] | None,
    workers: Workers,
    format_1: Mapping[str, str],
    stored: Mapping[str, Any],
) -> tuple[ComparisonJob, PlanRecord | None]:
    """Return the job with all that was decided in `out` before, and its plan if it has one."""
    total, record = recipe.shared.budget.total_minutes, PlanRecord(**stored)
    if record.task not in (None, recipe.task.name):
        raise InputError(f"{out} holds results for the task {record.task}. Choose another --out.")
    if recipe.is_auto and record.total_minutes and not total:
        raise InputError(
            f"{out} holds a comparison of {record.total_minutes:g} minutes in all, which a budget "
            "for each model does not continue. Raise budget.total_minutes, or choose another --out."
        )
    if recipe.is_auto and recipe.shared.folds is None and "folds" in record.shared:
        recipe = recipe.with_shared(folds=record.shared["folds"])
    job = ComparisonJob(recipe, out, only, workers, format_1)
    if change := first_change(record.data, job.digests, "data."):
        raise other_data(out, change[0])
    record.task, record.data = recipe.task.name, job.digests
    job.check_only([*candidate_names(job), *record.entries] if recipe.is_auto else [*recipe.models])
    if recipe.is_auto:
        record.shared = record.shared or shared_settings(recipe, job.corpus)
        job.set_shared(record.shared | ({"folds": job.corpus.folds} if job.corpus.folds else {}))
        if record.entries:
            job.choose(record.entries)
    elif total:
        job.give_minutes(record.minutes)
    return job, record if total or recipe.is_auto else None


def run_plan(
    job: ComparisonJob, record: PlanRecord, started: float, scores: bool
) -> tuple[list[System], Plan, LabelCheck | None]:
    """Train what the plan has, and go on planning if it is unfinished or the total has grown."""
    total, is_auto = job.recipe.shared.budget.total_minutes, job.is_auto
    is_open = not record.is_finished or (total or 0) > (record.total_minutes or 0) or not total
    if is_open:
        record.total_minutes, record.is_finished = total, False
    clock = Clock(record.total_minutes, started, record.spent)
    if not record.stages:
        described = "Loaded the libraries, and read and checked the data."
        record.stages["start"] = {"description": described, "seconds": clock.elapsed()}
    schedule = Schedule(job, record, clock, scores)
    has_bar = bool(total) and is_open
    with whole_comparison(clock.total, clock.elapsed) if has_bar else contextlib.nullcontext():
        schedule.run_baselines()
        schedule.run_named()
        if is_auto and is_open:
            choose_and_run(schedule)
        else:
            schedule.run_label_check()
    plan = schedule.finish(is_whole=not job.only)
    trained = [system for systems in schedule.systems.values() for system in systems]
    return trained + schedule.baselines, plan, schedule.label_check
