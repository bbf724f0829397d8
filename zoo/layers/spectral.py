"""Layers that stretch no input by more than 1."""

from typing import Any

import keras
import tensorflow as tf

FIRST_ITERATIONS = 30


class SpectralLayer(keras.layers.Layer):
    """y = x ∗ W / σ + b, where σ is the largest singular value of W (Miyato et al. 2018).

    It is a convolution of `size`, transposed if `up`, or with size 1 a product over the last axis.
    σ = |W u|, and `refine` moves u by one power iteration. Keras's wrapper overwrites W instead,
    so no gradient passes through σ, and it does so in every call.
    """

    def __init__(self, units: int, size: int = 1, stride: int = 1, up: bool = False) -> None:
        super().__init__()
        self.units, self.size, self.stride, self.up = units, size, stride, up

    def build(self, input_shape: Any) -> None:
        shape = self.size, self.size, input_shape[-1], self.units
        first = keras.initializers.GlorotUniform()(shape)
        direction = tf.ones([self.units])
        for _ in range(FIRST_ITERATIONS):
            direction = _iterated(first, direction)
        self.kernel = self.add_weight(shape, lambda *_, **__: first, name="kernel", autocast=False)
        self.bias = self.add_weight([self.units], "zeros", name="bias")
        self.direction = self.add_weight(
            [self.units], lambda *_, **__: direction, trainable=False, name="u", autocast=False
        )

    def refine(self) -> None:
        self.direction.assign(_iterated(self.kernel, self.direction))

    def normalised(self) -> tf.Tensor:
        rows = tf.reshape(self.kernel, [-1, self.units])
        return self.kernel / tf.norm(tf.linalg.matvec(rows, self.direction))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        kernel, batch = tf.cast(self.normalised(), x.dtype), tf.shape(x)[0]
        if self.size == 1:
            y = tf.matmul(tf.reshape(x, [-1, x.shape[-1]]), kernel[0, 0])
            y = tf.reshape(y, [batch, *x.shape[1:-1], self.units])
        elif self.up:
            shape = [batch, self.stride * x.shape[1], self.stride * x.shape[2], self.units]
            y = tf.nn.conv2d_transpose(x, tf.transpose(kernel, [0, 1, 3, 2]), shape, self.stride)
        else:
            y = tf.nn.conv2d(x, kernel, self.stride, "SAME")
        return tf.nn.bias_add(y, self.bias)


def _iterated(kernel: Any, direction: Any) -> tf.Tensor:
    rows = tf.reshape(kernel, [-1, kernel.shape[-1]])
    stretched = tf.linalg.matvec(rows, tf.linalg.matvec(rows, direction), transpose_a=True)
    return tf.math.l2_normalize(stretched)
