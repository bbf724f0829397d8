"""The recipes of `zoo init`."""

import csv
import itertools
import json
from pathlib import Path

import pandas as pd
import pytest
import yaml

import zoo
from training.auto.drafting import draft_recipe
from training.data.loading import load_data
from training.recipe.loading import load_recipe

REVIEWS = "Reviews, March\n\nID;Date;Shop;Review;Stars\n" + "".join(
    f"{n};0{n % 9 + 1}/03/2024;{'AB'[n % 2]};it was, in week {n}, fine;{n % 3}\n" for n in range(40)
)
SALES = "Day,Note,North: net\n" + "".join(f"{n}.01.2024,,{n * 1.5}\n" for n in range(1, 32))
PAIRS = "Translation\tEnglish\n" + "".join(f"{n} %s\tfile {n} of %s\n" for n in range(40))
LINES = "".join(f"line number {n} is here\n" for n in range(40))


@pytest.mark.parametrize(
    ("files", "task", "data"),
    [
        (
            {"a.csv": REVIEWS},
            "classify",
            {"columns": {"text": "Review", "label": "Stars", "features": ["Shop"]}},
        ),
        ({"a.csv": SALES}, "forecast", {"columns": {"time": "Day", "value": ["North: net"]}}),
        (
            {"a.tsv": PAIRS},
            "translate",
            {"columns": {"source": "English", "target": "Translation"}},
        ),
        (
            {"a.en": LINES, "a.de": LINES},
            "translate",
            {"train": {"source": "../a.en", "target": "../a.de"}},
        ),
        (
            {"test.txt": LINES * 2, "a #1.txt": LINES},
            "language-model",
            {"train": "../a #1.txt", "test": "../test.txt"},
        ),
    ],
)
def test_files_get_the_task_and_columns_that_a_person_would_give(tmp_path, files, task, data):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    paths = [tmp_path / name for name in files]
    recipe = yaml.safe_load(draft_recipe(paths, tmp_path / "recipes", None, None, None))
    assert (recipe["task"], {key: recipe["data"][key] for key in data}) == (task, data)
    assert ("tokenizer" in recipe) == ("metric" in recipe) == ("a.tsv" in files)


def test_two_sides_of_unequal_length_are_not_taken_for_running_text(tmp_path):
    (tmp_path / "a.en").write_text(LINES)
    (tmp_path / "a.de").write_text(LINES + "more")
    with pytest.raises(zoo.InputError, match="need equally many lines"):
        draft_recipe([tmp_path / "a.en", tmp_path / "a.de"], tmp_path, None, None, None)


def drafted(*paths, task=None):
    """Return the recipe for these files, with paths that start at the root."""
    recipe = yaml.safe_load(draft_recipe(paths, Path("/"), task, None, None))
    if isinstance(train := recipe["data"]["train"], str):
        recipe["data"]["train"] = f"/{train}"
    return recipe


def written(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows] if header else rows)
    return path


TEXTS = [f"The parcel came on day {day} and all was there" for day in range(60)]


def test_many_labels_are_still_labels(hard_inputs):
    recipe = drafted(hard_inputs / "101-labels.csv")
    assert recipe["task"] == "classify"
    assert len(load_data(load_recipe(recipe).shared).labels) == 101


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("code", [str(number % 20) for number in range(60)]),
        ("label", [str(100 + number % 30) for number in range(60)]),
        ("team", ["Billing and payments for business customers", "Parcels"] * 30),
        ("department", ["Home, garden", "Books", "Toys, games"] * 20),
        ("rating", ["3", "3,5", "4", "4,5", "5"] * 12),
        ("spam", ["spam", "ham"] * 30),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_label_for_each_text_is_classification(tmp_path, name, labels):
    recipe = drafted(written(tmp_path / "t.csv", ["text", name], zip(TEXTS, labels, strict=True)))
    assert recipe["task"] == "classify"
    assert recipe["data"]["columns"] == {"text": "text", "label": name}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no-header.tsv", "Add a header"),
        ("dotted-thousands.csv", "may be 1.026 or 1026"),
    ],
)
def test_a_table_that_cannot_be_drafted_is_refused_with_the_cause(hard_inputs, name, cause):
    with pytest.raises(zoo.InputError, match=cause):
        drafted(hard_inputs / name)


