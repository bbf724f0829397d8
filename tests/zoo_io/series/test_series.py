"""Times and values as people write them."""

import datetime
import json
from pathlib import Path

import hypothesis
import hypothesis.strategies as st
import pandas as pd
import pytest

import zoo
from zoo_io.series.reading import following_times
from zoo_io.series.steps import Step
from zoo_io.series.times import times_of

HARD_INPUTS = Path(__file__).parents[2] / "hard-inputs"
NUMERIC = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d"]
LONGER = ["%b %d, %Y", "%A %d %B %Y", "%d-%b-%y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ"]


def read(folder, times, values=None):
    rows = zip(times, values or range(len(times)), strict=True)
    (folder / "a.csv").write_text("Sales\n\nTime;Value\n" + "".join(f"{a};{b}\n" for a, b in rows))
    return zoo.data.read_series(folder / "a.csv")


@hypothesis.given(
    st.dates(datetime.date(1950, 1, 1), datetime.date(2025, 1, 1)),
    st.sampled_from(NUMERIC + LONGER),
    st.permutations(range(15)),
)
def test_any_spelling_and_order_gives_the_same_series(tmp_path_factory, first, form, order):
    days = pd.date_range(first, periods=15)
    times, values = [days[n].strftime(form) for n in order], [f"1.00{n % 10},5" for n in order]
    series = read(tmp_path_factory.getbasetemp(), times, values)
    assert list(series.index) == list(days)
    assert series.attrs["csv"] == {"sep": ";", "decimal": ","}
    assert series["value"].tolist() == [1000.5 + n % 10 for n in range(15)]


@pytest.mark.parametrize(
    ("times", "following"),
    [
        ("01/11/2020|01/12/2020|01/01/2021", "2021-02-01"),  # Only months are evenly spaced.
        ("2020-01-31|2020-02-29|2020-03-31", "2020-04-30"),
        ("Nov-19|Dec-19|Jan-20", "2020-02-01"),
        ("2020-02|2020-03|2020-04", "2020-05-01"),
        ("15. März 2020|15 avril 2020|15 de mayo de 2020", "2020-06-15"),
        ("2020-W52|2020-W53|2021-W01", "2021-01-11"),
        ("2020Q3|Q4 2020|2021-Q1", "2021-04-01"),
        ("2024-01-04|2024-01-05|2024-01-08|2024-01-09", "2024-01-10"),
        ("2024-10-27 02:00+02:00|2024-10-27 02:00+01:00", "2024-10-27 02:00:00+00:00"),
        ("2018|2020|2022", "2024"),
        ("2024年3月30日|2024年3月31日", "2024-04-01"),
        ("Sun 12/05/2024|Mon 13/05/2024", "2024-05-14"),
        ("2019-W52|2020-W01", "2020-01-06"),
        ("2023M11|2023M12", "2024-01-01"),
        ("11.2020|12.2020|01.2021", "2021-02-01"),
        ("Nov-68|Dec-68|Jan-69", "1969-02-01"),
        ("30.12.99|31.12.99|01.01.00", "2000-01-02"),
        ("|".join(f"Jan-{year}" for year in range(20, 70)), "1970-01-01"),
        ("2024/3/4 11:00 PM|2024/3/5 12:00 AM|2024/3/5 1:00 a.m.", "2024-03-05 02:00:00"),
        ("04.03.2024 9:00 Uhr|04.03.2024 10:00 Uhr", "2024-03-04 11:00:00"),
        ("2024-03-04 10:00 UTC-5|2024-03-04 11:00 UTC-5", "2024-03-04 17:00:00+00:00"),
        ("2024-03-04 10:00:00.25|2024-03-04 10:00:00.5", "2024-03-04 10:00:00.750"),
        ("2024-03-03 23:59:59.999|2024-03-05 00:00:00.001", "2024-03-06"),
    ],
)
def test_the_step_is_that_of_the_calendar(tmp_path, times, following):
    series = read(tmp_path, times.split("|"))
    assert following_times(series, 1, None, "a.csv").astype(str)[0] == following


