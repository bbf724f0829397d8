"""A table with a time column and columns of values, as evenly spaced series."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from zoo.data.lines import PathLike
from zoo.data.numbers import numbers_of, readings
from zoo.data.tables import read_table
from zoo.data.times import spelt, step_of, times_of, uneven
from zoo.errors import InputError

LARGEST = 1e30  # Models compute in float32.


def read_series(
    path: PathLike,
    time: str = "time",
    value: str | Sequence[str] = "value",
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A column for each `value`, indexed and sorted by `time`. A gap or a repeat is an error."""
    names = [value] if isinstance(value, str) else list(dict.fromkeys(value))
    table = read_table(path, [time, *names], sheet=sheet, encoding=encoding)
    rows = np.array([number for number, _ in table.rows])

    def plain(name: str) -> list[str]:
        return [" ".join(unicodedata.normalize("NFKC", one).split()) for one in table.column(name)]

    def values(name: str) -> list[float]:
        cells = plain(name)
        found = numbers_of(cells, lambda index: f"{path}, row {rows[index]}, '{name}'")
        for row, cell, number in zip(rows, cells, found, strict=True):
            if number is None or abs(number) > LARGEST:
                fault = (
                    f"'{cell[:40]}' is not a number up to {LARGEST:g}" if cell else "it is empty"
                )
                raise InputError(
                    f"{path}, row {row}, '{name}': {fault}. A forecast needs a value at every "
                    "time: fill it in, without a unit."
                )
        return [float(number or 0) for number in found]

    times = times_of(plain(time), lambda index: f"{path}, row {rows[index]}, '{time}'")
    order = np.argsort(times, kind="stable")
    check_steps(times[order], path, [f"row {row}" for row in rows[order]])
    series = pd.DataFrame({name: values(name) for name in names}, times.rename(time)).iloc[order]
    commas = any(readings(cell).keys() == {","} for name in names for cell in plain(name))
    series.attrs["csv"] = {"sep": table.delimiter or ",", "decimal": "," if commas else "."}
    return series


def check_steps(times: pd.Index, source: object, places: Sequence[str]) -> None:
    """Sorted times must be evenly spaced. `places` says where in `source` each one stands."""
    if len(times) < 2:
        return
    for at in np.flatnonzero(times[1:] == times[:-1]).tolist():
        raise InputError(
            f"{source}, {places[at]} and {places[at + 1]}: the time {spelt(times)[at]} is "
            "repeated. Keep one row for each time, with a column for each series. If the clocks "
            "were put back, write times with their offset, as in +01:00."
        )
    for at in np.flatnonzero(gaps := uneven(times)).tolist():
        before, due, after = spelt(pd.Index([times[at], times[at] + step_of(times), times[at + 1]]))
        more = f" There are {gaps.sum() - 1:,} more such places." if gaps.sum() > 1 else ""
        raise InputError(
            f"{source}, {places[at + 1]}: there is a gap or an uneven step. After {before} comes "
            f"{after}, and not {due}.{more} Give a row for every step."
        )


def last_values(series: pd.DataFrame, steps: int, source: object) -> np.ndarray:
    """What a model that reads so many `steps` forecasts from."""
    if len(series) < steps:
        raise InputError(
            f"{source} has {len(series):,} steps, and this model reads {steps:,}. Give more."
        )
    return series.to_numpy(np.float32)[-steps:]


def continued(series: pd.DataFrame, values: np.ndarray) -> pd.DataFrame:
    """`values` [steps, series], at the times that follow those of `series`."""
    step = step_of(series.index) if len(series) > 1 else None
    if step is None:
        raise InputError("one row does not show the step between times. Give at least two.")
    times = [series.index[-1] + step * ahead for ahead in range(1, len(values) + 1)]
    return pd.DataFrame(values, pd.Index(times, name=series.index.name), series.columns)
