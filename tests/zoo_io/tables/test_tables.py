import collections
import csv
import datetime
import gzip
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zoo import InputError
from zoo.data import read_labelled, read_series
from zoo_io.tables.labelled import label_key
from zoo_io.tables.table import read_table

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
        ("t.parquet", "text,label\n", "cannot be read as Parquet"),
        ("t.jsonl", '{"text": "a", "label": ["x", "y"]}', "row 1: 'label' holds several labels"),
        ("t.csv", "text,label\na,x\nb,\"['x', 'y']\"", "row 3: 'label' holds several labels"),
        ("t.jsonl", '{"text": ' + "[" * 200 + "]" * 200 + "}", "line 1: .* nested more than 100"),
    ],
    ids=lambda value: value[:20],
)
def test_an_unclear_table_gets_a_message_with_the_cause(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_labelled(tmp_path / name)


def test_a_short_row_does_not_make_a_tsvs_stray_quotes_swallow_rows(hard_inputs, caplog):
    assert read_labelled(hard_inputs / "quotes-unlabelled-row.tsv") == [
        ('"We waited an hour.', "negative"),
        ("Lovely garden.", "positive"),
        ('Nobody came."', "negative"),
        ("Quick service.", "positive"),
    ]
    assert "row 4, with no 'label'" in caplog.text


sentences = st.sampled_from(['"We waited', 'nobody came."', 'a 5" nail', '"Dull" it is', "fine"])


@given(st.lists(st.tuples(sentences, st.sampled_from(["yes", "no", ""])), min_size=1, max_size=8))
def test_a_tsv_without_quoting_has_a_row_on_each_line(tmp_path_factory, rows):
    rows = [("fine", "yes"), *rows, ('a 5" nail', "no")]
    path = tmp_path_factory.getbasetemp() / "plain.tsv"
    path.write_text("text\tlabel\n" + "".join("\t".join(row).rstrip() + "\n" for row in rows))
    table = read_table(path, ["text"])
    assert list(zip(table.column("text"), table.column("label"), strict=True)) == rows


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_the_delimiter_is_found_without_knowing_the_columns(tmp_path, delimiter):
    with (tmp_path / "t.csv").open("w", newline="") as file:
        rows = [["Reviews, March"], [], ["text", "price"], *([text, "1,5"] for text, _ in FOUR)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    table = read_table(tmp_path / "t.csv", [])
    assert (table.header, table.delimiter) == (["text", "price"], delimiter)
    assert table.column("text") == [text for text, _ in FOUR]


def test_in_one_column_a_gap_and_the_headers_word_are_rows(hard_inputs):
    table = read_table(hard_inputs / "one-column-with-gaps.csv", ["text"])
    assert table.column("text") == ["The lamp works.", "", "text", "", "The kettle leaks."]


@pytest.mark.parametrize("names", [("day", "north"), ("Period", "Shop A")])
def test_either_row_of_a_header_names_the_columns(hard_inputs, names):
    series = read_series(hard_inputs / "two-row-header.csv", *names)
    assert (len(series), series.iloc[:2, 0].tolist()) == (60, [1237, 1427])


def test_the_levels_of_a_header_are_joined_where_none_tells_the_columns_apart(tmp_path):
    columns = pd.MultiIndex.from_product([["north", "south"], ["sales", "visits"]])
    days = pd.date_range("2024-01-01", periods=8, name="day")
    pd.DataFrame([[1, 2, 3, 4]] * 8, days, columns).to_csv(tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv", [])
    assert table.header == ["day", "north sales", "north visits", "south sales", "south visits"]
    assert read_table(tmp_path / "t.csv", ["day", "south sales"]).column("south sales") == ["3"] * 8


def test_headings_over_groups_of_columns_are_not_the_columns_names(hard_inputs, tmp_path):
    rows = (hard_inputs / "text-beside-other-inputs.csv").read_text()
    (tmp_path / "t.csv").write_text(f"Request,Details,,\n{rows}")
    table = read_table(tmp_path / "t.csv", [])
    assert (table.header, len(table.rows)) == (["text", "amount", "channel", "label"], 60)


def test_a_first_row_with_a_word_for_a_missing_number_is_no_header(tmp_path):
    rows = "".join(f"a fine day,{age},yes\n" for age in ["unknown", *range(20, 30)])
    (tmp_path / "t.csv").write_text(f"text,age,label\n{rows}")
    assert len(read_labelled(tmp_path / "t.csv")) == 11


def test_a_list_of_one_label_is_that_label(hard_inputs, caplog):
    examples = read_labelled(hard_inputs / "doccano-lists.jsonl")
    assert collections.Counter(label for _, label in examples) == {"positive": 96, "negative": 96}
    assert "and 40 more, with no 'label'" in caplog.text
    assert label_key('["Positive"]') == label_key("positive")


@pytest.mark.parametrize("nothing", ["null", "NaN", '""', '" "', "[]", "{}", "[null]", '[""]'])
def test_every_way_in_which_json_says_no_value_leaves_the_row_out(tmp_path, nothing):
    pairs = [('"a"', "0"), ('"b"', nothing), (nothing, "0"), ('"c"', "false")]
    lines = [f'{{"text": {text}, "label": {label}}}' for text, label in pairs]
    (tmp_path / "t.jsonl").write_text("\n".join([*lines, '{"text": "d"}']))
    assert read_labelled(tmp_path / "t.jsonl") == [("a", "0"), ("c", "False")]


def test_half_an_emoji_becomes_the_replacement_character(hard_inputs, tmp_path):
    assert read_labelled(hard_inputs / "half-emoji.jsonl")[17][0].endswith("day 17 \ufffd")
    (tmp_path / "t.jsonl").write_text(r'{"text": "\ud83d\ude00 \ude00 \\ud83d", "label": 1}')
    assert read_labelled(tmp_path / "t.jsonl") == [("😀 \ufffd \\ud83d", "1")]


def test_deep_nesting_is_refused_by_its_line(hard_inputs):
    with pytest.raises(InputError, match=r"deeply-nested\.jsonl, line 2: .* nested"):
        read_labelled(hard_inputs / "deeply-nested.jsonl")


def test_parquet_gives_what_a_csv_of_the_same_frame_gives(tmp_path):
    frame = pd.DataFrame([*FOUR, ("unlabelled", None)], columns=["Text", "label"])
    frame = frame.astype({"label": "category"}).assign(
        stars=[1, 2, None, 4, 5],
        share=pd.Series([0.1, 0.2, 0.3, 0.4, 0.5], dtype="float32"),
        day=[datetime.date(2024, 1, day) for day in range(1, 6)],
    )
    path = tmp_path / "t.parquet"
    frame.to_parquet(path)
    assert read_labelled(path) == FOUR
    assert [label for _, label in read_labelled(path, label="stars")] == ["1", "2", "4", "5"]
    series = read_series(path, "day", "share")
    assert (str(series.index[0].date()), series["share"].tolist()[:2]) == ("2024-01-01", [0.1, 0.2])


@pytest.mark.parametrize(
    ("counts", "labels"),
    [
        ({"C": 40, "c": 10, "G": 30}, {"C", "c", "G"}),
        ({"C": 40, "c": 1, "G": 30}, {"C", "G"}),
        ({"C": 9, "c": 8, "Bb": 9, "bb": 8, "Eb": 9, "eb": 8}, {"C", "c", "Bb", "bb", "Eb", "eb"}),
        ({"Polish": 30, "polish": 25}, {"Polish", "polish"}),
        ({"Spam": 8, "spam": 80, "ham": 90}, {"spam", "ham"}),
        ({"Yes": 20, "yes": 25, "No": 25, "no": 20}, {"yes", "No"}),
        ({"Y": 20, "y": 25, "N": 25, "n": 20}, {"y", "N"}),
    ],
)
def test_letter_case_tells_labels_apart_where_both_are_common(tmp_path, caplog, counts, labels):
    rows = "".join(f"a text,{label}\n" * count for label, count in counts.items())
    (tmp_path / "t.csv").write_text(f"text,label\n{rows}")
    assert {label for _, label in read_labelled(tmp_path / "t.csv")} == labels
    assert ("kept apart" if labels == set(counts) else "was read as") in caplog.text