@pytest.mark.parametrize(
    "rows",
    [
        [(f"good {number}", number % 2) for number in range(60)],
        [(text, f"{text} too", number / 7) for number, text in enumerate(TEXTS)],
        [(text, f"{text} too") for text in TEXTS],
        [(f"2024-01-{day:02}", day * 7) for day in range(1, 31)],
    ],
    ids=["grades", "scores", "translations", "series"],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(tmp_path, rows):
    with pytest.raises(zoo.InputError, match="Add a header"):
        drafted(written(tmp_path / "t.csv", None, rows))


def test_columns_that_share_a_name_are_not_passed_over_in_silence(tmp_path, caplog):
    rows = [(text, "ab"[number % 2], "xyz"[number % 3], "") for number, text in enumerate(TEXTS)]
    with pytest.raises(zoo.InputError, match="several columns named 'label'"):
        drafted(written(tmp_path / "t.csv", ["text", "label", "Label", "note"], rows))
    drafted(written(tmp_path / "t.csv", ["text", "label", "note", "note"], rows))
    assert "does not read the column 'note'" in caplog.text


def test_two_texts_with_a_label_are_a_pair(tmp_path):
    rows = [(text, f"{text} too", "ab"[number % 2]) for number, text in enumerate(TEXTS)]
    recipe = drafted(written(tmp_path / "t.csv", ["sentence1", "sentence2", "label"], rows))
    columns = {"text": "sentence1", "text_pair": "sentence2", "label": "label"}
    assert (recipe["task"], recipe["data"]["columns"]) == ("classify", columns)


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("no-break-thousands.csv", 1, [1130, 1275]),
        ("narrow-spaced-thousands.csv", 1, [1237.25, 1427.5]),
        ("two-row-header.csv", 2, [1237, 1427]),
        ("5000-columns.csv.xz", 5000, [100, 107]),
    ],
)
def test_times_and_numbers_are_a_forecast(hard_inputs, name, count, first):
    recipe = drafted(hard_inputs / name)
    time, values = recipe["data"]["columns"].values()
    assert (recipe["task"], len(values)) == ("forecast", count)
    series = zoo.data.read_series(hard_inputs / name, time, values[0])
    assert series[values[0]].tolist()[: len(first)] == first


@pytest.mark.parametrize(
    ("header", "phrases", "labels"),
    [
        (
            ["评论", "情感"],
            ["这家店的菜", "服务很周到", "价格有点贵", "下次还会来"],
            ["好评", "差评"],
        ),
        (
            ["感想", "評価"],
            ["この店の料理は", "とてもおいしく", "値段が高いが", "また来たい"],
            ["良い", "悪い"],
        ),
        (["ความเห็น", "อารมณ์"], ["อาหารร้านนี้", "อร่อยมาก", "ราคาแพง", "จะมาอีก"], ["ดี", "แย่"]),
    ],
    ids=["Chinese", "Japanese", "Thai"],
)
def test_scripts_without_spaces_are_drafted_like_any_other(tmp_path, header, phrases, labels):
    texts = ["".join(order) for order in itertools.permutations(phrases)] * 3  # They repeat.
    rows = zip(texts, itertools.cycle(labels), strict=False)
    recipe = drafted(written(tmp_path / "labelled.csv", header, rows))
    assert recipe["data"]["columns"] == {"text": header[0], "label": header[1]}

    recipe = drafted(
        written(tmp_path / "pairs.csv", ["en", "other"], zip(TEXTS, texts, strict=False))
    )
    assert recipe["data"]["columns"] == {"source": "en", "target": "other"}
    assert "metric" not in recipe  # The default suits the script, and the targets are not short.


def test_a_mistyped_date_is_named_and_does_not_change_the_task(tmp_path):
    rows = [(f"2024-01-{day:02}".replace("01-03", "13-03"), day * 7) for day in range(1, 31)]
    with pytest.raises(zoo.InputError, match="row 4, 'day': '2024-13-03' is not a date"):
        drafted(written(tmp_path / "t.csv", ["day", "sales"], rows))


def test_the_vocabulary_has_room_for_thousands_of_characters(tmp_path):
    lines = ("".join(chr(0x4E00 + 30 * line + n) for n in range(30)) for line in range(125))
    (tmp_path / "zh.txt").write_text("\n".join(lines), encoding="utf-8")
    recipe = drafted(tmp_path / "zh.txt")
    assert (recipe["task"], recipe["tokenizer"]["size"]) == ("language-model", 7000)


@pytest.mark.parametrize("header", [["text", "label"], ["Bewertung", "Klasse"]])
@pytest.mark.parametrize(
    "title",
    [
        [["Exported on March 3", " 2024"]],
        [["Report", "Customer reviews"], ["Author", "Ann"], []],
        [["Report", "Customer reviews"], ["Author", "Ann"], ["", ""]],
    ],
)
def test_a_title_as_wide_as_the_table_is_not_its_header(tmp_path, title, header):
    rows = [*title, header, *zip(TEXTS, itertools.cycle(["good", "bad"]), strict=False)]
    recipe = drafted(written(tmp_path / "t.csv", None, rows))
    assert list(recipe["data"]["columns"].values()) == header
    assert sorted(load_data(load_recipe(recipe).shared).labels) == ["bad", "good"]


