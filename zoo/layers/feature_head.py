"""The layer through which feature columns change a text's logits."""

import keras
import tensorflow as tf

from zoo.layers.composite import CompositeLayer

HIDDEN = 64
GAIN = 10.0


class FeatureHead(CompositeLayer):
    """offset = W₂ gelu(W₁ [gain · features; summary / |summary|] + b₁)

    The hidden layer lets a feature's effect depend on the text and on the other features. W₂
    starts at zero, so a checkpoint's own head keeps its answers. W₁ starts `gain` times smaller
    than usual, so that it learns even at a rate that suits a pretrained encoder.

    It computes in float32, and a quantized export leaves it so: it is small, and reads numbers.
    """

    def __init__(self, columns: int, outputs: int) -> None:
        super().__init__(dtype="float32")
        small = keras.initializers.RandomNormal(stddev=1 / (GAIN * columns**0.5))
        self.hidden = keras.layers.Dense(HIDDEN, "gelu", kernel_initializer=small, dtype="float32")
        self.offset = keras.layers.Dense(
            outputs, use_bias=False, kernel_initializer="zeros", dtype="float32"
        )

    def call(self, features: tf.Tensor, summary: tf.Tensor) -> tf.Tensor:
        """features [batch, their width], summary [batch, width] -> [batch, outputs]."""
        inputs = tf.concat([GAIN * features, tf.math.l2_normalize(summary, 1)], 1)
        return self.offset(self.hidden(inputs))
