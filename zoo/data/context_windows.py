"""Long rows of ids as windows, in which every id but a row's first is predicted exactly once."""

from typing import NamedTuple

import tensorflow as tf


class ContextWindows(NamedTuple):
    ids: tf.Tensor  # [window, time]
    next: tf.Tensor  # the id that follows each; -1 at padding, and where an earlier window has it
    row: tf.Tensor  # [window]: the row that it comes from


def windows(rows: tf.RaggedTensor, size: int, stride: int) -> ContextWindows:
    predicted = tf.maximum(rows.row_lengths() - 1, 0)
    counts = tf.where(
        predicted > 0, 1 + (tf.maximum(predicted - size, 0) + stride - 1) // stride, 0
    )
    numbers = tf.ragged.range(counts)
    number, row = numbers.values[:, None], numbers.value_rowids()
    time = tf.range(tf.clip_by_value(tf.reduce_max(predicted), 1, size))
    offsets = number * stride + time
    real = offsets < tf.gather(predicted, row)[:, None]
    places = tf.gather(rows.row_starts(), row)[:, None] + tf.where(real, offsets, 0)
    is_new = real & ((number == 0) | (time >= size - stride))
    following = tf.where(is_new, tf.gather(rows.values, places + 1), -1)
    return ContextWindows(tf.gather(rows.values, places), following, row)
