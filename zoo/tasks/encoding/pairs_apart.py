"""Reading the two texts of a pair each by itself, and comparing their vectors."""

from typing import Any

import tensorflow as tf

from zoo.text import Tokenizer

USUAL_COSINE = 0.5
COSINE_WEIGHT = 3.0  # of a new head: a sentence encoder's cosines deviate by about a third


def split_pairs(
    ids: tf.Tensor, segments: tf.Tensor, tokenizer: Tokenizer
) -> tuple[tf.Tensor, tf.Tensor]:
    """Framed pairs [batch, time] -> ids and segments of all first texts and then all second ones.

    Each text is framed as it would be alone.
    """
    first, second = (tf.math.count_nonzero(segments == side, 1, dtype=tf.int32) for side in (0, 1))
    # A second text's row begins at the separator before it, which becomes its start token.
    starts = tf.concat([tf.zeros_like(first), first + tokenizer.separators - 2], 0)
    lengths = tf.concat([first, second - tokenizer.separators + 2], 0)
    time = tf.range(tf.maximum(tf.reduce_max(lengths), 1))
    places = tf.clip_by_value(starts[:, None] + time, 0, tf.shape(ids)[1] - 1)
    rows = tf.gather(tf.concat([ids, ids], 0), places, batch_dims=1)
    real = time < lengths[:, None]
    rows = tf.where(real, tf.where(time == 0, tokenizer.start_id, rows), tokenizer.pad_id)
    return tf.ensure_shape(rows, [None, None]), tf.where(real, 0, -1)


def compare(vectors: tf.Tensor) -> tf.Tensor:
    """The vectors of `split_pairs`'s rows -> [√width (u ⊙ v - c); |u - v|; u; v] for each pair.

    u and v have unit length, so the first part adds up to their cosine (Conneau et al. 2017).
    The constant c centres it.
    """
    first, second = tf.split(tf.math.l2_normalize(tf.cast(vectors, tf.float32), 1), 2)
    width = vectors.shape[1]
    product = (first * second - USUAL_COSINE / width) * width**0.5
    return tf.concat([product, tf.abs(first - second), first, second], 1)


def cosine_initializer(shape: tuple[int, int], dtype: Any = None) -> tf.Tensor:
    """Return the weights of a head over `compare` whose first outputs follow the cosine."""
    width = shape[0] // 4
    on_products = tf.fill([width, shape[1]], COSINE_WEIGHT / width**0.5)
    return tf.cast(tf.pad(on_products, [[0, 3 * width], [0, 0]]), dtype or tf.float32)
