"""Normalisation over a vector's entries."""

from collections.abc import Callable
from typing import Any, Literal

import keras
import tensorflow as tf

from zoo.layers.linear import leading_sizes


class LayerNorm(keras.layers.Layer):
    """y = gain (x - mean) / sqrt(variance + epsilon) + bias, over the last axis (Ba et al. 2016).

    The same values as Keras's layer, in fewer passes over the data.
    """

    lowered: Callable[..., tf.Tensor] | None = None  # another format's own op, of x, gain and bias

    def __init__(self, epsilon: float = 1e-5, use_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon, self.use_bias = epsilon, use_bias

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.gain = self.add_weight(input_shape[-1:], "ones", name="gain", autocast=False)
        if self.use_bias:
            self.bias = self.add_weight(input_shape[-1:], "zeros", name="bias", autocast=False)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        rows = tf.reshape(tf.cast(inputs, tf.float32), [-1, inputs.shape[-1]])
        if self.lowered is not None:
            outputs = self.lowered(rows, self.gain, *[self.bias] if self.use_bias else ())
            return tf.reshape(outputs, [*leading_sizes(inputs), rows.shape[1]])
        centred = rows - _mean(rows)
        standard = centred * tf.math.rsqrt(_mean(tf.square(centred)) + self.epsilon)
        outputs = standard * self.gain
        outputs = tf.nn.bias_add(outputs, self.bias) if self.use_bias else outputs
        return tf.reshape(tf.cast(outputs, inputs.dtype), [*leading_sizes(inputs), rows.shape[1]])


def make_norm(kind: Literal["layer", "rms"], epsilon: float, use_bias: bool) -> keras.Layer:
    """rms: y = gain x / sqrt(mean(x²) + epsilon), not centred (Zhang and Sennrich 2019)."""
    if kind == "rms":
        return keras.layers.RMSNormalization(epsilon=epsilon)
    return LayerNorm(epsilon, use_bias)


def _mean(x: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(x, axis=-1, keepdims=True)
