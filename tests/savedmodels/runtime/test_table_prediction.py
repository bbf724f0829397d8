"""A user's table comes back from `zoo predict` with every row and cell."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from savedmodels.runtime.exported import Exported
from savedmodels.tasks.registry import PREDICTION
from zoo_io.columns import Columns
from zoo_io.tables.table import read_table
from zoo_io.tables.writing import inert


@pytest.fixture(scope="module")
def predicted(exported):
    model = Exported(exported)
    return lambda path: PREDICTION["translate"].predict_table(
        model, read_table(path, ["text"]), Columns(source="text")
    )


def test_a_column_with_gaps_gives_a_row_for_each(predicted, hard_inputs):
    _, *rows = csv.reader(io.StringIO(predicted(hard_inputs / "one-column-with-gaps.csv")))
    assert [text for text, _ in rows] == ["The lamp works.", "", "text", "", "The kettle leaks."]
    assert rows[1] == rows[3] == ["", ""]


def test_stray_quotes_cost_no_row(predicted, hard_inputs):
    path = hard_inputs / "quotes-unlabelled-row.tsv"
    rows = csv.reader(io.StringIO(predicted(path)), delimiter="\t")
    assert [row[0] for row in rows] == [
        line.split("\t")[0] for line in path.read_text().splitlines()
    ]


def test_keys_that_differ_in_case_both_come_back(predicted, hard_inputs):
    record = json.loads(predicted(hard_inputs / "keys-differing-in-case.jsonl"))
    assert (record["ID"], record["id"]) == ("A-7", 1)


def test_parquet_comes_back_as_csv(predicted, tmp_path):
    frame = pd.DataFrame({"id": [2**60 + 1, 7], "text": ["one two three", None]})
    frame.to_parquet(tmp_path / "t.parquet")
    lines = predicted(tmp_path / "t.parquet").splitlines()
    assert lines[1:] == [f"{2**60 + 1},one two three,eins zwei drei", "7,,"]


def test_only_formulas_are_escaped_and_a_note_counts_them(predicted, hard_inputs, tmp_path, caplog):
    path = hard_inputs / "cells-with-leading-signs.csv"
    rows = csv.reader(io.StringIO(predicted(path)))
    assert [row[:3] for row in rows] == list(csv.reader(path.read_text().splitlines()))
    assert "apostrophe" not in caplog.text
    (tmp_path / "t.csv").write_text("text,note\none two three,=A1\none two four,@SUM(B1)\n")
    assert predicted(tmp_path / "t.csv").count(",'") == 2
    assert "before 2 cells" in caplog.text


@pytest.mark.parametrize(
    "cell",
    ["=1+1", " =A1", "\t=NOW()", "+A1", "-A1*2", "-2+3", "@SUM(A1:A9)", "+ABS(-1)", "-a|'b'!c"],
)
def test_a_formula_is_escaped(cell):
    assert inert(cell) == f"'{cell}"


@pytest.mark.parametrize(
    "cell", ["+", "-", "=", "--", "+/-", "+1 (555) 010-0100", "-5%", "-€3", "-1e-5", "@ann thanks"]
)
def test_a_sign_alone_is_not_escaped(cell):
    assert inert(cell) == cell


@given(st.floats(allow_nan=False), st.sampled_from(["+,.2f", "+e", "g", "+.1%"]))
def test_no_number_is_escaped(number, form):
    assert inert(format(number, form)) == format(number, form)
