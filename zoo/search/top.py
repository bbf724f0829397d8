"""The best continuations among all of a beam's."""

from typing import Any

import tensorflow as tf

from zoo.private_apis import is_compiling

BLOCK = 32
MOST_UNROLLED = 24


def best_candidates(
    scores: tf.Tensor, log_probs: tf.Tensor, count: Any
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Return the `count` largest of scores [batch, beam] + log_probs [batch, beam, ids], sorted.

    Returns their values, hypotheses and ids, each [batch, count].
    They lie in the `count` blocks of ids with the largest maxima, so only those are sorted:
    `top_k` on all ids takes longer than the product that made them.
    """
    batch, beam, size = tf.unstack(tf.shape(log_probs), 3)
    each = tf.maximum((size + BLOCK - 1) // BLOCK, (count + beam - 1) // beam)
    filled = tf.pad(
        log_probs, [[0, 0], [0, 0], [0, each * BLOCK - size]], constant_values=float("-inf")
    )
    blocks = tf.reshape(filled, [batch, beam * each, BLOCK])
    maxima = tf.reshape(tf.reduce_max(blocks, axis=2), [batch, beam, each]) + scores[:, :, None]
    chosen = _largest(tf.reshape(maxima, [batch, beam * each]), count)

    before = tf.gather(scores, chosen // each, batch_dims=1)
    totals = tf.gather(blocks, chosen, batch_dims=1) + before[:, :, None]
    totals = tf.reshape(totals, [batch, count * BLOCK])
    places = _largest(totals, count)
    values = tf.gather(totals, places, batch_dims=1)
    block = tf.gather(chosen, places // BLOCK, batch_dims=1)
    # With too few candidates, the filling is among them.
    return values, block // each, tf.minimum(block % each * BLOCK + places % BLOCK, size - 1)


def _largest(x: tf.Tensor, count: Any) -> tf.Tensor:
    """Return the places of each row's `count` largest values.

    XLA's `top_k` would sort the whole row.
    """
    if not is_compiling() or count > MOST_UNROLLED:
        return tf.math.top_k(x, count).indices
    x, places = tf.maximum(x, x.dtype.min), []  # Then only what was taken is -inf.
    for _ in range(count):
        places.append(tf.argmax(x, 1, tf.int32))
        x = tf.where(tf.range(tf.shape(x)[1]) == places[-1][:, None], float("-inf"), x)
    return tf.stack(places, 1)