@pytest.mark.parametrize(
    ("times", "values", "message"),
    [
        ("01/02/2020|01/03/2020|01/04/2020", None, "row 4.*may be 2020-02-01 or 2020-01-02"),
        ("13/02/2020|02/14/2020|15/02/2020", None, "row 5.*not in the order of the others"),
        ("2020-01-01|Total", None, "row 5.*'Total' is not a date"),
        ("2020-01-01 10:00 IST|2020-01-01 11:00 IST", None, "row 4.*is not a date"),
        ("2020|2021|Total", None, "row 6.*'Total' is not a date"),
        ("2020-01-01|", None, "row 5.*the time is missing"),
        ("2020-13-01|2020-13-02", None, "row 4.*is not a date"),
        ("Mar 4|Mar 5", None, "row 4.*is not a date"),
        ("14-Mar|15-Mar|16-Mar", None, "row 4.*may be a day, or a month and its year"),
        ("Mar 14 10:00|Mar 14 11:00", None, "row 4.*is not a date"),
        ("14.03. 10:00|14.03. 11:00", None, "row 4.*is not a date"),
        ("|".join(f"Jan-{year:02}" for year in range(100)), None, "Write them with four"),
        ("12:00|13:00", None, "row 4.*is not a date"),
        ("2020-01-02|2020-01-01|2020-01-02", None, "row 4 and row 6.*2020-01-02 is repeated"),
        ("1|2|3|5|6", None, "row 7: there is a gap.*After 3 comes 5, and not 4"),
        ("2020-01-01 01:00Z|2020-01-01 02:00", None, "row 5.*only some times have a zone"),
        ("1|2", ["1", ""], "row 5, 'value': it is empty"),
        ("1|2", ["1", "2 kg"], "row 5, 'value': '2 kg' is not a number"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, times, values, message):
    with pytest.raises(zoo.InputError, match=message):
        read(tmp_path, times.split("|"), values)


@hypothesis.given(
    st.datetimes(datetime.datetime(1950, 1, 1), datetime.datetime(2100, 1, 1)),
    st.integers(-12 * 4, 14 * 4),
    st.sampled_from(
        [
            "%a %b %d %Y %H:%M:%S GMT%z",
            "%a %b %d %Y %H:%M:%S GMT%z (Central European Standard Time)",
            "%a, %d %b %Y %H:%M:%S %z",
            "%a %b %d %H:%M:%S %z %Y",
            "%d.%m.%Y %H:%M:%S UTC%z",
            "%Y/%m/%d %I:%M:%S %p %z",
        ]
    ),
)
def test_an_offset_counts_ahead_of_utc(local, quarter_hours, form):
    zone = datetime.timezone(datetime.timedelta(minutes=15 * quarter_hours))
    time = local.replace(second=30, microsecond=0, tzinfo=zone)
    assert times_of([time.strftime(form)], str)[0] == time


@pytest.mark.parametrize(
    ("name", "first", "last", "steps"),
    [
        ("hours-by-formula.xlsx", "2024-04-08 12:00", "2024-04-12 11:00", 96),
        ("gmt-offset.csv", "2024-01-07 23:00Z", "2024-01-16 06:00Z", 200),
        ("short-years.csv", "1950-01-01", "1966-12-01", 204),
    ],
)
def test_times_from_spreadsheets_and_browsers(name, first, last, steps):
    times = zoo.data.read_series(HARD_INPUTS / name).index
    assert (times[0], times[-1], len(times)) == (pd.Timestamp(first), pd.Timestamp(last), steps)


@pytest.mark.parametrize(
    ("name", "start"),
    [("no-break-thousands.csv", [1130, 1275]), ("narrow-spaced-thousands.csv", [1237.25, 1427.5])],
)
def test_any_space_may_stand_between_thousands(name, start):
    assert zoo.data.read_series(HARD_INPUTS / name, "day", "sales")["sales"].tolist()[:2] == start


def test_dotted_thousands_are_not_taken_for_decimals():
    with pytest.raises(zoo.InputError, match=r"row 4, 'Umsatz': '1.026' may be 1.026 or 1026"):
        zoo.data.read_series(HARD_INPUTS / "dotted-thousands.csv", "Tag", "Umsatz")


def test_a_number_that_is_stored_as_one_has_one_reading(tmp_path):
    rows = [{"time": 1, "value": 927}, {"time": 2, "value": 1.026}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert zoo.data.read_series(tmp_path / "a.jsonl")["value"].tolist() == [927, 1.026]


@pytest.mark.parametrize(
    ("trained", "times", "following"),
    [
        ("B", "2024-01-04|2024-01-05", "2024-01-08"),
        ("D", "2024-01-04|2024-01-05", "2024-01-06"),
        ("4W", "2023-02-01|2023-03-01", "2023-03-29"),
        ("MS", "2024-03-31|2024-04-30", "2024-05-31"),
        ("QS", "2024-01-01", "2024-04-01"),
    ],
)
def test_the_trained_step_continues_rows_that_fit_several(tmp_path, trained, times, following):
    step = Step.of(pd.date_range("2020-01-01", periods=30, freq=trained))
    series = read(tmp_path, times.split("|"))
    assert following_times(series, 1, step, "a.csv").astype(str)[0] == following


@pytest.mark.parametrize(
    ("trained", "times", "message"),
    [
        ("15min", "2024-01-01 00:00|2024-01-01 01:00", "of 1 hour, .* of 15 minutes"),
        ("D", "2024-01-04|2024-01-05|2024-01-08", "of 1 weekday, .* of 1 day"),
        ("W", "2018|2019", "of 1 between numbered rows, .* of 7 days"),
    ],
)
def test_another_step_is_refused_with_both_named(tmp_path, trained, times, message):
    step = Step.of(pd.date_range("2020-01-01", periods=30, freq=trained))
    with pytest.raises(zoo.InputError, match=message):
        following_times(read(tmp_path, times.split("|")), 1, step, "a.csv")
