"""The block's optional parts: positions, norms, gates and windows."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.optimizers import named

SMALL = dict(layers=2, width=16, heads=2, feed_forward=12, dropout=0.0)


def random_encoder(**options):
    encoder, chance = zoo.TransformerEncoder(**SMALL | options), np.random.default_rng(0)
    vectors = np.float32(chance.normal(size=[1, 9, 16]))
    encoder(vectors)
    encoder.set_weights([chance.normal(0, 0.4, weight.shape) for weight in encoder.weights])
    return encoder, vectors


@pytest.mark.parametrize("positions", ["rotary", "relative"])
def test_only_the_distances_between_tokens_count(positions):
    (encoder, vectors), mask = random_encoder(positions=positions), np.ones([1, 9], bool)
    plain, moved, spread = (
        encoder.encode_at(vectors, mask, tf.range(9)[None] * step + start).states
        for start, step in ((0, 1), (50, 1), (0, 2))
    )
    assert_allclose(plain, moved, atol=1e-4)
    assert np.abs(plain - spread).max() > 1e-2


def test_under_rotary_positions_the_key_bias_counts():
    encoder, vectors = random_encoder(positions="rotary")
    before, bias = encoder(vectors), encoder.blocks[0].self_attention.key.bias
    bias.assign(bias + 2)
    assert np.abs(encoder(vectors) - before).max() > 1e-2


def test_a_sliding_window_hides_what_is_further_off_except_in_the_global_layers():
    encoder, vectors = random_encoder(sliding_window=2, global_every=2)
    full, near = (w[0, 0].numpy() for w in encoder.encode(vectors, np.ones([1, 9], bool)).weights)
    assert full.all() and np.array_equal(
        near > 0, np.abs(np.arange(9) - np.arange(9)[:, None]) <= 2
    )


def test_muon_leaves_the_table_of_relative_biases_to_adam():
    (encoder, _), chance = random_encoder(positions="relative"), np.random.default_rng(0)

    def step_sizes(weight):
        """Adam's first step is equally large for every entry, and Muon's is not."""
        before, gradient = weight.numpy(), np.float32(chance.normal(size=weight.shape))
        named.muon().apply([tf.constant(gradient)], [weight])
        steps = np.abs(weight.numpy() - before)
        return steps.std() / steps.mean()

    assert (
        step_sizes(encoder.relative_bias.table) < 0.2 < step_sizes(encoder.blocks[0].expand.kernel)
    )
