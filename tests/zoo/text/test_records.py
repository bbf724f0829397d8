"""Records of numbers and categories, in training and in the graph."""

import functools
from decimal import Decimal

import keras
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo
from savedmodels.tasks.translate.reading import read_table_pairs
from zoo.text.records import RecordTokenizer
from zoo_io.columns import Columns
from zoo_io.tables.records import record_of_line
from zoo_io.tables.table import FileSettings
from zoo_io.text.numbers import padded, read_number, unpadded

GROUPINGS = {".": ["", ",", "'", "’", " ", "\u00a0"], ",": ["", ".", " ", "\u202f", "\u2009"]}
SIGNS = ["-{}", "−{}", "({})", "{}-", " -{} "]


def pieces(tokenizer, records):
    return [[tokenizer.vocabulary[n] for n in row] for row in tokenizer.encode(records).to_list()]


@functools.cache
def number_reader(mark):
    return RecordTokenizer({"n": None}, decimal_marks={"n": mark})


def in_the_graph(cells, mark):
    """Return the digits that a model is given for each cell."""
    return ["".join(piece[2:] for piece in row) for row in pieces(number_reader(mark), cells)]


def digits_of(number):
    text = "" if number is None else f"{number:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


@given(st.data(), st.sampled_from(".,"), st.integers(1, 10**12), st.integers(0, 4))
def test_the_graph_reads_every_spelling_of_a_number(data, mark, whole, places):
    value = Decimal(whole).scaleb(-places)
    gap, sign = (data.draw(st.sampled_from(forms)) for forms in (GROUPINGS[mark], SIGNS))
    spelt = f"{value:,f}".translate({ord(","): gap, ord("."): mark})
    cells = [spelt, sign.format(spelt), f"{value:E}".replace(".", mark)]
    assert in_the_graph(cells, mark) == [digits_of(number) for number in (value, -value, value)]


@given(
    st.lists(st.text("0011257.., '’-−+()eE\u00a0３٣x", max_size=9), min_size=20, max_size=20),
    st.sampled_from(".,"),
)
def test_training_and_the_graph_agree_on_any_cell(cells, mark):
    numbers = [read_number(cell, mark) for cell in cells]
    assert in_the_graph(cells, mark) == [*map(digits_of, numbers)]


@given(st.decimals(-2000, 2000, places=3), st.integers(0, 2), st.sampled_from(".,"))
def test_a_plain_number_suits_a_model_of_either_mark(value, zeros, mark):
    plain = f"{value:f}" + "0" * zeros
    assert read_number(padded(plain), mark) == value and unpadded(padded(plain)) == plain


def test_a_record_is_read_alike_however_its_cells_are_typed():
    records = ["Clear\t3", "clear\t4", "fog\t-1.5", "fog\tn/a"]
    stored = keras.saving.serialize_keras_object(zoo.text.learn_records(records, ["sky", "low"]))
    records = ["clear\t-12.5", " CLEAR \t−12,50", "fog\t+3.0", "hail\tn/a", "\t10.000", "fog"]
    assert pieces(keras.saving.deserialize_keras_object(stored), records) == [
        *[["sky=clear", "low=-", "low=1", "low=2", "low=.", "low=5"]] * 2,
        ["sky=fog", "low=3"],
        ["<unk>", "low="],
        ["sky=", "low=1", "low=0"],
        ["sky=fog", "low="],
    ]


def test_a_missing_number_is_named_and_its_row_is_kept(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("Sky;Low;Target\nfog;1,5;a\nfog;;b\n;2;c\nfog;3;\n")
    found = read_table_pairs(tmp_path / "a.csv", Columns(record=["sky", "low"]), FileSettings())
    assert found == [("fog\t1.5", "a"), ("fog\t", "b"), ("\t2", "c")]
    assert "row 3: 'low' has no number" in caplog.text
    assert "left out row 5, with no 'target'" in caplog.text


def test_a_line_is_refused_where_training_showed_no_decimal_mark():
    described = zoo.text.learn_records(["12", "1300"], ["n"]).description()
    with pytest.raises(zoo.InputError, match=r"line 4, 'n': '1,200' may be 1200 or 1\.2\."):
        record_of_line(described, "1,200", "input", 4)


@pytest.mark.parametrize(
    ("min_examples", "kept"), [(2, ("graz", "x")), (1, ("graz", "x", "zyxor quill"))]
)
def test_a_category_from_one_example_is_left_out_however_often_that_recurs(min_examples, kept):
    examples = [("Graz\t1", "a"), ("graz\t2", "b"), ("X\t3", "c")]
    examples += [("Zyxor Quill\t4", "d"), ("Zyxor Quill\t4", "d"), ("ZYXOR  QUILL\t4", "d")]
    tokenizer = zoo.text.learn_records(examples, ["name", "n"], min_examples=min_examples)
    assert tokenizer.categories == (kept, None)


def test_a_column_may_have_no_category_that_recurs():
    stored = zoo.text.learn_records(["Ann\t1", "Bob\t2"], ["name", "n"]).get_config()
    assert pieces(RecordTokenizer.from_config(stored), ["Ann\t1"]) == [["<unk>", "n=1"]]
