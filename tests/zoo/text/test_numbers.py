"""Numbers as people write them."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from zoo_io.tables.numbers import readings
from zoo_io.text.numbers import decimal_marks_of, read_number

CONVENTIONS = [
    *[("", "."), ("", ","), (",", "."), (".", ","), ("'", "."), ("’", ".")],
    *[(space, ",") for space in " \u00a0\u202f\u2009"],
]


def column(cells, beside=(), **options):
    place = "{0}: cell {1}".format
    mark = decimal_marks_of({"own": cells, "other": beside}, place, **options)["own"]
    return [read_number(cell, mark) for cell in cells]


@given(st.decimals(-(10**9), 10**9, places=3), st.sampled_from(CONVENTIONS))
def test_a_column_is_read_by_its_own_convention(value, marks):
    spelt = f"{value:,f}".translate(dict(zip(b",.", marks, strict=True)))
    assert column([spelt, f"2{marks[1]}5"]) == [value, 2.5]
    assert readings(spelt)[marks[1]] == value


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[(cell, "-3") for cell in ("−3", "(3)", "3-", "-３", "－٣")],
        *[(cell, "1.2") for cell in ("1.200", "+1,2", "12e-1")],
        ("12,34,567", "1234567"),
        ("0,125", "0.125"),
        ("1 200,500", "1200.5"),
        ("1,026E+03", "1026"),
        *[(cell, None) for cell in ("", "-", ".", "n/a", "NaN", "1.2.2020", "3-4", "1e999", "--3")],
        *[(cell, None) for cell in ("10³", "(1.200", "-1.200-")],
    ],
)
def test_one_cell(cell, value):
    assert column([cell]) == [value and Decimal(value)]


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["35", "1,200"], {}),
        (["1.5", "1.200", "1,5"], {}),
        (["927", "1.200"], {}),
        (["n/a", "1.200", "1.300"], {"delimiter": ";"}),
        (["927", "1.200"], {"delimiter": ";", "trained": {"own": "."}}),
    ],
)
def test_a_number_with_two_readings_is_refused(cells, options):
    with pytest.raises(zoo.InputError, match=r"cell 1: '1.200' may be (1200 or 1.2|1.2 or 1200)\."):
        column(cells, **options)


@pytest.mark.parametrize(
    ("cells", "options", "value"),
    [
        (["1.026", "2.500"], {"delimiter": ","}, "1.026"),
        (["1.026", "1082"], {}, "1.026"),
        (["1.026", "927"], {"beside": ["2,5"]}, "1026"),
        (["1.026", "927"], {"beside": ["2.5"], "delimiter": ";"}, "1.026"),
        (["1,026"], {"beside": ["2,5"], "trained": {"own": "."}}, "1026"),
        (["1,026", "2,5"], {"trained": {"own": "."}}, "1.026"),
        (["1.026"], {"beside": ["2,5"], "trained": {"own": ".", "other": "."}}, "1026"),
        (["1.026"], {"trained": {"own": ","}}, "1026"),
        (["1,026"], {"trained": {"own": "."}, "delimiter": ";"}, "1026"),
    ],
)
def test_the_column_then_training_then_the_table_settle_the_decimal_mark(cells, options, value):
    assert column(cells, **options)[0] == Decimal(value)
