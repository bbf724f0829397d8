"""Dates and times as people write them."""

import contextlib
import datetime
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from zoo_io.errors import InputError
from zoo_io.series.steps import uneven

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl")  # of the names of months
BEFORE = r"(?P<before>[^\W\d]+\.?,? |\d\d?:[\d:]+,? )?"  # a weekday, or the time of day
YEAR_LAST = re.compile(
    rf"{BEFORE}(?P<day>\d\d?)(?P<gap>[./ -]) ?(?P<month>\d\d?)(?P=gap) ?"
    r"(?P<year>\d{4}|\d\d)\b(?!:)(?P<after>.*)"
)
YEAR_FIRST = re.compile(
    rf"{BEFORE}(?P<year>\d{{4}})[./ 年년-] ?(?P<month>\d\d?)[./ 月월-] ?(?P<day>\d\d?)"
    r"(?![\d:])[T日일]?(?P<after>.*)"
)
MONTH = re.compile(r"(\d{4})(?:[/M年년-] ?|\.(?=\d\d))(\d\d?)[月월]?|(\d\d?)[./-](\d{4})")
MONTH_AND_SHORT_YEAR = re.compile(r"[^\W\d]+\.?[ /-]'?\d\d|\d\d[ /-][^\W\d]+\.?")  # Jan-24
WEEK = re.compile(r"(\d{4})[ -]?W(\d\d?)", re.IGNORECASE)
QUARTER = re.compile(r"(\d{4})[ -]?Q([1-4])|Q([1-4])[ /-]?(\d{4})", re.IGNORECASE)
CLOCK = re.compile(
    r"(?<![\d:+])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?P<zone> ?(?:GMT|UTC)? ?(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: \(.*\))?"
    r"| ?(?:GMT|UTC|Z)\b)?",
    re.IGNORECASE,
)
FULL_YEAR = re.compile(r"(?<!\d)(1[5-9]|2\d)\d\d\b")  # No offset from UTC reaches 1500.
LEAP_YEAR = 2004

Place = Callable[[int], str]


def times_of(cells: Sequence[str], place: Place) -> pd.Index:
    """Read a column of times, or of whole numbers such as years. `place` names a cell by its index.

    Whether `03/04/2020` is in March is told by the other cells: only one order may give dates, or
    give evenly spaced ones.
    """
    is_whole = [bool(re.fullmatch(r"-?\d{1,15}", cell)) for cell in cells]
    if all(is_whole):
        return _whole_numbers(cells)
    matches = [match for match in map(YEAR_LAST.fullmatch, cells) if match]
    orders = [True] if all(match["gap"] == "." for match in matches) else [True, False]
    readings = [_read_until_fault(cells, day_first) for day_first in orders]
    whole = [
        _index(_in_their_century(times, cells, place), place)
        for times in readings
        if len(times) == len(cells)
    ]
    if not whole:
        are_numbers = 2 * sum(is_whole) > len(cells)
        bad = is_whole.index(False) if are_numbers else max(map(len, readings))
        fault = f"'{cells[bad][:40]}' is not a date, or not in the order of the others"
        raise InputError(
            f"{place(bad)}: {fault if cells[bad] else 'the time is missing'}. Write dates as "
            "2024-03-31 and times as 2024-03-31 14:00, and delete any row of totals or units."
        )
    distinct = [times.unique().sort_values() for times in whole]
    even = [
        times
        for times, ordered in zip(whole, distinct, strict=True)
        if len(ordered) > 2 and not uneven(ordered).any()
    ]
    first, *others = even or whole
    for other in others:
        for index in np.flatnonzero(first != other).tolist():
            raise InputError(
                f"{place(index)}: '{cells[index]}' may be {first[index]:%Y-%m-%d} or "
                f"{other[index]:%Y-%m-%d}. Write dates in one of these forms."
            )
    return first


def spelt(times: pd.Index) -> list[str]:
    """Write times as 2024-03-31, with the time of day if any has one."""
    return list(times.astype(str))


def _whole_numbers(cells: Sequence[str]) -> pd.Index:
    for form, digits in (("%Y%m%d", 8), ("%Y%m", 6)):
        if all(len(cell) == digits and cell[:2] in ("19", "20") for cell in cells):
            with contextlib.suppress(ValueError):
                return pd.to_datetime(cells, format=form)
    return pd.Index([int(cell) for cell in cells])


def _read_until_fault(cells: Sequence[str], day_first: bool) -> list[datetime.datetime]:
    """Return the times of the cells before the first one that is no time."""
    times = []
    with contextlib.suppress(ValueError, OverflowError):
        for cell in cells:
            times.append(_time(cell, day_first))
    return times


def _time(cell: str, day_first: bool) -> datetime.datetime:
    """Read one cell. Its clock is read apart, so that a day's rows share the work on its date."""
    with contextlib.suppress(ValueError):
        return datetime.datetime.fromisoformat(cell)
    if not (clock := CLOCK.search(cell)):
        return _date(cell, day_first)
    midnight = _date(f"{cell[: clock.start()]}00:00{cell[clock.end() :]}", day_first)
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    ahead = datetime.timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    zone = datetime.timezone(-ahead if clock["sign"] == "-" else ahead)
    return midnight.replace(
        hour=hour,
        minute=int(clock["minute"]),
        second=int(clock["second"] or 0),
        microsecond=int((clock["fraction"] or "").ljust(6, "0")[:6]),
        tzinfo=zone if clock["zone"] else midnight.tzinfo,
    )


