"""The affine map that all the other layers use."""

import math
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo.layers.matrices import Matrix


def leading_sizes(x: tf.Tensor) -> list[Any]:
    """Return all sizes but the last. Plain numbers spare each step of a search a few ops."""
    inner = x.shape.as_list()[1:-1]
    return [-1, *inner] if all(inner) else tf.unstack(tf.shape(x), x.shape.rank)[:-1]


class Linear(keras.layers.Dense):
    """y = x W + b, over the last axis.

    `Dense` as one 2-D product: on inputs of higher rank the stock layer's gradient makes one
    kernel-sized product per sentence and then sums them.
    """

    lowered: Matrix | None = None

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        rows = tf.reshape(inputs, [-1, inputs.shape[-1]])
        bias = None if self.bias is None else self.offset()
        if self.lowered is None:
            outputs = tf.matmul(rows, self.kernel)
            is_gelu = training and self.activation is keras.activations.gelu
            activation = _trained_gelu if is_gelu else self.activation
            outputs = activation(outputs if bias is None else tf.nn.bias_add(outputs, bias))
        else:
            outputs = self.lowered.affine(rows, bias, self.activation)
        return tf.reshape(outputs, [*leading_sizes(inputs), self.units])

    def offset(self) -> tf.Tensor:
        """Return what is added to the product."""
        return self.bias


@tf.custom_gradient
def _trained_gelu(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    """y = x Φ(x), and y' = Φ(x) + x φ(x). Keras's takes half as long again, with its gradient."""
    scaled = x * 0.5**0.5
    below = tf.math.erf(scaled) * 0.5 + 0.5

    def gradient(upstream: tf.Tensor) -> tf.Tensor:
        return upstream * (below + x * tf.exp(-tf.square(scaled)) * (2 * math.pi) ** -0.5)

    return x * below, gradient
