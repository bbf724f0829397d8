"""The optimizer for fine-tuning."""

from collections.abc import Iterable
from typing import Any

import keras
import tensorflow as tf

from zoo.private_apis import adam_moments, variable_index

FRESH_FACTOR = 20


@keras.saving.register_keras_serializable("zoo")
class FusedAdam(keras.optimizers.Adam):
    """Keras's Adam as one op for each weight: for BERT its dozen ops cost half a step.

    Weights that start random beside a pretrained encoder learn `FRESH_FACTOR` times as fast.
    """

    _fresh: frozenset[int] = frozenset()

    def hasten(self, weights: Iterable[keras.Variable]) -> None:
        self._fresh = frozenset(variable_index(self, weight) for weight in weights)

    def update_step(self, gradient: tf.Tensor, variable: tf.Variable, learning_rate: Any) -> None:
        index, step = variable_index(self, variable), tf.cast(self.iterations + 1, tf.float32)
        momentum, velocity = adam_moments(self, index)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=momentum.handle,
            v=velocity.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=tf.cast(learning_rate, tf.float32) * (FRESH_FACTOR if index in self._fresh else 1),
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
