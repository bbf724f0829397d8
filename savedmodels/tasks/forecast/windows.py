"""Windows over time series as a test set, and the errors of their forecasts."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from savedmodels.metrics.numbers import MeanError
from savedmodels.systems import TestSet
from zoo_io.errors import InputError
from zoo_io.series.times import spelt

HORIZONS_IN_A_BLOCK = 4
FEWEST_BLOCKS = 6  # With fewer, no swapping of them gives p < 0.05.


def as_lines(values: np.ndarray) -> list[str]:
    """A line for each window [steps, series]: tabs between steps, and spaces between series."""
    cells = values.astype(str).tolist()
    return ["\t".join(map(" ".join, window)) for window in cells]


def as_values(lines: Sequence[str]) -> np.ndarray:
    """[windows, steps, series]"""
    values = np.array([line.split() for line in lines], float)
    return values.reshape(len(lines), lines[0].count("\t") + 1, -1)


def respaced(line: str, reference: str, where: str) -> str:
    """Another tool's forecast of a window, in the form of `as_lines`."""
    truth = as_values([reference])
    try:
        values = np.array(re.split(r"[\s,;]+", line.strip()), float).reshape(truth.shape)
        return as_lines(np.asarray_chkfinite(values))[0]
    except ValueError:
        raise InputError(
            f"{where}: expected {truth.size} numbers with decimal points, step by step, and "
            "within a step series by series."
        ) from None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ForecastWindows(TestSet):
    """A source is the first time to forecast, and its reference the values from there on."""

    series: pd.DataFrame  # with all the past before the windows
    starts: Sequence[int]  # each window's first row to forecast

    @classmethod
    def from_row(cls, name: str, series: pd.DataFrame, first: int, horizon: int) -> Self:
        """One for each step from `first` on, as far as it fits."""
        starts = range(first, len(series) - horizon + 1)
        truth = series.to_numpy()[np.add.outer(starts, range(horizon))]
        times = spelt(series.index)[starts.start : starts.stop]
        return cls(name, times, as_lines(truth), series=series, starts=starts)

    @property
    def too_few(self) -> str | None:
        needed = FEWEST_BLOCKS * HORIZONS_IN_A_BLOCK * (self.references[0].count("\t") + 1)
        needed = max(needed, FEWEST_BLOCKS**2)
        said = f"{len(self.sources)} overlapping windows (a verdict needs {needed})"
        return said if len(self.sources) < needed else None

    def histories(self, steps: int) -> np.ndarray:
        """All that a model is given: [windows, steps, series]."""
        return self.series.to_numpy(np.float64)[np.add.outer(self.starts, range(-steps, 0))]

    def picked(self, lines: Sequence[int]) -> Self:
        fields = {key: getattr(self, key) for key in ("sources", "references", "starts")}
        kept: Any = {key: [field[line] for line in lines] for key, field in fields.items()}
        return dataclasses.replace(self, **kept)


class ForecastError(MeanError):
    """(mean |error|ᵖ)^(1/p) over windows, steps and series, in the data's own units.

    Windows overlap, so their errors are not independent. What is resampled and swapped are blocks
    of neighbours, four horizons long, or the root of their number if that is more.
    """

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        errors = _errors(outputs, references) ** self.power
        length = max(HORIZONS_IN_A_BLOCK * errors.shape[1], math.isqrt(len(errors)))
        blocks = np.array_split(errors, max(len(errors) // length, 1))
        return np.array([(block.sum(), block.size) for block in blocks])

    def signature(self) -> str:
        return f"unit:data|blocks:max({HORIZONS_IN_A_BLOCK}*horizon,sqrt(windows))"


def breakdown(test: ForecastWindows, outputs: Sequence[str]) -> dict[str, Any]:
    """MAE and RMSE for each step ahead, and for each series."""
    errors = _errors(outputs, test.references)

    def means(axes: tuple[int, int]) -> dict[str, list[float]]:
        mae, rmse = errors.mean(axes), np.sqrt(np.square(errors).mean(axes))
        return {"mae": mae.tolist(), "rmse": rmse.tolist()}

    names = test.series.columns
    by_series = {key: dict(zip(names, one, strict=True)) for key, one in means((0, 1)).items()}
    return {"by_horizon": means((0, 2)), "by_series": by_series}


def _errors(outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
    truth = as_values(references)
    return np.abs(as_values(outputs).reshape(truth.shape) - truth)
