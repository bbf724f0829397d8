"""No attention: the baseline that attention was invented to beat."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.base import Attention, Memory
from zoo.registry import register_attention


@register_attention("none")
class NoAttention(Attention):
    """context = the encoder's final state, at every step (Cho et al. 2014)."""

    def prepare(self, values: tf.Tensor) -> tuple[()]:
        return ()

    def call(self, query: tf.Tensor, memory: Memory, state: Any) -> tuple[tf.Tensor, Any, Any]:
        return tf.tile(memory.summary[:, None], [1, tf.shape(query)[1], 1]), (), state
