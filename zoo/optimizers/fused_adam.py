"""The optimizer for fine-tuning."""

from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.private_apis import OwnClipping, adam_moments, variable_index

FRESH_FACTOR = 20
PROBED_COLUMNS = 4  # of a table's moments, which show whether a row still moves


@keras.saving.register_keras_serializable("zoo")
class FusedAdam(OwnClipping, keras.optimizers.Adam):
    """Keras's Adam as one op for each weight: for BERT its dozen ops cost half a step.

    Weights that start random beside a pretrained encoder learn `FRESH_FACTOR` times as fast.
    A large table's step leaves out the rows whose moments have decayed to nothing, or never grown.
    """

    _fresh: frozenset[int] = frozenset()
    _tables: frozenset[int] = frozenset()

    def hasten(self, weights: Iterable[keras.Variable]) -> None:
        self._fresh = frozenset(variable_index(self, weight) for weight in weights)

    @property
    def can_update_rows(self) -> bool:
        """Each of these settings works on whole variables or gradients."""
        others = "weight_decay", "use_ema", "clipnorm", "clipvalue", "loss_scale_factor"
        return not any(getattr(self, name) for name in (*others, "gradient_accumulation_steps"))

    def update_by_rows(self, tables: Iterable[keras.Variable]) -> None:
        self._tables = frozenset(variable_index(self, table) for table in tables)

    def takes_rows_of(self, variable: keras.Variable) -> bool:
        """Whether its gradient may be `tf.IndexedSlices`, in which no row occurs twice."""
        return variable_index(self, variable) in self._tables

    def clip_globally(self, gradients: Sequence[Any], largest_norm: float) -> list[Any]:
        """Unlike Keras's, TensorFlow's own makes no copy to square, and keeps slices as slices."""
        return tf.clip_by_global_norm(gradients, largest_norm)[0]

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        index, step = variable_index(self, variable), tf.cast(self.iterations + 1, tf.float32)
        momentum, velocity = adam_moments(self, index)
        rate = tf.cast(learning_rate, tf.float32) * (FRESH_FACTOR if index in self._fresh else 1)
        if isinstance(gradient, tf.IndexedSlices):
            rate *= tf.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
            self._update_rows(gradient, variable, momentum, velocity, rate)
            return
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=momentum.handle,
            v=velocity.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )

    def _update_rows(
        self,
        gradient: tf.IndexedSlices,
        table: tf.Variable,
        momentum: tf.Variable,
        velocity: tf.Variable,
        rate: tf.Tensor,
    ) -> None:
        """A row that is left out would move by less than a millionth of the rate."""
        grid = np.indices([table.shape[0], min(table.shape[1], PROBED_COLUMNS)], np.int32)
        first, second = (one.gather_nd(np.moveaxis(grid, 0, -1)) for one in (momentum, velocity))
        moves = (tf.abs(first) > 1e-6 * self.epsilon) | (second > (0.01 * self.epsilon) ** 2)
        moving = tf.cast(tf.where(tf.reduce_any(moves, 1))[:, 0], gradient.indices.dtype)
        rows = tf.unique(tf.concat([gradient.indices, moving], 0)).y
        touched = tf.range(tf.size(gradient.indices))[:, None]  # They come first among the rows.

        def decayed(moment: tf.Variable, beta: float, news: tf.Tensor) -> tf.Tensor:
            values = tf.tensor_scatter_nd_add(
                moment.sparse_read(rows) * beta, touched, (1 - beta) * news
            )
            moment.scatter_update(tf.IndexedSlices(values, rows))
            return values

        first = decayed(momentum, self.beta_1, gradient.values)
        second = decayed(velocity, self.beta_2, tf.square(gradient.values))
        table.scatter_sub(tf.IndexedSlices(rate * first / (tf.sqrt(second) + self.epsilon), rows))
