"""`zoo evaluate` on models that the zoo did not export."""

import json

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import savedmodels
import zoo

TEXTS = ["a", "bb", "ccc", "dddd", "e", "fffff"]
TABLE = pd.DataFrame({"text": TEXTS, "label": ["short", "short", "long", "long", "long", "long"]})


def length(text):
    return tf.cast(tf.strings.length(tf.reshape(text, [-1])), tf.float32)


@pytest.fixture
def evaluate(tmp_path):
    """Save a function of strings as a SavedModel, and return its row and its answers."""

    def run(function, test=TABLE, shape=(None,), names=("sentence",), dtype=tf.string, **options):
        specs = [tf.TensorSpec(shape, dtype, name) for name in names]
        signature = tf.function(function, autograph=False).get_concrete_function(*specs)
        tf.saved_model.save(tf.Module(), str(tmp_path / "mine"), signature)
        options = {"task": "classify", **options}
        results = savedmodels.evaluate(
            tmp_path / "mine", test=test, out=tmp_path / "out", **options
        )
        assert (tmp_path / "out/report.html").exists() and not (
            tmp_path / "mine/MODEL_CARD.md"
        ).exists()
        return results.rows[0]

    return run


@pytest.mark.parametrize(
    "function, options",
    [
        (lambda text: {"label": tf.where(length(text) > 2, "LONG", "short")}, {}),
        (
            lambda text: {"out": tf.stack([length(text), 5 - length(text)], 1)},
            {"labels": ["long", "short"]},
        ),
        (
            lambda text: {"out": tf.sigmoid(length(text) - 2.5)[:, None]},
            {"labels": ["short", "long"]},
        ),
        (
            lambda text: {"out": length(text) - 2.5},
            {"labels": ["short", "long"], "shape": (None, 1)},
        ),
        (
            lambda text: {"out": length(text) - 2.5},
            {"test": TABLE.assign(label=[0, 0, 1, 1, 1, 1])},
        ),
    ],
    ids=["names", "logits", "one probability", "one logit", "numbered labels"],
)
def test_a_classifier_is_scored_whatever_form_its_outputs_have(function, options, evaluate):
    assert evaluate(function, **options).scores["accuracy"] == pytest.approx(100 * 5 / 6)


def test_values_of_pairs(evaluate):
    test = pd.DataFrame({"text": TEXTS, "text_pair": "xy", "value": [0, 1, 2, 3, 0, 4]})
    function = lambda text, pair: {"out": (length(text) - length(pair))[:, None]}  # noqa: E731
    row = evaluate(function, test, names=("text", "text_pair"), task="regress")
    assert row.scores["mae"] == pytest.approx(1)


def test_several_labels(evaluate):
    test = pd.DataFrame({"text": TEXTS, "labels": [[], ["two"], *[["two", "three"]] * 4]})
    function = lambda text: {"out": length(text)[:, None] - [2.5, 1.5]}  # noqa: E731
    row = evaluate(function, test, task="multi-label", labels=["three", "two"])
    assert row.scores["exact_match"] == pytest.approx(100 * 5 / 6)


def test_translations(evaluate):
    test = pd.DataFrame({"source": ["a b c d e"] * 2, "target": ["A B C D E"] * 2})
    row = evaluate(lambda text: {"out": tf.strings.upper(text)}, test, task="translate")
    assert row.scores["bleu"] == pytest.approx(100)


def test_tags(evaluate, tmp_path):
    (tmp_path / "test.conll").write_text("a A\nb B\n\nb B\nc A\n")
    row = evaluate(
        lambda text: {"tags": tf.strings.upper(text)}, tmp_path / "test.conll", task="tag"
    )
    assert row.scores["accuracy"] == 75


def two_scores(text):
    return {"out": tf.stack([length(text)] * 2, 1)}


@pytest.mark.parametrize(
    "function, options, remedy",
    [
        (two_scores, {}, "--labels negative,positive"),
        (two_scores, {"test": TABLE.assign(label=[1, 1, 2, 2, 2, 2])}, "--labels"),
        (two_scores, {"labels": ["short", "long", "other"]}, "2 scores, and 3 labels"),
        (two_scores, {"labels": ["yes", "no"]}, "knows only"),
        (two_scores, {"task": None}, "--task"),
        (two_scores, {"task": "regress", "test": TABLE.assign(value=range(6))}, "one number"),
        (lambda ids: {"out": ids}, {"dtype": tf.int32}, "zoo.TextEncoder"),
        (lambda a, b: two_scores(a), {"names": "ab"}, "text and text_pair"),
    ],
)
def test_what_is_unclear_is_refused(function, options, remedy, evaluate):
    with pytest.raises(zoo.InputError, match=remedy):
        evaluate(function, **options)


@pytest.mark.slow
def test_a_model_on_a_text_encoder_stands_beside_the_zoos_own(run_zoo, tmp_path):
    words, labels = zoo.text.learn_words(TEXTS, 20, min_examples=1), ["short", "long"]
    own = zoo.Classifier(zoo.RNNEncoder(width=4), words, labels)
    own.export(tmp_path / "own")
    text = keras.Input((), dtype="string")
    vectors = zoo.TextEncoder(zoo.RNNEncoder(width=4), words)(text)
    model = keras.Model(text, keras.layers.Dense(2, "softmax")(vectors))
    model.save(tmp_path / "saved.keras")
    model.export(tmp_path / "exported", verbose=False)
    TABLE.to_csv(tmp_path / "test.csv", index=False)

    arguments = (
        "saved.keras exported own --test test.csv --labels short,long --baseline own --out o"
    )
    status, _, errors = run_zoo("evaluate", *arguments.split(), cwd=tmp_path)
    assert status == 0, errors
    rows = {
        row["model"]: row for row in json.loads((tmp_path / "o/results.json").read_text())["rows"]
    }
    right = np.array(labels)[np.argmax(model(tf.constant(TEXTS)), 1)] == TABLE.label
    for name in ("saved.keras", "exported"):
        assert rows[name]["scores"]["accuracy"] == pytest.approx(100 * right.mean())
        assert rows[name]["parameters"] == model.count_params()
    assert (rows["saved.keras"]["keras"], rows["saved.keras"]["savedmodel"]) == (
        "../saved.keras",
        None,
    )
    assert rows["own"]["status"] == "ok"
