"""Bilinear attention."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.base import Attention
from zoo.layers.linear import Linear
from zoo.registry import register_attention


@register_attention("bilinear")
class BilinearAttention(Attention):
    """score = queryᵀ W value, which Luong, Pham and Manning (2015) call "general".

    W is stored times sqrt(width), so that the weights start out even and not on one position.
    """

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.w = Linear(width, use_bias=False)

    def prepare(self, values: tf.Tensor) -> tf.Tensor:
        return self.w(values) * self.width**-0.5

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        return tf.matmul(query, keys, transpose_b=True)
