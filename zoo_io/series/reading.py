"""A table with a time column and columns of values, as evenly spaced series."""

import dataclasses
import functools
import math
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zoo_io.errors import InputError
from zoo_io.series.steps import Step, step_of, uneven
from zoo_io.series.times import spelt, times_of
from zoo_io.tables.numbers import with_exact_numbers, without_currency
from zoo_io.tables.table import read_table
from zoo_io.text.lines import PathLike
from zoo_io.text.numbers import Marks, decimal_marks_of, read_number

LARGEST = 1e30  # A value must fit the float32 of `serving_default`.


def read_series(
    path: PathLike,
    time: str = "time",
    value: str | Sequence[str] = "value",
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal_marks: Marks | None = None,
) -> pd.DataFrame:
    """Return a column for each `value`, indexed and sorted by `time`. A gap or repeat is an error.

    `decimal_marks` maps columns to "." or ",", for a table that does not show what `1,200` means.
    """
    names = [value] if isinstance(value, str) else list(dict.fromkeys(value))
    table = read_table(path, [time, *names], sheet=sheet, encoding=encoding)
    rows = np.array([number for number, _ in table.rows])

    def place(name: str, index: int) -> str:
        return f"{path}, row {rows[index]}, '{name}'"

    stamps = [" ".join(unicodedata.normalize("NFKC", cell).split()) for cell in table.column(time)]
    times = times_of(stamps, functools.partial(place, time))
    order = np.argsort(times, kind="stable")
    check_steps(times[order], path, [f"row {row}" for row in rows[order]])

    exact = with_exact_numbers(table)
    columns = {name: without_currency(exact.column(name)) for name in names}
    marks = decimal_marks_of(columns, place, decimal_marks, table.delimiter)
    values = [_values(columns[name], marks[name], functools.partial(place, name)) for name in names]
    index = times[order].rename(time)
    series = pd.DataFrame(np.reshape(values, (len(names), len(order))).T[order], index, names)
    found = {mark for mark in marks.values() if mark}
    series.attrs["decimal_mark"] = min(found) if len(found) == 1 else None
    decimal = "," if "," in found else "."
    series.attrs["csv"] = {"sep": table.delimiter or ",", "decimal": decimal}
    return series


def _values(cells: Sequence[str], mark: str | None, place: Callable[[int], str]) -> np.ndarray:
    numbers = (read_number(cell, mark) for cell in cells)
    values = np.array([math.nan if number is None else float(number) for number in numbers])
    for index in np.flatnonzero(~(np.abs(values) <= LARGEST)).tolist():
        cell = cells[index]
        fault = f"'{cell[:40]}' is not a number up to {LARGEST:g}" if cell else "it is empty"
        raise InputError(
            f"{place(index)}: {fault}. A forecast needs a value at every time: fill it in, "
            "without a unit."
        )
    return values


def check_steps(times: pd.Index, source: object, places: Sequence[str]) -> None:
    """Sorted times must be evenly spaced. `places` says where in `source` each one stands."""
    if len(times) < 2:
        return
    for at in np.flatnonzero(times[1:] == times[:-1]).tolist():
        raise InputError(
            f"{source}, {places[at]} and {places[at + 1]}: the time {spelt(times)[at]} is "
            "repeated. Keep one row for each time, with a column for each series. If a time is "
            "spread over columns, such as a date and an hour, join them. If the clocks were put "
            "back, write times with their offset, as in +01:00."
        )
    for at in np.flatnonzero(gaps := uneven(times)).tolist():
        before, due, after = spelt(pd.Index([times[at], times[at] + step_of(times), times[at + 1]]))
        more = f" There are {gaps.sum() - 1:,} more such places." if gaps.sum() > 1 else ""
        raise InputError(
            f"{source}, {places[at + 1]}: there is a gap or an uneven step. After {before} comes "
            f"{after}, and not {due}.{more} Give a row for every step."
        )


def table_form(series: pd.DataFrame) -> dict[str, Any]:
    """Return what a model keeps in order to read other tables: the time's name, step and mark."""
    is_unindexed = isinstance(series.index, pd.RangeIndex)
    step = None if is_unindexed else Step.of(series.index)
    return {
        "time": series.index.name and str(series.index.name),
        "step": step and dataclasses.asdict(step),
        "decimal_mark": series.attrs.get("decimal_mark"),
    }


def last_values(series: pd.DataFrame, steps: int, source: object) -> np.ndarray:
    """Return the last `steps` rows, which a model forecasts from."""
    if len(series) < steps:
        raise InputError(
            f"{source} has {len(series):,} steps, and this model reads {steps:,}. Give more."
        )
    return series.to_numpy(np.float64)[-steps:]


def following_times(
    series: pd.DataFrame, count: int, trained: Step | None, source: object
) -> pd.Index:
    """Return the `count` times after the last of `series`, whose step must be the `trained` one."""
    is_unindexed = isinstance(series.index, pd.RangeIndex)  # pandas counts rows by default.
    step = trained if trained and not is_unindexed else Step.of(series.index)
    if step is None:
        raise InputError("one row does not show the step between times. Give at least two.")
    offset = step.in_times(series.index, source)
    times = [series.index[-1] + offset * ahead for ahead in range(1, count + 1)]
    return pd.Index(times, name=series.index.name)
