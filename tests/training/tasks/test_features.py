"""Columns of numbers and categories beside the text."""

import csv
import io

import numpy as np
import pytest
import yaml

import savedmodels
import training
import zoo
from training.auto.drafting import draft_recipe
from training.data.loading import load_data
from training.recipe.loading import load_recipe
from zoo_io.tables.numbers import without_unit

TEXTS = [f"The parcel came on day {day} and all was there" for day in range(120)]
LABELS = ["late" if day * 37 % 101 > 50 else "fine" for day in range(120)]
AMOUNTS = [day * 37 % 101 * 12.5 for day in range(120)]
SHUFFLED = [day * 53 % 120 for day in range(120)]
NEVER_FEATURES = {
    "id": SHUFFLED,
    "userId": [number % 7 for number in SHUFFLED],
    "customerid": [number * 13 for number in SHUFFLED],
    "Ticket No.": [number * 13 for number in SHUFFLED],
    "position": range(1000, 1120),
    "ticket": [4000 + number for number in SHUFFLED],
    "account": [f"C-10{number % 9}" for number in SHUFFLED],
    "date": [f"2024-01-{number % 28 + 1:02}" for number in SHUFFLED],
    "opened": [1_700_000_000 + 9973 * number for number in SHUFFLED],
    "closed": [20240101 + number % 9 for number in SHUFFLED],
    "created_at": [number * 1.5 for number in SHUFFLED],
    "period": [f"Q{number % 4 + 1} of 2024" for number in SHUFFLED],
    "year": [2020 + number % 4 for number in SHUFFLED],
    "label_code": [int(label == "late") for label in LABELS],
    "customer": [100_003 + 7001 * number for number in SHUFFLED],
    "due": [45292 + number % 50 for number in SHUFFLED],
    "owner": [f"{'abc'[number % 3]}@example.org" for number in SHUFFLED],
    "fee": [f"{'$€£'[number % 3]}{number}.50" for number in SHUFFLED],
    "constant": ["x"] * 120,
}


def test_numbers_and_categories_are_drafted_and_every_other_column_is_named(
    write_table, draft, caplog
):
    channels = ["web", "phone", "mail"] * 40
    rows = zip(TEXTS, *NEVER_FEATURES.values(), AMOUNTS, channels, LABELS, strict=True)
    recipe = draft(write_table(["text", *NEVER_FEATURES, "amount", "channel", "label"], rows))
    assert recipe["data"]["columns"] == {
        "text": "text",
        "label": "label",
        "features": ["amount", "channel"],
    }
    assert f"does not read the columns {', '.join(map(repr, NEVER_FEATURES))}." in caplog.text
    assert any(model.get("text_only") for model in candidates_of(recipe).values())


def candidates_of(recipe):
    loaded = load_recipe(recipe)
    return yaml.safe_load("\n".join(loaded.task.drafting.model_lines(load_data(loaded.shared))))


def test_without_features_no_model_is_drafted_twice(write_table, draft):
    recipe = draft(write_table(["text", "label"], zip(TEXTS, LABELS, strict=True)))
    assert list(candidates_of(recipe)) == ["gru", "transformer"]


