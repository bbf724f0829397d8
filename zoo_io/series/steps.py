"""The step from one time of a series to the next."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd

from zoo_io.errors import InputError

FIXED_UNITS = ("day", "hour", "minute", "second", "millisecond", "microsecond", "nanosecond")


def step_of(times: pd.Index) -> Any:
    """Return what most often leads from one of the sorted times to the next."""
    usual = (times[1:] - times[:-1]).to_series().mode().iloc[0]
    if not isinstance(times, pd.DatetimeIndex):
        return usual
    steps: list[Any] = [usual]
    if months := round(usual.days / 30.44):
        steps = [pd.DateOffset(months=months), pd.offsets.MonthEnd(months), usual]
    elif usual == pd.Timedelta(days=1) and times.day_of_week.max() < 5:
        steps.append(pd.offsets.BDay())
    return max(steps, key=lambda step: np.sum(times[:-1] + step == times[1:]))


def uneven(times: pd.Index) -> np.ndarray:
    """Say for each of the sorted times whether the next is another than the step leads to."""
    return np.asarray(times[:-1] + step_of(times) != times[1:])


@dataclasses.dataclass(frozen=True)
class Step:
    """A step as a model records it. The unit is fixed, or `month`, `weekday` or `number`."""

    count: int
    unit: str

    @classmethod
    def of(cls, times: pd.Index) -> Self | None:
        """Return the step of evenly spaced times, or None if there are too few to show it."""
        if len(times) < 2:
            return None
        step = step_of(times)
        if isinstance(step, pd.Timedelta):
            unit = next(unit for unit in FIXED_UNITS if not step % pd.Timedelta(1, unit))
            return cls(step // pd.Timedelta(1, unit), unit)
        if isinstance(step, pd.offsets.BDay):
            return cls(1, "weekday")
        if isinstance(step, pd.offsets.BaseOffset):
            return cls(step.kwds.get("months", step.n), "month")
        return cls(int(step), "number")

    def __str__(self) -> str:
        if self.unit == "number":
            return f"{self.count:,} between numbered rows"
        return f"{self.count:,} {self.unit}{'s' * (self.count > 1)}"

    def in_times(self, times: pd.Index, source: object) -> Any:
        """Return what to add to each of the times to reach the next; it must be this step.

        A few rows can fit several steps: Monday to Friday are days, and are weekdays too.
        """
        if isinstance(times, pd.DatetimeIndex) == (self.unit != "number"):
            for offset in self._offsets(times):
                if (times[:-1] + offset == times[1:]).all():
                    return offset
        found = Step.of(times)
        has = f"a step of {found}" if found else "another kind of time"
        raise InputError(
            f"{source} has {has}, and this model was trained on a step of {self}. Give rows with "
            "that step, or train a model on these."
        )

    def _offsets(self, times: Any) -> list[Any]:
        if self.unit == "number":
            return [self.count]
        if self.unit == "weekday":
            return [pd.offsets.BDay()]
        if self.unit == "month":
            ends = [pd.offsets.MonthEnd(self.count)] if times.is_month_end.all() else []
            return [*ends, pd.DateOffset(months=self.count)]
        return [pd.Timedelta(self.count, self.unit)]