@pytest.mark.parametrize("header", [["text", "label"], ["Bewertung", "Klasse"]])
@pytest.mark.parametrize("first", [["Fine", "good"], [TEXTS[0], "rare"]])
def test_an_example_after_an_empty_row_is_not_the_header(tmp_path, header, first):
    rows = [first, [], [first[0], "bad"], *zip(TEXTS, itertools.cycle(["good", "bad"]))]
    recipe = drafted(written(tmp_path / "t.csv", header, rows))
    assert list(recipe["data"]["columns"].values()) == header


DAYS = [f"2024-01-{day:02}" for day in range(1, 32)]


def test_a_series_below_lines_of_settings_is_a_forecast(tmp_path):
    rows = [
        ["Station", "Berlin"],
        ["Unit", "EUR"],
        [],
        ["Tag", "Umsatz"],
        *zip(DAYS, range(31), strict=True),
    ]
    recipe = drafted(written(tmp_path / "t.csv", None, rows))
    assert recipe["data"]["columns"] == {"time": "Tag", "value": ["Umsatz"]}


def test_a_remark_in_a_few_rows_does_not_make_a_series_a_classification(tmp_path):
    rows = [(day, "ab"[n % 2], n * 7, TEXTS[n] * (n % 5 == 0)) for n, day in enumerate(DAYS)]
    recipe = drafted(written(tmp_path / "t.csv", ["date", "shift", "sales", "note"], rows))
    assert recipe["data"]["columns"] == {"time": "date", "value": ["sales"]}


@pytest.mark.parametrize("form", ["${:,.2f}", "{:.2f} €", "£ {:.2f}"])
def test_amounts_of_one_currency_are_a_series(tmp_path, form):
    amounts = [1000.25 + n for n in range(31)]
    rows = list(zip(DAYS, map(form.format, amounts), strict=True))
    path = written(tmp_path / "t.csv", ["date", "sales"], rows)
    assert drafted(path)["task"] == "forecast"
    assert zoo.data.read_series(path, "date", "sales")["sales"].tolist() == amounts
    with pytest.raises(zoo.InputError, match="is not a number"):
        drafted(written(path, ["date", "sales"], [*rows, ("2024-02-01", "¥5")]))


def test_percentages_are_not_taken_for_text(tmp_path):
    rows = [(day, f"{n}.5%") for n, day in enumerate(DAYS)]
    with pytest.raises(zoo.InputError, match=r"row 2, 'rate': '0\.5%' is not a number"):
        drafted(written(tmp_path / "t.csv", ["date", "rate"], rows))


def test_months_that_pandas_stored_as_periods_have_their_season(tmp_path):
    months = pd.period_range("2015-01", periods=96, freq="M", name="month")
    pd.DataFrame({"sales": range(96)}, months).to_parquet(tmp_path / "t.parquet")
    assert drafted(tmp_path / "t.parquet")["forecast"]["season"] == 12
    series = zoo.data.read_series(tmp_path / "t.parquet", "month", "sales")
    assert list(series.index) == list(months.to_timestamp())


def test_two_labels_may_differ_in_letter_case_alone(tmp_path):
    rows = [(text, "Cc"[n % 2], "xyz"[n % 3]) for n, text in enumerate(TEXTS)]
    recipe = drafted(written(tmp_path / "t.csv", ["text", "label", "source"], rows))
    assert recipe["data"]["columns"]["label"] == "label"


@pytest.mark.parametrize(
    ("header", "answers", "task"),
    [("text\tlabel", ["a", "b"] * 30, "classify"), ("en\ttarget", TEXTS[::-1], "translate")],
)
def test_a_spreadsheet_saved_as_unicode_text_is_a_table(tmp_path, header, answers, task):
    lines = [header, *map("\t".join, zip(TEXTS, answers, strict=True))]
    (tmp_path / "t.txt").write_text("\n".join(lines), encoding="utf-16")
    assert drafted(tmp_path / "t.txt")["task"] == task


def as_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def test_a_list_of_targets_is_drafted_as_references(tmp_path):
    records = [{"source": text, "target": [f"{text} too", f"{text} again"]} for text in TEXTS]
    recipe = drafted(as_json_lines(tmp_path / "t.jsonl", records))
    assert recipe["data"]["columns"] == {
        "source": "source",
        "target": "target",
        "references": ["target"],
    }


def test_nested_objects_are_not_taken_for_running_text(tmp_path):
    records = [{"translation": {"en": text, "de": text[::-1]}} for text in TEXTS]
    with pytest.raises(zoo.InputError, match="'translation' holds objects"):
        drafted(as_json_lines(tmp_path / "t.jsonl", records))


@pytest.mark.parametrize("task", [None, "classify"])
def test_one_marked_column_in_each_row_is_not_called_multi_label(tmp_path, task):
    rows = [(text, *(int(n % 3 == k) for k in range(3))) for n, text in enumerate(TEXTS)]
    with pytest.raises(zoo.InputError, match="each row marks one of the columns pos, neg, neutral"):
        drafted(written(tmp_path / "t.csv", ["text", "pos", "neg", "neutral"], rows), task=task)
