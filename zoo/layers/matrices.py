"""Matrices in fewer bits or another layout, which stand in for a layer's own in an export."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.private_apis import is_compiling
from zoo.xla import SIZES, compiled, padded_to, rounded_up

Activation = Callable[[tf.Tensor], tf.Tensor]


class Matrix:
    """W [outputs, inputs]. Its methods take and give float32."""

    def __init__(self, values: tf.Tensor) -> None:
        self.values = tf.Variable(values, trainable=False)

    def rows(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.cast(_gather(self.values, ids), tf.float32)

    def affine(self, x: tf.Tensor, bias: Any, activation: Activation) -> tf.Tensor:
        """activation(x Wᵀ + bias), for x [rows, inputs]. The bias may be None."""
        raise NotImplementedError


class Float32Matrix(Matrix):
    """As (W xᵀ)ᵀ: Eigen, oneDNN and XLA all rearrange the right factor in every product."""

    def affine(self, x: tf.Tensor, bias: Any, activation: Activation) -> tf.Tensor:
        y = tf.matmul(self.values, x, transpose_b=True)
        return tf.transpose(activation(y if bias is None else y + bias[:, None]))


class KernelMatrix(Matrix):
    """Stored as Wᵀ, as a Keras kernel is. That suits a small matrix, and a search's output table:
    without oneDNN, rearranging a vocabulary's W at every step can take ten times as long.
    """

    def __init__(self, values: tf.Tensor) -> None:
        super().__init__(tf.transpose(values))

    def rows(self, ids: tf.Tensor) -> tf.Tensor:
        columns = tf.gather(tf.convert_to_tensor(self.values), ids, axis=1)
        return tf.transpose(columns, [*range(1, columns.shape.rank), 0])

    def affine(self, x: tf.Tensor, bias: Any, activation: Activation) -> tf.Tensor:
        y = tf.matmul(x, self.values)
        return activation(y if bias is None else tf.nn.bias_add(y, bias))


class BFloat16Matrix(Matrix):
    def __init__(self, values: tf.Tensor) -> None:
        super().__init__(tf.cast(values, tf.bfloat16))

    def affine(self, x: tf.Tensor, bias: Any, activation: Activation) -> tf.Tensor:
        y = tf.matmul(tf.cast(x, tf.bfloat16), self.values, transpose_b=True)
        if bias is not None:
            y = tf.nn.bias_add(y, tf.cast(bias, tf.bfloat16))
        return tf.cast(activation(y), tf.float32)


class Int8Matrix(Matrix):
    """Each row of W and of x has a scale of its own, so no token affects another's rounding.

    Only XLA has a fast int8 product for every processor. It compiles once for each shape, so the
    rows are padded to 8, 16, 24, 32, 48, 64, 96 and so on.
    """

    def __init__(self, values: tf.Tensor) -> None:
        whole, scales = _quantized(values)
        super().__init__(whole)
        self.scales = tf.Variable(scales[:, 0], trainable=False)

    def rows(self, ids: tf.Tensor) -> tf.Tensor:
        return super().rows(ids) * _gather(self.scales, ids)[..., None]

    def affine(self, x: tf.Tensor, bias: Any, activation: Activation) -> tf.Tensor:
        rows = tf.shape(x)[0]
        padded = x if is_compiling() else padded_to(x, rounded_up(rows, SIZES), 0)
        bias = tf.zeros(self.scales.shape) if bias is None else bias
        weights = map(tf.convert_to_tensor, (self.values, self.scales, bias))
        return _int8_affine(padded, *weights, activation)[:rows]


def _gather(variable: tf.Variable, ids: tf.Tensor) -> tf.Tensor:
    """After a gather from the variable itself, TensorFlow copies all of it at every read."""
    return tf.gather(tf.convert_to_tensor(variable), ids)


def _quantized(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    scales = tf.maximum(tf.reduce_max(tf.abs(x), axis=1, keepdims=True), 1e-30) / 127
    return tf.cast(tf.round(x / scales), tf.int8), scales


@compiled
def _int8_affine(
    x: tf.Tensor, values: tf.Tensor, scales: tf.Tensor, bias: tf.Tensor, activation: Activation
) -> tf.Tensor:
    whole, own_scales = _quantized(x)
    sums = tf.matmul(whole, values, transpose_b=True, output_type=tf.int32)
    return activation(tf.cast(sums, tf.float32) * own_scales * scales + bias)
