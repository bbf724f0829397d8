"""Self-attention among the places of a feature map."""

import tensorflow as tf

from zoo.layers.composite import CompositeLayer
from zoo.layers.spectral import SpectralLayer


class MapAttention(CompositeLayer):
    """y = x + γ Wₒ softmax(Wq x · Wk x) Wv x, with γ = 0 at first (Zhang et al. 2019).

    As in the authors' code, keys and values are the maxima of 2 × 2 places.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = (SpectralLayer(max(width // 8, 1)) for _ in range(2))
        self.value, self.combine = SpectralLayer(max(width // 2, 1)), SpectralLayer(width)
        self.gate = self.add_weight((), "zeros", name="gate")

    def call(self, x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[batch, side, side, width] -> the same, and weights [batch, side², (side / 2)²]."""

        def places(one: tf.Tensor) -> tf.Tensor:
            return tf.reshape(one, [-1, one.shape[1] * one.shape[2], one.shape[3]])

        keys, values = (
            places(tf.nn.max_pool2d(f(x), 2, 2, "SAME")) for f in (self.key, self.value)
        )
        weights = tf.nn.softmax(tf.matmul(places(self.query(x)), keys, transpose_b=True))
        read = self.combine(tf.matmul(weights, values))
        return x + self.gate * tf.reshape(read, [-1, *x.shape[1:]]), weights
