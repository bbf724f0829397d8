"""A padded batch as a matrix with a row for each token, and back."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

ROWS_AT_A_TIME = 16


class AllRows:
    """Padding gets rows too, so no shape depends on the mask. XLA and LiteRT need that."""

    def __init__(self, mask: tf.Tensor, heads: int) -> None:
        self.batch, self.time, self.heads = tf.shape(mask)[0], tf.shape(mask)[1], heads

    def packed(self, vectors: tf.Tensor) -> tf.Tensor:
        """[batch, time, width] -> [row, width]."""
        return tf.reshape(vectors, [-1, vectors.shape[-1]])

    def padded(self, rows: tf.Tensor) -> tf.Tensor:
        """[row, width] -> [batch, time, width]. What stands at padding means nothing."""
        return tf.reshape(rows, [self.batch, self.time, rows.shape[1]])

    def firsts(self, rows: tf.Tensor) -> tf.Tensor:
        """Return the row of each text's first token."""
        return tf.gather(rows, tf.range(self.batch) * self.time)

    def split_heads(self, rows: tf.Tensor, parts: int) -> list[tf.Tensor]:
        """[row, parts × heads × d] -> that many tensors [batch, head, time, d]."""
        shape = [self.batch, self.time, self.heads, rows.shape[1] // parts // self.heads]
        return [
            tf.transpose(tf.reshape(part, shape), [0, 2, 1, 3]) for part in tf.split(rows, parts, 1)
        ]

    def join_heads(self, heads: tf.Tensor) -> tf.Tensor:
        """[batch, head, time, d] -> [row, heads × d]."""
        return tf.reshape(tf.transpose(heads, [0, 2, 1, 3]), [-1, self.heads * heads.shape[3]])


class RealRows(AllRows):
    """Only real tokens get rows. One gather splits the heads and pads them, and one undoes it."""

    def __init__(self, mask: tf.Tensor, heads: int) -> None:
        super().__init__(mask, heads)
        # The first column always has rows, so that padding finds one to copy.
        kept = tf.reshape(mask | (tf.range(self.time) == 0), [-1])
        self._places = tf.cast(tf.reshape(tf.where(kept), [-1]), tf.int32)
        numbers = tf.cumsum(tf.cast(kept, tf.int32)) - 1
        self._numbers = tf.reshape(numbers, [self.batch, self.time])

    def packed(self, vectors: tf.Tensor) -> tf.Tensor:
        return tf.gather(super().packed(vectors), self._places)

    def padded(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(rows, self._numbers)

    def firsts(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.gather(rows, tf.gather(self._numbers, 0, axis=1))

    def split_heads(self, rows: tf.Tensor, parts: int) -> list[tf.Tensor]:
        pieces = tf.reshape(rows, [-1, rows.shape[1] // parts // self.heads])
        return [tf.gather(pieces, places) for places in self._head_places[parts]]

    def join_heads(self, heads: tf.Tensor) -> tf.Tensor:
        joined = tf.gather(tf.reshape(heads, [-1, heads.shape[3]]), self._row_places)
        return tf.reshape(joined, [-1, self.heads * heads.shape[3]])

    @functools.cached_property
    def _head_places(self) -> dict[int, list[tf.Tensor]]:
        """For each number of parts, where each part's [batch, head, time] lies among the pieces."""
        numbers, head = tf.expand_dims(self._numbers, 1), tf.range(self.heads)[:, None]
        return {
            parts: [(numbers * parts + part) * self.heads + head for part in range(parts)]
            for parts in (1, 2, 3)
        }

    @functools.cached_property
    def _row_places(self) -> tf.Tensor:
        text = tf.truncatediv(self._places, tf.maximum(self.time, 1))
        first_head = self._places + text * (self.heads - 1) * self.time
        return tf.expand_dims(first_head, 1) + tf.range(self.heads) * self.time


class TrainedRows(RealRows):
    """`RealRows` whose gradients are gathers too, where TensorFlow's would be slower sums.

    oneDNN prepares each new shape of a product, so spare rows round their number up. Padding copies
    the last spare row, and no gradient reaches those.
    """

    def __init__(self, mask: tf.Tensor, heads: int) -> None:
        super().__init__(mask, heads)
        real = tf.size(self._places)
        count = tf.where(real > 0, (real // ROWS_AT_A_TIME + 1) * ROWS_AT_A_TIME, 0)
        self._places = tf.pad(self._places, [[0, count - real]])
        self._numbers = tf.where(mask | (tf.range(self.time) == 0), self._numbers, count - 1)
        self._is_real = (tf.range(count) < real)[:, None]

    def as_heads(self, rows: tf.Tensor) -> tf.Tensor:
        """[row, heads × d] -> [batch, head, time, d]."""

        def gradient(heads: tf.Tensor) -> tf.Tensor:
            return self.join_heads(heads) * tf.cast(self._is_real, heads.dtype)

        return _with_gradient(self._one_part, gradient, rows)

    def as_rows(self, heads: tf.Tensor) -> tf.Tensor:
        """[batch, head, time, d] -> [row, heads × d]."""
        return _with_gradient(self.join_heads, self._one_part, heads)

    def _one_part(self, rows: tf.Tensor) -> tf.Tensor:
        return self.split_heads(rows, 1)[0]


def _with_gradient(
    forward: Callable[[tf.Tensor], tf.Tensor], back: Callable[[tf.Tensor], tf.Tensor], x: tf.Tensor
) -> tf.Tensor:
    @tf.custom_gradient
    def function(x: tf.Tensor) -> tuple[tf.Tensor, Any]:
        y = forward(x)
        return y, lambda upstream: back(tf.ensure_shape(upstream, y.shape))

    return function(x)
