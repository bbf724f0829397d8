"""Location-based attention."""

from typing import Any

import tensorflow as tf

from zoo.layers.attention.base import Attention
from zoo.layers.linear import Linear
from zoo.registry import register_attention
from zoo_io import options


@register_attention("location")
class LocationAttention(Attention):
    """weights = softmax(W query), whatever the source says (Luong, Pham and Manning 2015).

    W has a row for each of `positions`. Any later position shares the last row.
    """

    class Options(options.Options):
        positions: options.Count = 128

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.w = Linear(self.options.positions, use_bias=False)

    def score(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        rows = tf.minimum(tf.range(tf.shape(keys)[1]), self.options.positions - 1)
        return tf.gather(self.w(query), rows, axis=2)
