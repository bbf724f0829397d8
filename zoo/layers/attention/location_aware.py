"""Location-aware attention."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.additive import AdditiveAttention
from zoo.layers.attention.base import Memory, masked_softmax
from zoo.layers.linear import Linear
from zoo.registry import register_attention
from zoo_io import options


@register_attention("location-aware")
class LocationAwareAttention(AdditiveAttention):
    """f = F * last weights      score = vᵀ tanh(W query + U value + L f)

    Chorowski et al. 2015. F is a convolution with `filters` that reach `radius` positions to each
    side. Before the first step, all weights are zero.
    """

    class Options(options.Options):
        filters: options.Count = 10
        radius: options.Count = 3

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.convolve = Linear(self.options.filters, use_bias=False)
        self.located = Linear(self.w.units, use_bias=False)

    def initial_state(self, memory: Memory, beam: tf.Tensor | int) -> tf.Tensor:
        batch, source = tf.unstack(tf.shape(memory.mask))
        return tf.zeros([batch, beam, source], self.compute_dtype)

    def call(self, query: tf.Tensor, memory: Memory, state: Any) -> tuple[tf.Tensor, Any, Any]:
        radius, source = self.options.radius, tf.shape(state)[2]
        padded = tf.pad(state, [[0, 0], [0, 0], [radius, radius]])
        around = tf.stack([padded[:, :, n : n + source] for n in range(2 * radius + 1)], -1)
        keys = tf.expand_dims(memory.keys, 1) + self.located(self.convolve(around))
        weights = masked_softmax(self.compare(query, keys), memory.mask[:, None, :])
        return tf.matmul(weights, memory.values), weights, weights
