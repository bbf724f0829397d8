"""The affine map that all the other layers use."""

import keras
import tensorflow as tf


class Linear(keras.layers.Dense):
    """y = x W + b, over the last axis.

    `Dense` as one 2-D product: on inputs of higher rank the stock layer's gradient makes one
    kernel-sized product per sentence and then sums them.
    """

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        outputs = tf.matmul(tf.reshape(inputs, [-1, inputs.shape[-1]]), self.kernel)
        if self.bias is not None:
            outputs = tf.nn.bias_add(outputs, self._offset())
        outputs = self.activation(outputs)
        leading = tf.unstack(tf.shape(inputs), inputs.shape.rank)[:-1]
        return tf.reshape(outputs, [*leading, self.units])

    def _offset(self) -> tf.Tensor:
        return self.bias
