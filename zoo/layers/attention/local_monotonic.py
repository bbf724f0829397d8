"""Local attention that moves on by one position a step."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.base import Memory, masked_softmax
from zoo.layers.attention.bilinear import BilinearAttention
from zoo.registry import register_attention
from zoo_io import options


@register_attention("local-monotonic")
class LocalMonotonicAttention(BilinearAttention):
    """At step t, weights = softmax(queryᵀ W value) over the positions s with |s - t| ≤ radius.

    Luong, Pham and Manning's (2015) local-m. The window stops at the source's last position.
    """

    class Options(options.Options):
        radius: options.Count = 10

    def initial_state(self, memory: Memory, beam: tf.Tensor | int) -> tf.Tensor:
        return tf.zeros([tf.shape(memory.mask)[0], beam], tf.int32)

    def call(self, query: tf.Tensor, memory: Memory, state: Any) -> tuple[tf.Tensor, Any, Any]:
        centre = tf.minimum(state, memory.lengths[:, None] - 1)
        distance = tf.range(tf.shape(memory.mask)[1]) - centre[:, :, None]
        window = memory.mask[:, None, :] & (tf.abs(distance) <= self.options.radius)
        weights = masked_softmax(self.score(query, memory.keys), window)
        return tf.matmul(weights, memory.values), weights, state + 1
