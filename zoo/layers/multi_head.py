"""The Transformer's attention."""

from typing import Any, NamedTuple

import tensorflow as tf

from zoo.layers.attention.base import masked_softmax
from zoo.layers.composite import CompositeLayer
from zoo.layers.dropout import Dropout
from zoo.layers.linear import Linear, leading_sizes


class KeysAndValues(NamedTuple):
    keys: tf.Tensor  # [batch, head, key, width / heads]
    values: tf.Tensor


def check_heads(width: int, heads: int) -> None:
    if width % heads:
        raise ValueError(
            f"width {width} is not divisible by heads {heads}. Use width "
            f"{max(1, round(width / heads)) * heads}, or a number of heads that divides {width}."
        )


class KeyProjection(Linear):
    """Its bias, which checkpoints have, counts as zero and is not learnt.

    A bias on the keys adds the same to all scores of a query, and the softmax takes that out. Its
    gradient would be rounding error alone, which Adam magnifies into steps that differ by device.
    """

    def _offset(self) -> tf.Tensor:
        return 0.0 * self.bias


class MultiHeadAttention(CompositeLayer):
    """head = softmax(Q Kᵀ / sqrt(width / heads)) V      output = [head₁ … headₙ] Wₒ

    Vaswani et al. 2017. Keys and values come from `prepare`, so that a decoder can keep them.
    Kernels are 2-D, unlike those of Keras's layer, because Muon takes only those for matrices.
    """

    def __init__(self, width: int, heads: int, dropout: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.heads = width, heads
        self.query = Linear(width)
        self.key = KeyProjection(width)
        self.value = Linear(width)
        self.combine = Linear(width, kernel_initializer="zeros")
        self.dropout = Dropout(dropout)

    def prepare(self, vectors: tf.Tensor) -> KeysAndValues:
        return KeysAndValues(self._split(self.key(vectors)), self._split(self.value(vectors)))

    def call(
        self, vectors: tf.Tensor, memory: KeysAndValues, allowed: tf.Tensor, training: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """vectors [batch, query, width] -> the same shape, and weights [batch, head, query, key].

        `allowed` is boolean and broadcasts to the weights.
        """
        queries = self._split(self.query(vectors)) * (self.width // self.heads) ** -0.5
        weights = masked_softmax(tf.matmul(queries, memory.keys, transpose_b=True), allowed)
        heads = tf.matmul(self.dropout(weights, training=training), memory.values)
        if vectors.shape[1] != 1:
            heads = tf.transpose(heads, [0, 2, 1, 3])
        return self.combine(tf.reshape(heads, [*leading_sizes(vectors), self.width])), weights

    def _split(self, vectors: tf.Tensor) -> tf.Tensor:
        """[batch, time, width] -> [batch, head, time, width / heads]."""
        if vectors.shape[1] == 1:  # In a search's step nothing has to move.
            return tf.reshape(vectors, [-1, self.heads, 1, self.width // self.heads])
        heads = tf.reshape(vectors, [*leading_sizes(vectors), self.heads, self.width // self.heads])
        return tf.transpose(heads, [0, 2, 1, 3])
