"""Scaled dot-product attention."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.base import Attention
from zoo.layers.linear import Linear
from zoo.registry import register_attention


@register_attention("dot")
class DotAttention(Attention):
    """score = queryᵀ value / sqrt(width) (Luong et al. 2015; the scale is Vaswani et al.'s).

    It has no weights, unless the memory's width differs from the query's and must be projected.
    """

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.resize = Linear(width, use_bias=False)

    def prepare(self, values: tf.Tensor) -> tf.Tensor:
        return values if values.shape[-1] == self.width else self.resize(values)

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return tf.matmul(query, keys, transpose_b=True) * self.width**-0.5
