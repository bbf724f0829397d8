"""Local attention around a position that the decoder predicts."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.base import Memory, masked_softmax
from zoo.layers.attention.bilinear import BilinearAttention
from zoo.layers.linear import Linear
from zoo.registry import register_attention
from zoo_io import options


@register_attention("local-predictive")
class LocalPredictiveAttention(BilinearAttention):
    """p = source length × σ(vᵀ tanh(P query))

        weights = softmax(queryᵀ W value) exp(-(s - p)² / 2σ²)      for |s - p| ≤ radius = 2σ

    Luong, Pham and Manning's (2015) local-p. As there, the weights add up to less than 1.
    """

    class Options(options.Options):
        radius: options.Count = 10

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.p = Linear(width, activation="tanh", use_bias=False)
        self.v = self.add_weight((width,), "zeros", name="v", autocast=False)

    def call(self, query: tf.Tensor, memory: Memory, state: Any) -> tuple[tf.Tensor, Any, Any]:
        radius = self.options.radius
        share = tf.sigmoid(tf.reduce_sum(tf.cast(self.p(query), tf.float32) * self.v, -1))
        centre = tf.cast(memory.lengths[:, None], tf.float32) * share
        distance = tf.cast(tf.range(tf.shape(memory.mask)[1]), tf.float32) - centre[:, :, None]
        window = memory.mask[:, None, :] & (tf.abs(distance) <= radius)
        weights = masked_softmax(self.score(query, memory.keys), window)
        weights *= tf.cast(tf.exp(-2 * tf.square(distance / radius)), weights.dtype)
        return tf.matmul(weights, memory.values), weights, state