@functools.lru_cache(maxsize=4096)
def _date(text: str, day_first: bool) -> datetime.datetime:
    """Dates in figures are read here, since dateparser would swap day and month cell by cell."""
    if match := WEEK.fullmatch(text):
        return datetime.datetime.fromisocalendar(int(match[1]), int(match[2]), 1)
    if match := QUARTER.fullmatch(text):
        return datetime.datetime(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    if match := MONTH.fullmatch(text):
        return datetime.datetime(int(match[1] or match[4]), int(match[2] or match[3]), 1)
    if match := YEAR_FIRST.fullmatch(text) or YEAR_LAST.fullmatch(text):
        year, month, day = (int(match[part]) for part in ("year", "month", "day"))
        if match.re is YEAR_LAST and not day_first:
            month, day = day, month
        if len(match["year"]) == 2:
            year += 2000  # `_in_their_century` corrects this.
        rest = f"{match['before'] or ''}{match['after']}"
        time_and_zone = _in_words(f"1 Jan {LEAP_YEAR} {rest}") if rest else datetime.datetime.min
        return time_and_zone.replace(year, month, day)
    if match := FULL_YEAR.search(text):
        # dateparser takes a millisecond a call, so all years share one reading of each day.
        in_leap_year = _in_words(f"{text[: match.start()]}{LEAP_YEAR}{text[match.end() :]}")
        if in_leap_year.year != LEAP_YEAR:
            raise ValueError(text)
        return in_leap_year.replace(year=int(match[0]))
    has_day_and_year = len(re.findall(r"\d\d?", text.replace("00:00", ""))) > 1
    if not (has_day_and_year or MONTH_AND_SHORT_YEAR.fullmatch(text)):
        raise ValueError(text)  # dateparser would take the day of `Mar 14 10:00` for a year.
    return _in_words(text)


@functools.lru_cache(maxsize=16_384)
def _in_words(text: str) -> datetime.datetime:
    """Read a date that names its month. A zone must be an offset, as `IST` names three zones."""
    has_words = re.search(r"[^\W\d]{3}", text) and re.search(r"\d\d", text) and len(text) < 100
    time = _parser().get_date_data(text).date_obj if has_words else None
    if time is None or not re.match("UTC|GMT|Z$", time.tzname() or "UTC"):
        raise ValueError(text)
    return time


@functools.cache
def _parser() -> Any:
    import dateparser  # It is slow to import, and most tables do not need it.

    settings: Any = {
        "PARSERS": ["absolute-time"],
        "REQUIRE_PARTS": ["month", "year"],
        "PREFER_DAY_OF_MONTH": "first",
    }
    return dateparser.DateDataParser(list(LANGUAGES), use_given_order=True, settings=settings)


def _in_their_century(
    times: Sequence[datetime.datetime], cells: Sequence[str], place: Place
) -> Sequence[datetime.datetime]:
    """Place two-digit years so that they follow each other, and end by next year at the latest."""
    is_short = [
        f"{time.year:04}" not in cell and not WEEK.fullmatch(cell)  # 2020-W01 starts in 2019.
        for time, cell in zip(times, cells, strict=True)
    ]
    years = sorted({time.year % 100 for time, short in zip(times, is_short, strict=True) if short})
    if not years:
        return times
    may_be_days = len(years) > 1 and years[-1] <= 31 and len({time.month for time in times}) == 1
    if may_be_days and all(map(MONTH_AND_SHORT_YEAR.fullmatch, cells)):
        raise InputError(
            f"{place(0)}: '{cells[0]}' may be a day, or a month and its year. Write dates as "
            "2024-03-31."
        )
    gaps = np.diff([*years, years[0] + 100])
    if np.sum(gaps == gaps.max()) > 1:
        raise InputError(
            f"{place(is_short.index(True))}: years of two digits do not show where this series "
            "starts. Write them with four."
        )

    def latest(year: int, limit: int) -> int:
        return limit - (limit - year) % 100

    last = latest(years[gaps.argmax()], datetime.date.today().year + 1)
    try:
        return [
            time.replace(year=latest(time.year, last)) if short else time
            for time, short in zip(times, is_short, strict=True)
        ]
    except ValueError:
        raise InputError(f"{place(0)}: 1900 had no 29 February. Write years in full.") from None


def _index(times: Sequence[datetime.datetime], place: Place) -> pd.Index:
    """Times with a zone are taken in UTC, except midnights: those stand for their days."""
    zoned = [time.tzinfo is not None for time in times]
    if any(zoned) and not all(zoned):
        raise InputError(
            f"{place(zoned.index(not zoned[0]))}: only some times have a zone. Give all or none."
        )
    if all(time.time() == datetime.time() for time in times):
        return pd.DatetimeIndex([time.replace(tzinfo=None) for time in times])
    return _rounded(pd.to_datetime(list(times), utc=any(zoned)))


def _rounded(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Round to the second, unless the step itself has a fraction of one.

    A spreadsheet that adds an hour to the cell above soon arrives at 08:59:59.999.
    """
    distinct = times.unique().sort_values()
    seconds = (distinct[1:] - distinct[:-1]).median().total_seconds() if len(distinct) > 1 else 1
    if round(seconds) == 0 or abs(seconds - round(seconds)) > 0.01:
        return times
    return (times + pd.Timedelta(milliseconds=500)).floor("s")
