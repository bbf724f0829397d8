"""Dates and times as people write them, and the step from one to the next."""

import contextlib
import datetime
import functools
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import babel.dates
import dateutil.parser
import numpy as np
import pandas as pd

from zoo.errors import InputError

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")  # of the names of months
TWO_ORDERS = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b(.*)")
WEEK = re.compile(r"(\d{4})[ -]?W(\d\d?)", re.IGNORECASE)
QUARTER = re.compile(r"(\d{4})[ -]?Q([1-4])|Q([1-4])[ /-]?(\d{4})", re.IGNORECASE)
SHORT_YEAR = re.compile(r"^([a-z]+)[ /-](\d\d)$", re.IGNORECASE)  # a spreadsheet's Jan-24


def times_of(cells: Sequence[str], place: Callable[[int], str]) -> pd.Index:
    """A column of times, or of whole numbers such as years. `place` names a cell by its index.

    Whether `03/04/2020` is in March is told by the other cells: only one order may give dates, or
    give evenly spaced ones.
    """
    if all(re.fullmatch(r"-?\d{1,15}", cell) for cell in cells):
        return _whole_numbers(cells)
    matches = [match for match in map(TWO_ORDERS.fullmatch, cells) if match]
    orders = [True] if all(match[2] == "." for match in matches) else [True, False]
    readings = [[_time(cell, day_first) for cell in cells] for day_first in orders]
    whole = [_index(one, place) for one in readings if None not in one]
    if not whole:
        bad = min(readings, key=lambda one: one.count(None)).index(None)
        raise InputError(
            f"{place(bad)}: '{cells[bad][:40]}' is not a date, or not in the order of the others. "
            "Write dates as 2024-03-31, and times as 2024-03-31 14:00."
        )
    even = [one for one in whole if len(one) > 2 and not uneven(one.unique().sort_values()).any()]
    first, *others = even or whole
    for other in others:
        for index in np.flatnonzero(first != other).tolist():
            raise InputError(
                f"{place(index)}: '{cells[index]}' may be {first[index]:%Y-%m-%d} or "
                f"{other[index]:%Y-%m-%d}. Write dates in one of these forms."
            )
    return first


def step_of(times: pd.Index) -> Any:
    """What most often leads from one of the sorted times to the next."""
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
    """Whether each of the sorted times is followed by another than the step leads to."""
    return np.asarray(times[:-1] + step_of(times) != times[1:])


def spelt(times: pd.Index) -> list[str]:
    """As 2024-03-31, with the time of day if any has one."""
    return list(times.astype(str))


def _whole_numbers(cells: Sequence[str]) -> pd.Index:
    for form, digits in (("%Y%m%d", 8), ("%Y%m", 6)):
        if all(len(cell) == digits and cell[:2] in ("19", "20") for cell in cells):
            with contextlib.suppress(ValueError):
                return pd.to_datetime(cells, format=form)
    return pd.Index([int(cell) for cell in cells])


def _time(cell: str, day_first: bool) -> datetime.datetime | None:
    try:
        if match := WEEK.fullmatch(cell):
            return datetime.datetime.fromisocalendar(int(match[1]), int(match[2]), 1)
        if match := QUARTER.fullmatch(cell):
            quarter = int(match[2] or match[3])
            return datetime.datetime(int(match[1] or match[4]), 3 * quarter - 2, 1)
        if match := TWO_ORDERS.fullmatch(cell):
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            form = "%d %m %Y" if len(match[4]) == 4 else "%d %m %y"
            date = datetime.datetime.strptime(f"{day} {month} {match[4]}", form)
            cell = f"{date:%Y-%m-%d}{match[5]}"
        english = re.sub(r"[^\W\d]+", lambda word: _months().get(word[0].lower(), word[0]), cell)
        english = SHORT_YEAR.sub(r"1 \1 \2", english)
        with warnings.catch_warnings(action="error"):  # It would drop a zone that it does not know.
            time = dateutil.parser.parse(english, default=datetime.datetime.min)
    except (ValueError, OverflowError, Warning):
        return None
    return time if time.year > 1 else None


@functools.cache
def _months() -> dict[str, str]:
    """Their English names by those in other languages, and nothing for Spanish's `de`."""
    english = babel.dates.get_month_names("abbreviated", locale="en")
    return {"de": ""} | {
        name.lower().rstrip("."): english[number]
        for language in LANGUAGES
        for width in ("wide", "abbreviated")
        for number, name in babel.dates.get_month_names(width, locale=language).items()
    }


def _index(times: Sequence[Any], place: Callable[[int], str]) -> pd.Index:
    """Times with a zone are taken in UTC, except midnights: those stand for their days."""
    zoned = [time.tzinfo is not None for time in times]
    if any(zoned) and not all(zoned):
        raise InputError(
            f"{place(zoned.index(not zoned[0]))}: only some times have a zone. Give all or none."
        )
    if all(time.time() == datetime.time() for time in times):
        return pd.DatetimeIndex([time.replace(tzinfo=None) for time in times])
    return pd.to_datetime(times, utc=any(zoned))
