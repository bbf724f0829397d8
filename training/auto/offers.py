"""Offering a candidate a share of the time: what the kinds of candidate have in common."""

import math
import re
from collections.abc import Mapping
from typing import Any

from training.auto.schedule import Schedule
from zoo_io.wording import duration

PROBE, TUNED, TUNED_LARGE, STUDENT = "probe", "tuned", "tuned-large", "student"
STUDENT_SHARE = 0.25  # of the total
LONGER = 1.5  # times the earlier minutes, from which a larger total trains a model again


def offer(
    schedule: Schedule, name: str, entry: Mapping[str, Any], seconds: float, work: str
) -> None:
    """Run a candidate with these seconds of steps, unless an earlier command has done as much."""
    record, budget = schedule.record, schedule.job.recipe.shared.budget
    # What the user's own `training` says stands, and so does a budget for each model.
    given = schedule.job.recipe.training.keys() - {key.rpartition(".")[2] for key in record.shared}
    given |= set() if budget.total_minutes else {"max_steps"}
    training = {key: value for key, value in entry["training"].items() if key not in given}
    entry = {**entry, "training": training}
    if not budget.total_minutes:
        if name not in record.entries:
            schedule.add(name, entry, f"{work} for {budget}.")
        return
    minutes, longer_name = schedule.minutes(seconds), f"{name}-{record.total_minutes:g}min"
    if name in record.entries:
        if longer_name in record.entries or not _would_gain(schedule, name, minutes):
            return
        name = longer_name
    described = f"{work}, with at most {duration(60 * minutes)} for its steps."
    schedule.add(name, {**entry, "budget": {"minutes": minutes}}, described)


def _would_gain(schedule: Schedule, name: str, minutes: float) -> bool:
    """Return whether these are many more minutes than those of a model that ran out of its own."""
    entries, pattern = schedule.record.entries, rf"{re.escape(name)}(-[\d.e+]+min)?"
    latest = [other for other in entries if re.fullmatch(pattern, other)][-1]
    had = entries[latest].get("budget", {}).get("minutes", math.inf)
    spent = sum(system.train_seconds or 0 for system in schedule.systems[latest][:1])
    return bool(spent > 0.8 * 60 * had and minutes >= LONGER * had)


def lack_time(
    schedule: Schedule,
    name: str,
    kind: str,
    needed: float,
    is_gap: bool = False,
    reserved: float = 0.0,
) -> None:
    """Leave a candidate out that needs more seconds than are left beside the `reserved` ones."""
    if name not in schedule.record.entries:
        folds, left = schedule.job.corpus.folds, duration(max(schedule.left() - reserved, 0))
        with_folds = f" with {folds} folds" * bool(folds)
        reason = f"about {duration(needed)} would be needed{with_folds}, and {left} were left"
        schedule.leave_out(name, kind, reason, is_gap)


def rounded(count: float) -> int:
    """Return a number of examples with two significant digits, for a recipe that people read."""
    return int(float(f"{count:.2g}"))
