"""A stock Keras model around `zoo.TextEncoder`."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo

TEXTS = ["a b", "b", "a a b c", "", "b c c"]
RECORDED_TEXTS = ["The old dog sees the cat.", "A cat runs", "", "Two dogs, one cat? " * 150]


@pytest.fixture(scope="module")
def words():
    return zoo.text.learn_words(TEXTS, 9, min_examples=1)


def around(reader, shape=(), outputs=None):
    text = keras.Input(shape, dtype="string")
    vectors = reader(text)
    return keras.Model(text, keras.layers.Dense(outputs)(vectors) if outputs else vectors)


@pytest.mark.parametrize("variant", ["first-token", "side-by-side", "dense"])
def test_it_gives_the_vectors_of_sentence_transformers(variant, tiny_sentence_encoder, tmp_path):
    folder, recorded = tiny_sentence_encoder(variant)
    texts, wanted = RECORDED_TEXTS, recorded["default"]
    reader = zoo.TextEncoder.from_pretrained(folder)
    assert_allclose(reader(texts), wanted, atol=1e-4)
    assert_allclose(reader(texts[:1]), wanted[:1], atol=1e-4)
    around(reader, (1,)).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_allclose(loaded(tf.constant(texts)[:, None]), wanted, atol=1e-4)


def test_its_poolings_and_pairs_are_those_of_the_tasks(tiny_checkpoint):
    folder, _ = tiny_checkpoint("bert", "classifier")
    embedder = zoo.TextEmbedder(zoo.Encoder.from_pretrained(folder))
    assert_allclose(
        zoo.TextEncoder.from_pretrained(folder)(TEXTS), embedder.embed(TEXTS), atol=1e-5
    )
    first = zoo.TextEncoder.from_pretrained(folder, pooling="first")
    assert_allclose(first(TEXTS)[0], embedder.hidden_states(TEXTS[0])[-1, 0], atol=1e-5)

    pairs = list(zip(TEXTS, TEXTS[::-1], strict=True))
    wanted = zoo.Classifier(zoo.Encoder.from_pretrained(folder), pairs=True).read_out(pairs).vectors
    summary = zoo.TextEncoder.from_pretrained(folder, pooling="summary")
    assert_allclose(summary(pairs), wanted, atol=1e-5)
    assert_allclose(summary([tf.constant(TEXTS), tf.constant(TEXTS[::-1])]), wanted, atol=1e-5)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: zoo.RNNEncoder(width=8),
        lambda: zoo.HierarchicalEncoder(width=8),
        lambda: zoo.BertEncoder(width=8, layers=1, feed_forward=8),
    ],
    ids=["rnn", "hierarchical", "bert"],
)
def test_a_functional_model_trains_saves_loads_and_exports(make, words, tmp_path):
    keras.utils.set_random_seed(0)
    encoder = make()
    pooling = "mean" if isinstance(encoder, zoo.BertEncoder) else "summary"
    model = around(zoo.TextEncoder(encoder, words, pooling=pooling), outputs=1)
    model.compile(keras.optimizers.Adam(0.02), "mse")
    texts, lengths = tf.constant(TEXTS), np.array([len(text.split()) for text in TEXTS])
    losses = model.fit(texts, lengths, epochs=30, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 3

    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert int(loaded.optimizer.iterations.numpy()) == 30
    loaded.export(tmp_path / "export", verbose=False)
    exported = tf.saved_model.load(tmp_path / "export")
    assert_allclose(exported.serve(texts), model(texts), atol=1e-5)


@pytest.mark.slow
def test_a_stock_model_gets_the_same_weights_from_two_replicas(words):
    found, sizes = [], dict(layers=1, width=8, heads=2, feed_forward=8, dropout=0)
    devices = ["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice()
    for strategy in (tf.distribute.get_strategy(), tf.distribute.MirroredStrategy(*devices)):
        with strategy.scope():
            keras.utils.set_random_seed(0)
            model = around(zoo.TextEncoder(zoo.TransformerEncoder(**sizes), words), outputs=1)
            model.compile(keras.optimizers.SGD(0.05), "mse")
        model.fit(tf.constant(TEXTS[:4]), np.arange(4.0), epochs=5, verbose=0)
        found.append(np.concatenate([weight.ravel() for weight in model.get_weights()]))
    assert_allclose(*found, atol=1e-5)


def test_a_frozen_one_stays_frozen_in_a_file(words, tmp_path):
    reader = zoo.TextEncoder(zoo.RNNEncoder(width=4), words, trainable=False)
    around(reader, outputs=1).save(tmp_path / "model.keras")
    assert len(keras.saving.load_model(tmp_path / "model.keras").trainable_weights) == 2


def test_a_model_on_a_brought_embedder_can_be_loaded(tiny_checkpoint, tmp_path):
    encoder = zoo.Encoder.from_pretrained(tiny_checkpoint("bert", "pretraining")[0])
    ids = keras.Input((None,), dtype="int32")
    model = keras.Model(ids, encoder(encoder.brought.embedder(ids)))
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_allclose(loaded(np.array([[2, 5, 3]])), model(np.array([[2, 5, 3]])), atol=1e-6)


def test_misuse_is_refused(words):
    with pytest.raises(zoo.InputError, match="needs a tokenizer"):
        zoo.TextEncoder(zoo.RNNEncoder(width=4))
    with pytest.raises(zoo.InputError, match="needs a sentence encoder"):
        zoo.TextEncoder(zoo.RNNEncoder(width=4), words, pooling="sentence")
    with pytest.raises(zoo.InputError, match='dtype="string"'):
        zoo.TextEncoder(zoo.RNNEncoder(width=4), words)(keras.Input((3,)))
