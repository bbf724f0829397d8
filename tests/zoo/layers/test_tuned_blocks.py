"""Fine-tuning does less work than plain training, and takes the same steps."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import zoo
from zoo.layers import computed_once
from zoo.layers.computed_once import ComputedOnce
from zoo.layers.tuned_blocks import Tuning
from zoo.optimizers.named import adamw

SIZES = dict(layers=2, width=8, heads=2, feed_forward=8, dropout=0.0, attention_dropout=0.0)
TEXTS = ["a b c d e", "b", "c a", "d d e", "f", "a f b"]
LABELS = ["x", "y", "x", "y", "y", "x"]


def with_noise(layer):
    noise = np.random.default_rng(0)
    layer.set_weights([noise.normal(0, 0.4, one.shape) for one in layer.get_weights()])
    return layer


def classifier(**options):
    tokenizer = zoo.text.learn_words(TEXTS * 2, 20)
    encoder = zoo.TransformerEncoder(**SIZES, activation="gelu")
    model = zoo.Classifier(encoder, tokenizer, labels=["x", "y"], **options)
    model.dropout.rate = 0.0
    return with_noise(model)


@pytest.mark.parametrize(
    "options",
    [
        dict(activation="gelu", norm="post"),
        dict(positions="rotary", gated=True, sliding_window=1),
        dict(positions="relative", biases=False),
    ],
)
def test_states_and_gradients_are_those_of_the_plain_blocks(options):
    encoder = zoo.TransformerEncoder(**SIZES, **options)
    encoder(tf.zeros([1, 2, 8]))
    with_noise(encoder).tuning = Tuning()

    def traced(training):
        @tf.function(
            input_signature=[tf.TensorSpec([None, None, 8]), tf.TensorSpec([None, None], tf.bool)]
        )
        def run(vectors, mask):
            with tf.GradientTape() as tape:
                tape.watch(vectors)
                states = tf.sin(encoder.encode(vectors, mask, training).states[mask])
            gradients = tape.gradient(states, [vectors, *encoder.trainable_weights])
            return [states, *map(tf.convert_to_tensor, gradients)]

        return run

    tuned, plain = traced(True), traced(False)

    @given(st.integers(0, 999), st.integers(0, 5), st.integers(1, 8))
    def check(seed, rows, time):
        random = np.random.default_rng(seed)
        batch = np.float32(random.normal(size=(rows, time, 8))), random.random((rows, time)) < 0.7
        for found, expected in zip(tuned(*batch), plain(*batch), strict=True):
            assert_allclose(found, expected, atol=2e-4, rtol=1e-3)

    check()


@pytest.mark.parametrize("room, computed", [(10**6, [3, 1, 0]), (8, [3, 2, 2])])
def test_a_text_is_computed_once_if_there_is_room_whatever_its_batch(room, computed, monkeypatch):
    monkeypatch.setattr(computed_once, "MOST_BYTES", room)
    memory, counts = ComputedOnce(), []

    def read(*texts):
        ids = tf.ragged.constant(texts, tf.float32).to_tensor()

        def compute(rows):
            counts.append(len(rows))
            return tf.cumsum(tf.gather(ids, rows), 1)[..., None]

        found = memory(compute, ids[..., None], ids > 0)[..., 0]
        assert_allclose(found[ids > 0], tf.cumsum(ids, 1)[ids > 0])

    with memory.remembering():
        read([1, 2], [2, 1], [1, 2, 3])
        read([1, 2, 3, 4], [2, 1], [1, 2])
        read([1, 2, 3], [2, 1], [1, 2])
    read([1, 2])
    assert counts == [*computed, 1]


@pytest.mark.parametrize(
    "options", [dict(features="fine-tune", freeze_layers=1), dict(features="mix")]
)
def test_frozen_layers_read_each_text_once_in_a_fit_and_anew_in_the_next(options, monkeypatch):
    new_rows, counts = ComputedOnce._new_rows, []

    def counted(*arguments):
        counts.append(len(rows := new_rows(*arguments)))
        return rows

    monkeypatch.setattr(ComputedOnce, "_new_rows", counted)
    model = classifier(**options)
    model.compile(keras.optimizers.SGD(0.0))
    for _ in range(2):
        losses = model.fit(TEXTS, LABELS, batch_size=4, epochs=2, verbose=0).history["loss"]
        expected = model.evaluate(TEXTS, LABELS, verbose=0, return_dict=True)["loss"]
        assert_allclose(losses, [expected] * 2, rtol=1e-5)
        frozen = model.encoder.blocks[0].contract.kernel
        frozen.assign(-frozen)
    assert counts == [4, 2, 0, 0] * 2


def test_adam_on_a_tables_rows_takes_the_steps_of_keras_own():
    stock = keras.optimizers.Adam(0.01, beta_2=0.98, epsilon=1e-6, global_clipnorm=1.0)
    ours, models = adamw(), [classifier(features="fine-tune") for _ in range(2)]
    ours.learning_rate = 0.01
    for model, optimizer in zip(models, (ours, stock), strict=True):
        model.head.trainable = False  # It would learn faster in ours.
        model.compile(optimizer)
        model.fit(TEXTS, LABELS, batch_size=1, epochs=2, shuffle=False, verbose=0)
    assert ours.takes_rows_of(models[0].embedder.table)
    assert np.abs(models[0].embedder.table - classifier().embedder.table).max() > 0.03
    assert_allclose(*(model.embedder.table.numpy() for model in models), atol=1e-5)


def test_more_frozen_layers_than_there_are_is_refused():
    with pytest.raises(zoo.InputError, match="only 2 layers"):
        classifier(features="fine-tune", freeze_layers=3)