@pytest.mark.parametrize(
    ("spell", "delimiter"),
    [
        ("{:,.2f}".format, ","),
        ("${:,.2f}".format, ","),
        ("EUR {}".format, ","),
        ("{} kg".format, ","),
        ("{}%".format, "\t"),
        (lambda amount: f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")), ";"),
    ],
)
def test_numbers_are_read_however_they_are_written(write_table, corpus_of, spell, delimiter):
    rows = zip(TEXTS, map(spell, AMOUNTS), LABELS, strict=True)
    path = write_table(["text", "amount", "label"], rows, delimiter=delimiter)
    corpus = corpus_of(
        "classify", train=path, valid=path, test=path, columns={"features": "amount"}
    )
    assert [float(amount) for _, amount, _ in corpus.train] == AMOUNTS


def test_a_cell_without_a_number_is_missing_and_its_row_is_named(write_table, corpus_of, caplog):
    path = write_table(
        ["text", "amount", "label"], zip(TEXTS, ["n/a", "", *AMOUNTS[2:]], LABELS, strict=True)
    )
    corpus = corpus_of(
        "classify", train=path, valid=path, test=path, columns={"features": "amount"}
    )
    assert [amount for _, amount, _ in corpus.valid[:3]] == ["", "", "925.0"]
    assert "row 2: 'amount' has no number" in caplog.text


def test_no_text_is_in_two_parts_whatever_its_features_are(write_table, corpus_of):
    rows = [
        (text, copy, label) for text, label in zip(TEXTS, LABELS, strict=True) for copy in "abc"
    ]
    corpus = corpus_of(
        "classify", train=write_table(["text", "shop", "label"], rows), columns={"features": "shop"}
    )
    trained = {text for text, *_ in corpus.train}
    assert len(trained) == 96 and trained.isdisjoint(corpus.tests[0].sources)


@pytest.mark.parametrize(
    ("task", "features", "cause"),
    [
        ("classify", ["LABEL"], "also a text or the answer"),
        ("language-model", ["amount"], "is for the task classify"),
    ],
)
def test_features_that_cannot_be_read_are_refused(write_table, corpus_of, task, features, cause):
    path = write_table(["text", "amount", "label"], zip(TEXTS, AMOUNTS, LABELS, strict=True))
    with pytest.raises(zoo.InputError, match=cause):
        corpus_of(task, train=path, columns={"features": features})


@pytest.mark.slow
def test_a_feature_that_gives_the_label_away_is_learnt_and_named(write_table, predict, tmp_path):
    chance, out = np.random.default_rng(0), tmp_path / "out"
    amounts = chance.choice([-1, 1], 400) * chance.uniform(100, 900, 400) + 1000
    rows = [
        (f"parcel {chance.integers(10**6)}", f"{amount:.2f}", "high" if amount > 1000 else "low")
        for amount in amounts
    ]
    gru = {"architecture": "rnn", "cell": "gru", "width": 16}
    recipe = {
        "task": "classify",
        "data": {
            "train": write_table(["text", "Price (€)", "label"], rows),
            "columns": {"features": ["Price (€)"]},
        },
        "budget": {"steps": 60},
        "metric": "accuracy",
        "training": {"validations": 2, "precision": "float32"},
        "models": {"gru": gru, "plain": gru | {"text_only": True}},
    }
    results = training.compare(recipe, out)
    scores = {row.model: row.scores["accuracy"] for row in results.rows}
    assert min(scores["gru"], scores["tf-idf"]) > 95
    assert max(scores["plain"], scores["tf-idf-text-only"]) < 75
    assert (
        "read the column 'Price (€)', which must be known at prediction time"
        in results.advice["test"]
    )

    new = write_table(["text", "cost"], [("parcel 1", "1,700.50"), ("parcel 2", "120")], "new.csv")
    for name in ("gru", "tf-idf"):
        written = predict(out / "savedmodels" / name, new, features="cost")
        assert [row["predicted_label"] for row in csv.DictReader(io.StringIO(written))] == [
            "high",
            "low",
        ]
    assert "predicted_label" in predict(out / "savedmodels/plain", new)
    with pytest.raises(zoo.InputError, match=r"no column.*Price"):
        predict(out / "savedmodels/gru", new)

    again = savedmodels.evaluate(
        out / "savedmodels/gru", test=out / "runs/_data/test.jsonl", out=tmp_path / "again"
    )
    assert {row.model: row.scores["accuracy"] for row in again.rows}.items() <= scores.items()
    texts_alone = write_table(
        ["text", "label"], [(text, label) for text, _, label in rows], "b.csv"
    )
    alone = savedmodels.evaluate(
        out / "savedmodels/plain", test=texts_alone, out=tmp_path / "alone"
    )
    assert [row.model for row in alone.rows] == ["plain", "majority", "tf-idf-text-only"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$5", "€7", "$1,200.50", "3"], ["5", "", "1,200.50", "3"]),
        (["1 day", "3 days", "2 weeks", "0"], ["1", "3", "", "0"]),
        (["50%", "7.5 %", "0.5"], ["50", "7.5", ""]),
        (["500", "12k", "1e3", "n/a"], ["500", "", "1e3", "n/a"]),
    ],
)
def test_only_numbers_in_the_usual_unit_are_read(cells, numbers):
    assert without_unit(cells) == numbers


@pytest.mark.parametrize(
    ("answers", "task", "columns"),
    [
        ([], "classify", {"label": "priority", "features": ["minutes", "channel"]}),
        (["Channel"], "classify", {"label": "channel", "features": ["priority", "minutes"]}),
        (["minutes"], "regress", {"value": "minutes", "features": ["priority", "channel"]}),
        (
            ["priority", "channel"],
            "multi-label",
            {"labels": ["priority", "channel"], "features": ["minutes"]},
        ),
    ],
)
def test_the_answer_is_guessed_by_its_name_unless_it_is_named(write_table, answers, task, columns):
    rows = zip(TEXTS, LABELS, AMOUNTS, ["web", "phone", "mail"] * 40, strict=True)
    path = write_table(["text", "priority", "minutes", "channel"], rows)
    recipe = yaml.safe_load(draft_recipe([path], path.parent, None, None, None, answers=answers))
    assert (recipe["task"], recipe["data"]["columns"]) == (task, {"text": "text", **columns})
