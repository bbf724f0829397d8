"""An export's encoder does less work, and gives the states of the plain one."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.layers.lean_blocks import Lowering
from zoo.layers.matrices import KernelMatrix

SIZES = dict(layers=2, width=8, heads=2, feed_forward=16)
ENCODERS = {
    "bert": lambda: zoo.BertEncoder(**SIZES),
    "relative": lambda: zoo.TransformerEncoder(**SIZES, positions="relative", head_width=6),
    "modern": lambda: zoo.TransformerEncoder(
        **SIZES, positions="rotary", gated=True, biases=False, sliding_window=1
    ),
    "rotary": lambda: zoo.TransformerEncoder(**SIZES, positions="rotary"),
}
MASK = np.arange(5) < np.array([[5], [1], [3]])


@pytest.mark.parametrize("first_only", [False, True])
@pytest.mark.parametrize("skips_padding", [False, True])
@pytest.mark.parametrize("kind", ENCODERS)
def test_lean_blocks_give_the_plain_states_and_weights(kind, skips_padding, first_only, shaken):
    encoder, vectors = ENCODERS[kind](), tf.random.stateless_normal([3, 5, 8], [0, 0])
    encoder(vectors)
    plain = shaken(encoder).encode(vectors, tf.constant(MASK))
    encoder.lower_blocks(Lowering(KernelMatrix, skips_padding, first_only))
    lean = encoder.encode(vectors, tf.constant(MASK))
    read = MASK & (np.arange(5) == 0) if first_only else MASK
    assert_allclose(lean.states[read], plain.states[read], atol=1e-4)
    for found, expected in zip(lean.weights, plain.weights, strict=True):
        by_query = (np.moveaxis(weights, 2, 1)[MASK] for weights in (found, expected))
        assert_allclose(*by_query, atol=1e-4)


def test_padding_and_unread_tokens_take_part_in_no_product(monkeypatch):
    encoder, vectors, rows = ENCODERS["bert"](), tf.ones([3, 5, 8]), []
    encoder(vectors)
    encoder.lower_blocks(Lowering(KernelMatrix, skips_padding=True, first_only=True))
    for block in encoder.blocks:
        monkeypatch.setattr(block.expand, "activation", lambda x: rows.append(len(x)) or x)
    encoder.encode(vectors, tf.constant(MASK))
    assert rows == [9, 3]


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"pooling": "summary"}, True),
        ({"pooling": "mean"}, False),
        ({"pooling": "summary", "features": "last"}, False),
    ],
)
def test_only_a_head_on_the_first_state_spares_the_last_block(options, wanted):
    words = zoo.text.learn_words(["a b", "b a"])
    assert (
        zoo.Classifier(ENCODERS["bert"](), words, "xy", **options).reads_first_state_only == wanted
    )
