"""Layers against their equations in NumPy, and against Keras's own."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.layers.block import BlockOptions, TransformerBlock
from zoo.layers.dropout import Dropout
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.positions import SinusoidalPositions

MASK = np.array([[True] * 5, [True] * 3 + [False] * 2])


def normal(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype("float32")


def softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)


def affine(layer, x):
    return x @ layer.kernel.numpy() + (layer.bias.numpy() if layer.use_bias else 0)


def standard(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def shake(layer):
    """Weights that start at zero would make any check pass."""
    layer.set_weights([weight + normal(*weight.shape) / 10 for weight in layer.get_weights()])


@pytest.mark.parametrize(
    ("cell", "stock"),
    [("elman", keras.layers.SimpleRNN), ("gru", keras.layers.GRU), ("lstm", keras.layers.LSTM)],
)
def test_the_bidirectional_encoder_is_that_of_keras(cell, stock):
    x, mask = tf.constant(normal(2, 5, 6)), tf.constant(MASK)
    encoder = zoo.RNNEncoder(cell=cell, width=8)
    encoded = encoder.encode(x, mask)
    reference = keras.layers.Bidirectional(stock(4, return_sequences=True))
    reference(x)
    weights = []
    for one in (*encoder.forward_cells, *encoder.backward_cells):
        bias = {"elman": np.zeros(4), "gru": np.zeros([2, 12]), "lstm": np.repeat([0, 1, 0, 0], 4)}
        weights += [one.project.kernel.numpy(), one.recurrent.numpy(), bias[cell]]
    reference.set_weights(weights)
    expected = reference(x, mask=mask).numpy()
    assert_allclose(encoded.states.numpy()[MASK], standard(expected)[MASK], atol=1e-4)
    final = np.concatenate([expected[[0, 1], [4, 2], :4], expected[:, 0, 4:]], axis=-1)
    assert_allclose(encoded.summary, standard(final), atol=1e-4)


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_the_block_follows_the_paper(norm):
    block, x = TransformerBlock(BlockOptions(width=8, heads=2, norm=norm)), normal(1, 5, 8)
    block(tf.constant(x), tf.constant(True))
    shake(block.self_attention)
    shake(block.contract)
    found = block(tf.constant(x), tf.constant(True)).vectors

    def attend(x):
        layer = block.self_attention
        q, k, v = (np.split(affine(one, x), 2, -1) for one in (layer.query, layer.key, layer.value))
        heads = [softmax(q[h] @ k[h].T / np.sqrt(4)) @ v[h] for h in range(2)]
        return affine(layer.combine, np.concatenate(heads, -1))

    x = x[0]
    for f in (attend, lambda x: affine(block.contract, np.maximum(affine(block.expand, x), 0))):
        x = x + f(standard(x)) if norm == "pre" else standard(x + f(x))
    assert_allclose(found[0], x, atol=1e-4)


def test_sinusoids_follow_the_paper():
    found = SinusoidalPositions()(tf.zeros([1, 2, 6]), tf.constant([3, 300]))[0]
    angles = np.array([[3], [300]]) / 10000 ** (np.array([0, 2, 4]) / 6)
    assert_allclose(found[:, 0::2], np.sin(angles), atol=1e-4)
    assert_allclose(found[:, 1::2], np.cos(angles), atol=1e-4)


@pytest.mark.parametrize("encoder", [zoo.RNNEncoder, zoo.TransformerEncoder])
def test_padding_in_front_is_harmless(encoder):
    layer, x = encoder(width=8), normal(1, 5, 8)
    layer(tf.constant(x))
    shake(layer)
    padded = layer(tf.constant(x), mask=tf.constant([[False, False, True, True, True]]))
    assert_allclose(padded[:, 2:], layer(tf.constant(x[:, 2:])), atol=1e-5)


@pytest.mark.parametrize("decoder", [zoo.RNNDecoder, zoo.TransformerDecoder])
@pytest.mark.parametrize("names", [(), ("text", "image")])
def test_a_decoder_takes_no_memory_or_several(decoder, names):
    layer = decoder(width=8)
    x = tf.constant(normal(2, 3, layer.embedding_width))
    states = {name: tf.constant(normal(2, 5, 4 + n)) for n, name in enumerate(names)}
    memories = {name: zoo.Encoded(s, tf.constant(MASK), s[:, 0]) for name, s in states.items()}
    layer(x, memories)
    shake(layer)
    decoded = layer(x, memories)
    assert set(decoded.cross_weights) == set(names)
    fixed, state = layer.start(memories, 2, 1)
    for position in range(3):
        hidden, state = layer.step(x[:, position, None], tf.constant(position), fixed, state)
        assert_allclose(hidden[:, 0], decoded.hidden[:, position], atol=1e-4)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_lean_loss_has_the_value_and_gradients_of_the_plain_one(smoothing):
    embedder, hidden, ids = TokenEmbedder(11, 4), tf.Variable(normal(3, 4) * 5), [0, 7, 7]
    with tf.GradientTape(persistent=True) as tape:
        lean = embedder.score(hidden * 1, tf.constant(ids), smoothing).losses * [1, 2, 3]
        logits = tf.matmul(hidden, embedder.table, transpose_b=True)
        plain = keras.losses.categorical_crossentropy(tf.one_hot(ids, 11), logits, True, smoothing)
        plain *= [1, 2, 3]
    assert_allclose(lean, plain, atol=1e-4)
    for source in (hidden, embedder.table):
        found = tf.convert_to_tensor(tape.gradient(lean, source))
        assert_allclose(found, tape.gradient(plain, source), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "width", "inner", "total"),
    [("base", 512, 2048, 63_082_496), ("big", 1024, 4096, 214_245_376)],
)
def test_the_papers_presets_have_the_stated_parameter_counts(preset, width, inner, total):
    attention, feed_forward = 4 * (width + 1) * width, 2 * width * inner + width + inner
    blocks = 6 * (3 * attention + 2 * feed_forward + 5 * 2 * width)
    assert blocks + 37_000 * width == total
    tokenizer = zoo.text.learn_words(map(str, range(40_000)), 37_000, min_examples=1)
    sides = zoo.TransformerEncoder(preset=preset), zoo.TransformerDecoder(preset=preset)
    assert zoo.Translator(*sides, tokenizer).count_params() == total


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: zoo.TransformerEncoder(width=100, heads=8), "not divisible by heads 8. Use width"),
        (lambda: zoo.TransformerDecoder(preset="bass"), "Did you mean 'base'"),
        (lambda: zoo.RNNEncoder(width=7), "Use width 8"),
        (lambda: zoo.RNNEncoder(layer=2), "Did you mean 'layers'"),
        (lambda: zoo.RNNDecoder(attention="addative"), "Did you mean 'additive'"),
        (lambda: zoo.RNNDecoder(attention_options={"window": 3}), "unknown key 'window'"),
        (lambda: zoo.RNNDecoder(attention="multi-head", width=30), "not divisible by heads 4"),
        (lambda: zoo.RNNDecoder(layers=0), "layers: Input should be greater than 0"),
    ],
)
def test_impossible_options_give_the_remedy(make, message):
    with pytest.raises(zoo.InputError, match=message):
        make()


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_dropout_drops_every_unit_alike_and_apart(rate):
    layer, ones = Dropout(rate, seed=1), tf.ones([20_000, 21])
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert_allclose((first == 0).mean(axis=0), rate, atol=0.015)
    assert_allclose(first.mean(), 1, atol=0.02)
    assert_allclose(np.corrcoef(np.hstack([first, second]).T), np.eye(42), atol=0.06)
    assert_allclose(layer(ones), 1)
    assert layer(ones[:0], training=True).shape == (0, 21)
