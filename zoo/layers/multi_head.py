"""The Transformer's attention."""

from typing import Any, NamedTuple

import tensorflow as tf

from zoo.layers.attention.base import masked_softmax
from zoo.layers.composite import CompositeLayer
from zoo.layers.dropout import Dropout
from zoo.layers.linear import Linear, leading_sizes
from zoo.layers.positions import RotaryPositions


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

    def offset(self) -> tf.Tensor:
        return 0.0 * self.bias


class MultiHeadAttention(CompositeLayer):
    """head = softmax(Q Kᵀ / sqrt(width / heads)) V      output = [head₁ … headₙ] Wₒ

    Vaswani et al. 2017. Keys and values come from `prepare`, so that a decoder can keep them.
    Kernels are 2-D, unlike those of Keras's layer, because Muon takes only those for matrices.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        dropout: float = 0.0,
        head_width: int | None = None,
        biases: bool = True,
        rotary_base: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.heads, self.head_width = heads, head_width or width // heads
        self.inner = heads * self.head_width
        self.query = Linear(self.inner, use_bias=biases)
        # A bias that is turned with its key differs from place to place, and so does count.
        self.key = (Linear if rotary_base else KeyProjection)(self.inner, use_bias=biases)
        self.value = Linear(self.inner, use_bias=biases)
        self.combine = Linear(width, use_bias=biases, kernel_initializer="zeros")
        self.dropout = Dropout(dropout)
        self.rotary = RotaryPositions(rotary_base) if rotary_base else None

    def prepare(self, vectors: tf.Tensor, positions: tf.Tensor | None = None) -> KeysAndValues:
        keys = self.turned(self._split(self.key(vectors)), positions)
        return KeysAndValues(keys, self._split(self.value(vectors)))

    def call(
        self,
        vectors: tf.Tensor,
        memory: KeysAndValues,
        allowed: tf.Tensor,
        training: bool = False,
        positions: tf.Tensor | None = None,
        bias: tf.Tensor | None = None,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """vectors [batch, query, width] -> the same shape, and weights [batch, head, query, key].

        `allowed` is boolean and broadcasts to the weights, as does a `bias` of the scores.
        """
        weights = self.weigh(
            self._split(self.query(vectors)), memory.keys, allowed, positions, bias
        )
        heads = tf.matmul(self.dropout(weights, training=training), memory.values)
        if vectors.shape[1] != 1:
            heads = tf.transpose(heads, [0, 2, 1, 3])
        return self.combine(tf.reshape(heads, [*leading_sizes(vectors), self.inner])), weights

    def weigh(
        self,
        queries: tf.Tensor,
        keys: tf.Tensor,
        allowed: tf.Tensor,
        positions: tf.Tensor | None = None,
        bias: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """Return the weights, of queries and prepared keys that are split into heads."""
        queries = self.turned(queries, positions) * self.head_width**-0.5
        scores = tf.matmul(queries, keys, transpose_b=True)
        return masked_softmax(scores if bias is None else scores + bias, allowed)

    def turned(self, heads: tf.Tensor, positions: tf.Tensor | None) -> tf.Tensor:
        """Return queries or keys with their rotary positions, if it has those."""
        return heads if self.rotary is None else self.rotary(heads, positions)

    def _split(self, vectors: tf.Tensor) -> tf.Tensor:
        """[batch, time, inner width] -> [batch, head, time, head width]."""
        if vectors.shape[1] == 1:  # In a search's step nothing has to move.
            return tf.reshape(vectors, [-1, self.heads, 1, self.head_width])
        heads = tf.reshape(vectors, [*leading_sizes(vectors), self.heads, self.head_width])
        return tf.transpose(heads, [0, 2, 1, 3])
