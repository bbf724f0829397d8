"""Numbers and categories that a model reads beside its text."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo_io.features import FeatureColumn, feature_inputs

TEXTS = ["The old dog sees the cat.", "A cat runs", "Two dogs, one cat?"]


def tickets(count, seed):
    """Return examples whose label depends on a price and a country, and not on the text."""
    chance = np.random.default_rng(seed)
    prices = chance.choice([-1, 1], count) * chance.uniform(3, 9, count) + 5000
    rows = zip(
        chance.choice(TEXTS, count), prices, chance.choice(list("ABCDE"), count), strict=True
    )
    return [
        (str(text), price, str(country), "abroad" if country == "E" else str(price > 5000))
        for text, price, country in rows
    ]


def columns_of(examples):
    """Return feature columns, one of them named as a keyword of Python's is."""
    _, prices, countries, _ = zip(*examples, strict=True)
    return zoo.data.learn_feature_columns({"Price (€)": prices, "class": countries})


@pytest.mark.slow
def test_features_are_learnt_at_bert_bases_rate_and_are_saved_and_served(tiny_checkpoint, tmp_path):
    keras.utils.set_random_seed(0)
    train, test = tickets(500, seed=0), tickets(50, seed=1)
    encoder = zoo.Encoder.from_pretrained(tiny_checkpoint("bert", "masked-lm")[0])
    model = zoo.Classifier(
        encoder, labels=["abroad", "True", "False"], feature_columns=columns_of(train)
    )
    model.compile(schedule={"learning_rate": 5e-5})
    model.fit(model.batches(train, tokens=160), epochs=4, verbose=0)
    inputs = [example[:-1] for example in test]
    assert model.classify(inputs) == [example[-1] for example in test]

    model.save(tmp_path / "model.keras")
    keras.saving.load_model(tmp_path / "model.keras").export(tmp_path / "export")
    described = json.loads((tmp_path / "export/zoo.json").read_text())
    stored = [FeatureColumn(**column) for column in described["feature_columns"]]
    odd = [*inputs[:2], (TEXTS[0], None, "never seen"), ("", 1e9, "")]
    texts, *cells = zip(*odd, strict=True)
    features = {name: tf.constant(cell) for name, cell in feature_inputs(stored, cells).items()}
    serve = tf.saved_model.load(tmp_path / "export").signatures["serving_default"]
    found = serve(text=tf.constant(texts), **features)["probabilities"]
    assert_allclose(found, model.probabilities(odd), atol=1e-5, equal_nan=False)


def test_an_example_has_a_named_field_for_each_column():
    examples = tickets(20, seed=0)
    words, encoder = zoo.text.learn_words(TEXTS), zoo.BertEncoder(width=8, layers=1)
    model = zoo.Classifier(encoder, words, "xy", pairs=True, feature_columns=columns_of(examples))
    assert [(field.name, field.kind) for field in model.fields] == [
        ("text", "text"),
        ("text_pair", "text"),
        ("price", "number"),
        ("class_", "category"),
        ("label", "category"),
    ]
    with pytest.raises(zoo.InputError, match=r"\(text, text_pair, price, class_, label\) tuples"):
        model.batches([("a", "b", "x")])
    with pytest.raises(zoo.InputError, match=r"'Price \(€\)' takes numbers .* not 'cheap'"):
        model.batches([("a", "b", "cheap", "A", "x")])


@pytest.mark.slow
def test_a_feature_is_learnt_before_the_texts_are_learnt_by_heart():
    keras.utils.set_random_seed(0)
    chance = np.random.default_rng(0)
    examples = [
        (" ".join(f"w{word}" for word in chance.integers(1500, size=12)), amount, int(amount > 1.2))
        for amount in chance.lognormal(0, 1, 900)
    ]
    train, valid = examples[:600], examples[600:]
    features = zoo.data.learn_feature_columns({"amount": [amount for _, amount, _ in train]})
    words = zoo.text.learn_words([text for text, *_ in train], 2000)
    model = zoo.Classifier(
        zoo.RNNEncoder(cell="gru", width=64), words, "01", feature_columns=features
    )
    model.compile()
    model.fit(model.batches(train), epochs=15, verbose=0)
    said = model.classify([example[:-1] for example in valid])
    assert np.mean(np.array(said, int) == [label for *_, label in valid]) > 0.93
