import itertools
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.precision import computing_in
from zoo.registry import ENCODERS

SMALL = dict(layers=1, width=16, heads=2, feed_forward=32, dropout=0, attention_dropout=0)
TEXTS = [" ".join(words) for n in (1, 2, 3) for words in itertools.product("abc", repeat=n)]
PRICES = [200_000 + 50_000 * ("a" in text) - 30_000 * ("b" in text) for text in TEXTS]


@pytest.fixture(scope="module")
def words():
    return zoo.text.learn_words(TEXTS, size=7)


@pytest.fixture(scope="module")
def pricer(words):
    keras.utils.set_random_seed(0)
    model = zoo.Regressor(zoo.BertEncoder(**SMALL), words)
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(zip(TEXTS, PRICES, strict=True)).cache().repeat(200), verbose=0)
    return model


@pytest.mark.slow
def test_it_learns_large_values_and_exports_them_in_their_units(pricer, tmp_path):
    assert_allclose(pricer.values(TEXTS), PRICES, atol=6000)
    assert pricer.values([]).shape == (0,)
    pricer.export(tmp_path)
    served = tf.saved_model.load(tmp_path).signatures["serving_default"](text=tf.constant(TEXTS))
    assert served.keys() == {"value"}
    assert_allclose(served["value"], pricer.values(TEXTS), rtol=1e-5)
    described = json.loads((tmp_path / "zoo.json").read_text())
    assert (described["task"], described["mean"]) == ("regress", pytest.approx(np.mean(PRICES)))


@pytest.mark.slow
def test_a_stored_head_keeps_its_values_unless_the_data_has_other_units(pricer, tmp_path, caplog):
    pricer.save(tmp_path / "model.keras")
    expected = pricer.values(TEXTS)

    def values(**scale):
        model = zoo.Regressor(zoo.Encoder.from_pretrained(tmp_path / "model.keras"), **scale)
        model.batches([("a", 1), ("b", 2)])
        return model.values(TEXTS)

    assert_allclose(values(), expected, rtol=1e-4)
    assert_allclose(values(mean=250_000, deviation=40_000), expected, rtol=1e-4)
    assert "other units" not in caplog.text
    stars = values(mean=3, deviation=1)
    assert np.corrcoef(stars, expected)[0, 1] > 0.999 and abs(stars - 3).max() < 3
    assert "other units" in caplog.text


@pytest.mark.parametrize("value", ["dear", None, float("nan"), float("inf")])
def test_a_value_that_is_no_number_names_its_example(words, value):
    model = zoo.Regressor(zoo.BertEncoder(**SMALL), words)
    with pytest.raises(zoo.InputError, match=r"example 2: its value is .*, not a number"):
        model.batches([("a", "1.5"), ("b", value)])


@pytest.mark.slow
def test_a_new_head_follows_the_cosine_of_a_pairs_vectors(tiny_checkpoint, tmp_path):
    folder, _ = tiny_checkpoint("roberta", "masked-lm")
    pairs = [("The old dog sees the cat.", "A cat"), ("A cat runs", "A cat runs"), ("No.", "")]
    embedder = zoo.TextEmbedder(zoo.Encoder.from_pretrained(folder))
    first, second = map(embedder.embed, zip(*pairs, strict=True))
    cosines = (first * second).sum(1) / np.linalg.norm([first, second], axis=2).prod(0)
    model = zoo.Regressor(zoo.Encoder.from_pretrained(folder), pairs=True)
    model.export(tmp_path, xla=True)
    text, text_pair = map(tf.constant, zip(*pairs, strict=True))
    serve = tf.saved_model.load(tmp_path).signatures["serving_default"]
    assert_allclose(serve(text=text, text_pair=text_pair)["value"], 3 * cosines - 1.5, atol=1e-4)
    assert serve(text=text[:0], text_pair=text[:0])["value"].shape == [0]


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(ENCODERS))
def test_every_encoder_learns_from_long_pairs_and_features_in_bfloat16(name, words):
    keras.utils.set_random_seed(0)
    sizes = {key: SMALL[key] for key in SMALL.keys() & ENCODERS[name].Options.names() - {"layers"}}
    columns = zoo.data.learn_feature_columns({"size": [1, 2, 3]})
    with computing_in("bfloat16"):
        model = zoo.Regressor(ENCODERS[name](**sizes), words, True, columns, 0, 5, window=8)
    model.compile(keras.optimizers.Adam(0.001))
    (batch,) = model.batches([("a b c " * 4, "b", 1, 10.0), ("c", "a c", None, 30.0)])
    before = model.batch_loss(batch, False).total
    model.train_step(batch)
    assert model.batch_loss(batch, False).total < before


@pytest.mark.slow
def test_two_replicas_give_the_weights_of_one(words):
    devices = tf.config.list_logical_devices("CPU")
    mirrored = tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
    columns = zoo.data.learn_feature_columns({"first": [text[0] for text in TEXTS]})
    examples = list(zip(TEXTS, TEXTS[::-1], (text[0] for text in TEXTS), PRICES, strict=True))[::5]
    trained = []
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            keras.utils.set_random_seed(0)
            model = zoo.Regressor(zoo.BertEncoder(**SMALL), words, True, columns)
            model.dropout.rate = 0.0
            model.compile(keras.optimizers.SGD(0.01))
        # In some batches one replica gets nothing.
        model.fit(model.batches(examples, tokens=16), verbose=0)
        trained.append(model.get_weights())
    for alone, mirror in zip(*trained, strict=True):
        assert_allclose(mirror, alone, atol=1e-4)
    assert model.feature_head.offset.kernel.numpy().any()
