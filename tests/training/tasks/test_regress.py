"""The task `regress`, from a user's table to an export."""

import csv
import io
import json

import pytest
import tensorflow as tf

import savedmodels
import training
import zoo

TEXTS = [f"The parcel came on day {day} and all was there" for day in range(60)]
VALUES = [day * 37 % 60 * 50.25 for day in range(60)]


def test_pairs_with_scores_are_drafted_as_regression(hard_inputs, draft):
    recipe = draft(hard_inputs / "pairs-with-scores.csv")
    assert (recipe["task"], list(recipe["data"]["columns"])) == (
        "regress",
        ["text", "text_pair", "value"],
    )


def test_a_grade_is_a_label_unless_the_task_is_named(write_table, draft):
    path = write_table(
        ["userId", "text", "stars"], [(7 * n % 60, text, n % 5) for n, text in enumerate(TEXTS)]
    )
    assert draft(path)["task"] == "classify"
    assert draft(path, "regress")["data"]["columns"] == {"text": "text", "value": "stars"}


def test_a_price_is_predicted_from_the_text_and_the_other_columns(write_table, draft):
    rows = zip(TEXTS, VALUES, "ab" * 30, reversed(VALUES), strict=True)
    columns = draft(write_table(["text", "price", "shop", "weight"], rows))["data"]["columns"]
    assert columns == {"text": "text", "value": "price", "features": ["shop", "weight"]}


@pytest.mark.parametrize("fault", ["high", "NaN", "inf", "1e99", "3-4"])
def test_a_value_that_is_no_number_names_its_row(write_table, corpus_of, fault):
    path = write_table(
        ["text", "value"], zip(TEXTS, [*VALUES[:5], fault, *VALUES[6:]], strict=True)
    )
    with pytest.raises(
        zoo.InputError, match=f"row 7: 'value' holds '{fault}', which is not a number"
    ):
        corpus_of("regress", train=path)


def test_zero_is_a_value_and_an_empty_cell_is_none(write_table, corpus_of, caplog):
    path = write_table(["text", "value"], zip(TEXTS, [0, "", *VALUES[2:]], strict=True))
    corpus = corpus_of("regress", train=path, valid=path, test=path)
    assert corpus.values().tolist() == [0, *VALUES[2:]]
    assert "left out row 3, with no 'value'" in caplog.text


def test_the_training_table_says_what_a_later_ones_points_mean(write_table, corpus_of):
    german = [f"{value:,.2f}".translate(str.maketrans(",.", ".,")) for value in VALUES]
    train = write_table(["text", "value"], zip(TEXTS, german, strict=True), delimiter=";")
    test = write_table(["text", "value"], [("a", "1.200"), ("b", "2.500")], "test.tsv", "\t")
    corpus = corpus_of("regress", train=train, valid=train, test=test)
    assert corpus.values().tolist() == VALUES
    assert corpus.tests[0].references == ["1200.0", "2500.0"]


@pytest.mark.slow
def test_two_replicas_learn_values_in_the_datas_units(write_table, predict, tmp_path):
    prices = {"hut": 20_000, "flat": 150_000, "house": 400_000, "castle": 900_000}
    rows = [
        (f"{kind} in zone {n // 10} on road {n % 10}", price + n)
        for kind, price in prices.items()
        for n in range(60)
    ]
    recipe = {
        "task": "regress",
        "data": {"train": write_table(["text", "price"], rows), "columns": {"value": "price"}},
        "budget": {"steps": 80},
        "training": {"validations": 4, "precision": "float32", "learning_rate": 0.03},
        "models": {"gru": {"architecture": "rnn", "cell": "gru", "width": 16}},
    }
    out, strategy = (
        tmp_path / "out",
        tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice()),
    )
    rmse = {
        row.model: row.scores["rmse"]
        for row in training.compare(recipe, out, strategy=strategy).rows
    }
    assert max(rmse["gru"], rmse["tf-idf"]) < rmse["mean"] / 4

    summary = json.loads((out / "runs/gru/seed-1/summary.json").read_text())
    assert summary["validation"]["score"] == min(point["score"] for point in summary["curve"])

    new = write_table(
        ["text"], [["castle in zone 3 on road 1"], [""], ["flat in zone 2 on road 9"]], "new.csv"
    )
    values = [
        row["predicted_value"]
        for row in csv.DictReader(io.StringIO(predict(out / "savedmodels/gru", new)))
    ]
    assert values[1] == ""
    assert [float(values[0]), float(values[2])] == pytest.approx([900_000, 150_000], abs=100_000)
    again = savedmodels.evaluate(
        out / "savedmodels/gru", test=out / "runs/_data/test.jsonl", out=tmp_path / "again"
    )
    assert {row.model: row.scores["rmse"] for row in again.rows} == pytest.approx(rmse)


def test_a_value_in_another_currency_names_its_row(write_table, corpus_of):
    prices = [f"{'€' if row == 7 else '$'}{value}" for row, value in enumerate(VALUES)]
    with pytest.raises(zoo.InputError, match=r"row 9: 'value' holds '€.* in the unit of the other"):
        corpus_of("regress", train=write_table(["text", "value"], zip(TEXTS, prices, strict=True)))


def test_a_spreadsheets_total_is_no_example(write_table, corpus_of, caplog):
    path = write_table(
        ["text", "value"], [*zip(TEXTS, VALUES, strict=True), ("Total", sum(VALUES))]
    )
    assert corpus_of("regress", train=path, valid=path, test=path).values().tolist() == VALUES
    assert "row 62: 'value' is the sum of all rows above it" in caplog.text
