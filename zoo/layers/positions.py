"""Where a vector stands in its sentence, as a vector to add to it."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.layers.composite import CompositeLayer
from zoo.private_apis import is_compiling


class SinusoidalPositions(CompositeLayer):
    """P[t, 2i] = sin(t / 10000^(2i / width)), and cos for 2i + 1 (Vaswani et al. 2017)."""

    def call(self, vectors: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        column = np.arange(vectors.shape[-1])
        rates = np.float32(10000.0 ** (-(column - column % 2) / len(column)))

        def sinusoids(times: tf.Tensor) -> tf.Tensor:
            # In float32, since bfloat16 cannot tell position 256 from 257.
            angles = tf.cast(times, tf.float32)[:, None] * rates
            return tf.cast(tf.where(column % 2 == 0, tf.sin(angles), tf.cos(angles)), vectors.dtype)

        if positions.shape.rank == 1:
            return vectors + sinusoids(positions)
        # XLA must know the table's size beforehand. In an export, no position passes the length.
        last = tf.shape(positions)[1] if is_compiling() else tf.maximum(tf.reduce_max(positions), 0)
        return vectors + tf.gather(sinusoids(tf.range(last + 1)), positions)


class LearnedPositions(CompositeLayer):
    """One trained vector for each of `count` positions (Gehring et al. 2017)."""

    def __init__(self, count: int, width: int, scale: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        normal = keras.initializers.RandomNormal(stddev=scale)
        self.table = self.add_weight((count, width), normal, name="embedding", autocast=False)

    def call(self, vectors: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        return vectors + tf.cast(tf.gather(self.table, positions), vectors.dtype)
