"""Where a vector stands in its sentence: added to it, or told to its attention."""

from typing import Any

import keras
import keras_hub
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


class RotaryPositions(CompositeLayer):
    """Turns entries i and i + d/2 of a head by the angle t / base^(2i / d) (Su et al. 2021).

    The product of a query and a key then depends only on how far apart they stand.
    """

    def __init__(self, base: float) -> None:
        super().__init__()
        self.turn = keras_hub.layers.RotaryEmbedding(base, sequence_axis=2)

    def call(self, heads: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        """heads [batch, head, time, d], and positions [batch or 1, time]."""
        return self.turn(heads, positions=positions)


class RelativeBias(CompositeLayer):
    """score += B[bucket(key's position - query's), head] (Raffel et al. 2020).

    Half of the buckets hold one distance each, and the others ever wider ranges up to
    `max_distance`. Unless it is `causal`, the two directions share the buckets between them.
    """

    def __init__(self, heads: int, buckets: int, max_distance: int, causal: bool) -> None:
        super().__init__()
        # Muon leaves a weight to Adam when "embedding" is in its name. This one is no linear map.
        self.table = self.add_weight(
            (buckets, heads), "zeros", name="bias_embedding", autocast=False
        )
        distances = np.arange(-max_distance, max_distance + 1)
        each_way = buckets if causal else buckets // 2
        exact, far = each_way // 2, np.maximum(-distances, 0) if causal else np.abs(distances)
        share = np.log(np.float32(np.maximum(far, 1) / exact)) / np.float32(
            np.log(max_distance / exact)
        )
        wide = np.minimum(exact + (share * (each_way - exact)).astype(int), each_way - 1)
        self._buckets = np.where(far < exact, far, wide) + (
            0 if causal else each_way * (distances > 0)
        )
        self.max_distance = max_distance

    def call(self, distances: tf.Tensor) -> tf.Tensor:
        """[batch or 1, query, key] -> [batch or 1, head, query, key]."""
        by_distance = tf.gather(tf.convert_to_tensor(self.table), self._buckets)
        places = tf.clip_by_value(distances, -self.max_distance, self.max_distance)
        bias = tf.gather(by_distance, places + self.max_distance)
        return tf.cast(tf.transpose(bias, [0, 3, 1, 2]), self.compute_dtype)
