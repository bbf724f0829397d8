import csv
import gzip
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo import InputError
from zoo.data import read_labelled
from zoo.data.tables import read_table

FOUR = [
    ("A warm, funny film", "positive"),
    ('"Dull" is too kind', "negative"),
    ("NA", "negative"),
    ("Très émouvant; a joy", "positive"),
]


@pytest.mark.parametrize(
    "name", ["clean.csv", "excel-semicolons.csv", "title-above-header.csv", "unquoted.tsv"]
)
def test_a_table_as_it_is_really_saved_gives_the_four_examples(hard_inputs, name, caplog):
    assert read_labelled(hard_inputs / name) == FOUR
    assert not caplog.text


def test_a_label_in_another_spelling_is_the_same_label(hard_inputs, caplog):
    assert read_labelled(hard_inputs / "label-spelling.csv") == FOUR
    assert "'Positive' was read as 'positive'" in caplog.text


def test_a_macintosh_csv_and_labels_as_they_are_typed(tmp_path):
    labels = ["yes", "yes", "Yes.", "ｙｅｓ", ".", "..", "1.5", "1", "1", "1.0"]
    (tmp_path / "t.csv").write_bytes("\ra,".join(["text,label", *labels]).encode())
    found = [label for _, label in read_labelled(tmp_path / "t.csv")]
    assert found == ["yes"] * 4 + [".", "..", "1.5"] + ["1"] * 3


def test_a_row_without_a_label_is_left_out_by_name(hard_inputs, caplog):
    assert read_labelled(hard_inputs / "missing-label.csv") == FOUR[:2] + FOUR[3:]
    assert "row 4, with no 'label'" in caplog.text


cells = st.text("ab é\"',;\t\n|=", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_spreadsheet_writes_is_read_back(
    tmp_path_factory, rows, delimiter, quoting, encoding
):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("A", "b"), *rows])
    table = read_table(path, ["a", "B"])
    assert list(zip(table.column("a"), table.column("b"), strict=True)) == rows


def test_stray_quotes_in_a_tsv_do_not_swallow_rows(tmp_path):
    (tmp_path / "t.tsv").write_text('text\tlabel\n"Go\ta\non\tb\nthen"\ta\n')
    assert read_labelled(tmp_path / "t.tsv") == [('"Go', "a"), ("on", "b"), ('then"', "a")]


def test_a_columns_name_may_be_wrapped_in_its_cell(tmp_path):
    (tmp_path / "t.csv").write_text('Reviews, "March\n"Review\ntext",label\ngood,1\n')
    assert read_labelled(tmp_path / "t.csv", text="review text") == [("good", "1")]


def test_json_lines_and_several_text_columns(tmp_path):
    records = [{"Title": "Fine", "body": "007", "stars": 5}, {"body": "Poor", "stars": 1.0}]
    (tmp_path / "t.jsonl.gz").write_bytes(
        gzip.compress("\n\n".join(map(json.dumps, records)).encode())
    )
    found = read_labelled(tmp_path / "t.jsonl.gz", ["title", "body"], "stars")
    assert found == [("Fine 007", "5"), ("Poor", "1")]


def test_a_workbooks_sheet_is_found_or_named(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Notes"])
    march = book.create_sheet("March")
    for row in (["Reviews"], [], ["Text", "Label"], *FOUR, [2024, 1]):
        march.append(row)
    book.save(path)
    assert read_labelled(path) == [*FOUR, ("2024", "1")]
    book.copy_worksheet(march).title = "April"
    book.save(path)
    assert read_labelled(path, sheet="april") == read_labelled(path, sheet=2)
    for sheet, message in ((None, "March, April all have"), ("May", "no sheet 'May'.*March")):
        with pytest.raises(InputError, match=message):
            read_labelled(path, sheet=sheet)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "Reviews, March\n\nreview;stars\na;1\n", "no column 'text'.* are: review, stars"),
        ("t.csv", "text,label\na, b,c\n", "row 2: 3 cells under a header of 2"),
        ("t.csv", 'text,label\na,b\n"c,d\ne,f\n', "line 3: .*in quotes"),
        ("t.csv", 'id;review;n\n1;"a\nb";2\n2;c;3\n', "Its columns are: id, review, n"),
        ("t.csv", "text,Text,label\na,b,c\n", "2 columns named 'text'"),
        ("t.csv", "text,label\n", "no rows"),
        ("t.csv", "", "is empty"),
        ("t.jsonl", '{"text": "a", "label": 1}\n[1]\n', "line 2: this is not a JSON object"),
        ("t.xlsx", "text,label\n", "cannot be read as a workbook"),
    ],
)
def test_an_unclear_table_gets_a_message_with_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_labelled(tmp_path / name)
