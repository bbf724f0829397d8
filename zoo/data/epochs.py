"""Epochs of batches whose number is known beforehand, in an order that a seed decides."""

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf


class Epochs:
    """`fit` needs that number: it caps every epoch of an unsized data set at the first one's."""

    per_epoch: int

    def epoch(self, seed: int) -> tf.data.Dataset:
        """Return every example once, in a new order each time the data set is iterated."""
        seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
        return self._finished(seeds.flat_map(self._shuffled), self.per_epoch)

    def stream(self, seed: int, start: int = 0) -> tf.data.Dataset:
        """Return epoch after epoch, from batch `start` on. Only `seed` decides the order."""
        first_epoch, offset = divmod(start, self.per_epoch)
        seeds = tf.data.Dataset.counter((seed << 24) + first_epoch)
        batches = seeds.flat_map(self._shuffled).skip(offset)
        return self._finished(batches, tf.data.INFINITE_CARDINALITY)

    def _shuffled(self, seed: tf.Tensor) -> tf.data.Dataset:
        raise NotImplementedError

    def _finished(self, batches: tf.data.Dataset, length: int) -> tf.data.Dataset:
        # Every worker makes the same batches and takes its rows, so their number does not matter.
        options, by_rows = tf.data.Options(), tf.data.experimental.AutoShardPolicy.DATA
        options.experimental_distribute.auto_shard_policy = by_rows
        # Nothing here is left to the tuner, and deleting an iterator waits up to a minute for it.
        options.autotune.enabled = False
        declared = tf.data.experimental.assert_cardinality(length)
        batches = batches.apply(declared).prefetch(2).with_options(options)
        batches.origin = self  # A temporary file of its own lasts as long as the data set.
        return batches


class Numbered(Epochs):
    """Of `count` examples in memory. `take` makes a batch from their numbers and a random seed."""

    def __init__(self, count: int, size: int, take: Callable[[tf.Tensor, tf.Tensor], Any]) -> None:
        self._count, self._take = count, take
        self.per_epoch = math.ceil(count / max(size, 1))

    def _shuffled(self, seed: tf.Tensor) -> tf.data.Dataset:
        order = permutation(self._count, seed, -1)

        def batch(number: tf.Tensor) -> Any:
            return self._take(order[number :: self.per_epoch], tf.stack([seed, number]))

        return tf.data.Dataset.range(self.per_epoch).map(batch)


def permutation(size: int | tf.Tensor, seed: tf.Tensor, salt: int | tf.Tensor) -> tf.Tensor:
    return tf.random.experimental.stateless_shuffle(tf.range(size), [seed, tf.cast(salt, tf.int64)])
