"""The task `multi-label`, from a user's table to an export."""

import csv
import io
import itertools
import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import savedmodels
import training
import zoo
from savedmodels.runtime.exported import Exported

TEXTS = [f"The parcel came on day {day} and all was there" for day in range(66)]
EMOTIONS = ["joy", "fear", "anger", "relief"]


def lists_of(names):
    """Return a list for each text: none, one or two of the names."""
    lists = [list(labels) for size in (1, 2, 0) for labels in itertools.combinations(names, size)]
    return list(itertools.islice(itertools.cycle(lists), len(TEXTS)))


def labels_read(corpus):
    by_text = {text: labels for text, labels in corpus.examples()}
    by_text |= {
        text: json.loads(line) for text, line in [*corpus.valid, *corpus.tests[0].examples()]
    }
    return [by_text[text] for text in TEXTS]


@pytest.mark.parametrize(
    "spell",
    [
        *(mark.join for mark in (";", "|", " ", ",", ", ", " / ", " & ", ";#", "\n")),
        str,
        json.dumps,
        lambda labels: "|".join(labels) or "N/A",
        lambda labels: "{" + ",".join([*labels[:1], *map(json.dumps, labels[1:])]) + "}",
        lambda labels: str(np.array(labels)),
    ],
)
@pytest.mark.parametrize("names", [EMOTIONS, ["0", "1", "20", "27"]])
def test_labels_are_drafted_and_read_however_they_are_listed(
    write_table, draft, corpus_of, names, spell
):
    lists = lists_of(names)
    recipe = draft(write_table(["text", "tags"], zip(TEXTS, map(spell, lists), strict=True)))
    assert recipe["task"] == "multi-label"
    assert labels_read(corpus_of("multi-label", **recipe["data"])) == list(map(sorted, lists))


@pytest.mark.parametrize("spell", ["|".join, "; ".join, json.dumps])
def test_a_comma_a_slash_or_a_space_may_be_part_of_a_label(write_table, corpus_of, spell):
    lists = lists_of(["Home, garden", "billing/refund", "card arrival", "C++"])
    path = write_table(["text", "labels"], zip(TEXTS, map(spell, lists), strict=True))
    assert labels_read(corpus_of("multi-label", train=path)) == list(map(sorted, lists))


def test_separators_and_letter_case_may_vary_from_row_to_row(write_table, corpus_of):
    lists = lists_of(EMOTIONS)
    cells = [(";", ", ", ",")[row % 3].join(labels) for row, labels in enumerate(lists)]
    path = write_table(["text", "labels"], zip(TEXTS, [cells[0].upper(), *cells[1:]], strict=True))
    test = write_table(["text", "labels"], [("a", "Joy/fear")], "test.csv")
    assert labels_read(corpus_of("multi-label", train=path)) == list(map(sorted, lists))
    assert corpus_of("multi-label", train=path, test=test).tests[0].references == [
        '["fear", "joy"]'
    ]


@pytest.mark.parametrize(
    "marks", [(0, 1), ("0.0", "1.0"), ("FALSE", "TRUE"), ("no", "Yes"), ("", "x")]
)
def test_a_column_for_each_label_gives_the_same_lists(write_table, draft, corpus_of, marks):
    lists = lists_of(EMOTIONS)
    rows = [
        (text, *(marks[name in labels] for name in EMOTIONS))
        for text, labels in zip(TEXTS, lists, strict=True)
    ]
    recipe = draft(write_table(["text", *EMOTIONS], rows))
    assert recipe["data"]["columns"] == {"text": "text", "labels": EMOTIONS}
    assert labels_read(corpus_of("multi-label", **recipe["data"])) == list(map(sorted, lists))


def test_a_mark_that_is_neither_yes_nor_no_names_its_row(write_table, corpus_of):
    rows = [(text, row % 2, -1 if row == 4 else row % 3 // 2) for row, text in enumerate(TEXTS)]
    with pytest.raises(zoo.InputError, match="row 6: 'fear' holds '-1'"):
        corpus_of(
            "multi-label",
            train=write_table(["text", "joy", "fear"], rows),
            columns={"labels": ["joy", "fear"]},
        )


@pytest.mark.parametrize(
    "name", ["several-labels-in-a-cell.csv", "label-lists.jsonl", "a-column-for-each-label.csv"]
)
def test_users_files_are_drafted_as_multi_label(hard_inputs, draft, name):
    assert draft(hard_inputs / name)["task"] == "multi-label"


@pytest.mark.slow
def test_two_replicas_learn_labels_and_the_export_holds_their_thresholds(
    write_table, predict, tmp_path
):
    chance, out = np.random.default_rng(0), tmp_path / "out"
    lists = [[name for name in EMOTIONS if chance.random() < 0.3] for _ in range(400)]
    rows = [
        (f"day {day} had {' and '.join(labels) or 'nothing'}", ";".join(labels))
        for day, labels in enumerate(lists)
    ]
    recipe = {
        "task": "multi-label",
        "data": {"train": write_table(["text", "labels"], rows)},
        "budget": {"steps": 100},
        "training": {"validations": 2, "precision": "float32", "warmup_steps": 10},
        "models": {"gru": {"architecture": "rnn", "cell": "gru", "width": 16}},
    }
    strategy = tf.distribute.MirroredStrategy(
        ["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice()
    )
    f1 = {
        row.model: row.scores["f1"] for row in training.compare(recipe, out, strategy=strategy).rows
    }
    assert min(f1["gru"], f1["tf-idf"]) > 90 and f1["majority"] == 0

    thresholds = keras.saving.load_model(out / "runs/gru/seed-1/model.keras").thresholds.numpy()
    assert not np.allclose(thresholds, 0.5)
    for found in Exported(out / "savedmodels/gru").call(
        "serving_default", [row[0] for row in rows]
    ):
        assert (found["chosen"] == (found["probabilities"] >= thresholds)).all()

    new = write_table(["text"], [["day 3 had joy and fear"], ["day 4 had nothing"]], "new.csv")
    written = list(csv.DictReader(io.StringIO(predict(out / "savedmodels/tf-idf", new))))
    assert [row["predicted_labels"] for row in written] == ['["fear", "joy"]', "[]"]
    assert float(written[0]["probability_joy"]) > float(written[1]["probability_joy"])
    again = savedmodels.evaluate(
        out / "savedmodels/gru", test=out / "runs/_data/test.jsonl", out=tmp_path / "again"
    )
    assert {row.model: row.scores["f1"] for row in again.rows} == f1


def test_tags_that_never_stand_alone_are_still_several_labels(write_table, draft):
    cells = [
        f"{EMOTIONS[row % 4]}, topic{row % 22}" + ", urgent" * (row % 3 == 0) for row in range(66)
    ]
    assert (
        draft(write_table(["text", "tags"], zip(TEXTS, cells, strict=True)))["task"]
        == "multi-label"
    )
