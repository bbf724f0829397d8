from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo.data.numbers import numbers_of


@given(
    st.decimals(-(10**9), 10**9, places=3),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
)
def test_a_column_is_read_by_its_own_convention(value, marks):
    spelt = f"{value:,f}".translate(dict(zip(b",.", marks, strict=True)))
    assert numbers_of([spelt, f"2{marks[1]}5"], str) == [value, 2.5]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[(cell, "-3") for cell in ("−3", "(3)", "3-", "-３")],
        *[(cell, "1.2") for cell in ("1.200", "+1,2", "12e-1")],
        ("12,34,567", "1234567"),
        ("0,125", "0.125"),
        *[(cell, None) for cell in ("", "-", ".", "n/a", "NaN", "1.2.2020", "3-4", "1e999", "--3")],
    ],
)
def test_one_cell(cell, value):
    assert numbers_of([cell], str) == [value and Decimal(value)]


@pytest.mark.parametrize("cells", [["35", "1,200"], ["1.5", "1.200", "1,5"]])
def test_a_number_with_two_readings_is_refused(cells):
    with pytest.raises(zoo.InputError, match=r"cell 1: '1.200' may be (1200 or 1.2|1.2 or 1200)\."):
        numbers_of(cells, "cell {}".format)
