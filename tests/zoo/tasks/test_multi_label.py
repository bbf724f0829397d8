import itertools
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import zoo

SMALL = dict(layers=1, width=16, heads=2, feed_forward=32, dropout=0, attention_dropout=0)
TEXTS = [" ".join(words) for n in (1, 2, 3) for words in itertools.product("abc", repeat=n)]
EXAMPLES = [(text, [label for label in "ba" if label in text]) for text in TEXTS]


@pytest.fixture(scope="module")
def words():
    return zoo.text.learn_words(TEXTS, size=7)


@pytest.mark.slow
def test_it_learns_and_its_thresholds_are_saved_and_exported(words, tmp_path):
    keras.utils.set_random_seed(0)
    encoder = zoo.RNNEncoder(width=16, embedding_width=8, dropout=0)
    model = zoo.MultiLabelClassifier(encoder, words, ["b", "a", "never"])
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(EXAMPLES).cache().repeat(100), verbose=0)
    model.set_thresholds(0)
    assert model.classify(["c"]) == [["b", "a", "never"]]
    thresholds = model.choose_thresholds(EXAMPLES)
    assert model.classify(TEXTS) == [labels for _, labels in EXAMPLES]

    model.set_thresholds([*thresholds[:2], 0])
    model.save(tmp_path / "model.keras")
    keras.saving.load_model(tmp_path / "model.keras").export(tmp_path / "export")
    serve = tf.saved_model.load(tmp_path / "export").signatures["serving_default"]
    found = serve(text=tf.constant(["a c", "c"]))
    assert_array_equal(found["chosen"], [[False, True, True], [False, False, True]])
    assert_allclose(found["probabilities"], model.probabilities(["a c", "c"]), atol=1e-5)
    described = json.loads((tmp_path / "export/zoo.json").read_text())
    assert described["labels"] == ["b", "a", "never"]
    assert described["thresholds"] == [*thresholds[:2].tolist(), 0]


def test_a_new_head_starts_at_the_labels_frequencies_where_the_weighted_loss_is_least(words):
    model = zoo.MultiLabelClassifier(zoo.BertEncoder(**SMALL), words, "xy")
    model.head.kernel.assign(0 * model.head.kernel)
    model.compile()
    (batch,) = model.batches([("a", ["x"])] * 30 + [("a", ["x", "y"])] * 50 + [("a", [])] * 420)
    model.batches([("a", ["y"])])  # Those for validation change nothing.
    assert_allclose(expit(model.head.bias.numpy()), [0.16, 0.1], atol=0.002)
    with tf.GradientTape() as tape:
        loss = model.batch_loss(batch, True).mean
    assert_allclose(tape.gradient(loss, model.head.bias), 0, atol=0.01)
    entropy = -sum(p * np.log(p) for p in (0.16, 0.84, 0.1, 0.9))
    assert float(model.batch_loss(batch, False).mean) == pytest.approx(entropy, abs=1e-3)
    assert loss > 1.5 * entropy


def test_faulty_labels_and_thresholds_are_refused(words):
    model = zoo.MultiLabelClassifier(zoo.BertEncoder(**SMALL), words, ["joy", "fear"])
    with pytest.raises(zoo.InputError, match=r"example 2: its labels are 'joy'\. Give a list"):
        model.batches([("a", []), ("b", "joy")])
    with pytest.raises(zoo.InputError, match="Did you mean 'fear'"):
        model.batches([("a", ["feer"])])
    for thresholds in ([0.5], [0.5, 2], float("nan")):
        with pytest.raises(zoo.InputError, match="one for each of the 2 labels"):
            model.set_thresholds(thresholds)


@pytest.mark.slow
def test_two_replicas_give_the_weights_and_thresholds_of_one(words):
    devices = tf.config.list_logical_devices("CPU")
    mirrored = tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
    columns = zoo.data.learn_feature_columns({"length": list(map(len, TEXTS))})
    examples, trained = [(text, len(text), labels) for text, labels in EXAMPLES[::5]], []
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            keras.utils.set_random_seed(0)
            model = zoo.MultiLabelClassifier(zoo.BertEncoder(**SMALL), words, "ab", columns)
            model.dropout.rate = 0.0
            model.compile(keras.optimizers.SGD(0.01))
        model.fit(model.batches(examples, tokens=9), verbose=0)
        model.choose_thresholds(examples)
        trained.append(model.get_weights())
    for alone, mirror in zip(*trained, strict=True):
        assert_allclose(mirror, alone, atol=1e-4)
