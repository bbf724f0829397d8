"""Additive attention."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.base import Attention
from zoo.layers.linear import Linear
from zoo.registry import register_attention


@register_attention("additive")
class AdditiveAttention(Attention):
    """score = vᵀ tanh(W query + U value) (Bahdanau, Cho and Bengio 2015)."""

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        # The tanh runs over every query-value pair, so its width is most of this kind's cost.
        hidden = max(1, width // 2)
        self.w = Linear(hidden, use_bias=False)
        self.u = Linear(hidden)
        self.v = self.add_weight((hidden,), "glorot_uniform", name="v")

    def prepare(self, values: tf.Tensor) -> tf.Tensor:
        return self.u(values)

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return self.compare(query, tf.expand_dims(keys, 1))

    def compare(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        hidden = tf.tanh(tf.expand_dims(self.w(query), 2) + keys)  # [batch, beam, source, hidden]
        return tf.tensordot(hidden, tf.cast(self.v, hidden.dtype), axes=1)
