"""The best continuations among all of a beam's."""

from typing import Any

import tensorflow as tf

BLOCK = 32


def best_candidates(
    scores: tf.Tensor, log_probs: tf.Tensor, count: Any
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The `count` largest of scores [batch, beam] + log_probs [batch, beam, ids], best first.

    Returns their values, hypotheses and ids, each [batch, count], for up to twice the beam.
    They lie in the `count` blocks of ids with the largest maxima, so only those are sorted:
    `top_k` on all ids takes longer than the product that made them.
    """
    batch, beam, size = tf.unstack(tf.shape(log_probs), 3)
    each = tf.maximum((size + BLOCK - 1) // BLOCK, 2)
    filled = tf.pad(
        log_probs, [[0, 0], [0, 0], [0, each * BLOCK - size]], constant_values=float("-inf")
    )
    blocks = tf.reshape(filled, [batch, beam * each, BLOCK])
    maxima = tf.reshape(tf.reduce_max(blocks, axis=2), [batch, beam, each]) + scores[:, :, None]
    chosen = tf.math.top_k(tf.reshape(maxima, [batch, beam * each]), count).indices

    before = tf.gather(scores, chosen // each, batch_dims=1)
    totals = tf.gather(blocks, chosen, batch_dims=1) + before[:, :, None]
    values, places = tf.math.top_k(tf.reshape(totals, [batch, count * BLOCK]), count)
    block = tf.gather(chosen, places // BLOCK, batch_dims=1)
    # With too few candidates, the filling is among them.
    return values, block // each, tf.minimum(block % each * BLOCK + places % BLOCK, size - 1)
