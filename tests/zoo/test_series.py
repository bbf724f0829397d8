"""Times and values as people write them."""

import datetime

import hypothesis
import hypothesis.strategies as st
import pandas as pd
import pytest

import zoo
from zoo.data.series import continued

NUMERIC = ["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%Y/%m/%d", "%Y%m%d"]
LONGER = ["%b %d, %Y", "%A %d %B %Y", "%d-%b-%y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ"]


def read(folder, times, values=None):
    rows = zip(times, values or range(len(times)), strict=True)
    (folder / "a.csv").write_text("Sales\n\nTime;Value\n" + "".join(f"{a};{b}\n" for a, b in rows))
    return zoo.data.read_series(folder / "a.csv")


@hypothesis.given(
    st.dates(datetime.date(1980, 1, 1), datetime.date(2040, 1, 1)),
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
    ],
)
def test_the_step_is_that_of_the_calendar(tmp_path, times, following):
    assert continued(read(tmp_path, times.split("|")), [[0]]).index.astype(str)[0] == following


@pytest.mark.parametrize(
    ("times", "values", "message"),
    [
        ("01/02/2020|01/03/2020|01/04/2020", None, "row 4.*may be 2020-02-01 or 2020-01-02"),
        ("13/02/2020|02/14/2020|15/02/2020", None, "row 5.*not in the order of the others"),
        ("2020-01-01|Total", None, "row 5.*'Total' is not a date"),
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
