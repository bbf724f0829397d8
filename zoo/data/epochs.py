"""Epochs of batches whose number is known beforehand, in an order that a seed decides."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

SAMPLE_WEIGHT = "sample_weight"  # the field of a batch that holds each row's weight


class Arrangement(NamedTuple):
    """How examples are put into batches. By default a batch is filled up to a number of tokens."""

    size: int | None = None  # the rows of a batch, in place of that number
    shuffle: bool = True  # Only batches of a `size` can keep the examples' order.
    weights: np.ndarray | None = None  # one for each example


BY_TOKENS = Arrangement()


class Epochs:
    """`fit` needs that number: it caps every epoch of an unsized data set at the first one's."""

    per_epoch: int

    def epoch(self, seed: int, arrangement: Arrangement = BY_TOKENS) -> tf.data.Dataset:
        """Return every example once, in a new order each time the data set is iterated."""
        seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
        batches = seeds.flat_map(lambda drawn: self._arranged(drawn, arrangement))
        length = self._count_batches(arrangement.size) if arrangement.size else self.per_epoch
        return self._finished(batches, length)

    def stream(self, seed: int, start: int = 0) -> tf.data.Dataset:
        """Return epoch after epoch, from batch `start` on. Only `seed` decides the order."""
        first_epoch, offset = divmod(start, self.per_epoch)
        seeds = tf.data.Dataset.counter((seed << 24) + first_epoch)
        batches = seeds.flat_map(lambda drawn: self._arranged(drawn, BY_TOKENS)).skip(offset)
        return self._finished(batches, tf.data.INFINITE_CARDINALITY)

    def as_one_batch(self, seed: int, weights: np.ndarray | None = None) -> Any:
        """Return all the examples in one batch, in their order."""
        raise NotImplementedError

    def _count_batches(self, size: int) -> int:
        raise NotImplementedError

    def _arranged(self, seed: tf.Tensor, arrangement: Arrangement) -> tf.data.Dataset:
        raise NotImplementedError

    def _finished(self, batches: tf.data.Dataset, length: int) -> tf.data.Dataset:
        return ready_for_fit(batches.apply(tf.data.experimental.assert_cardinality(length)), self)


def ready_for_fit(batches: tf.data.Dataset, origin: object) -> tf.data.Dataset:
    """Return the batches with the options that training needs, and marked with their `origin`."""
    # Every worker makes the same batches and takes its rows, so their number does not matter.
    options, by_rows = tf.data.Options(), tf.data.experimental.AutoShardPolicy.DATA
    options.experimental_distribute.auto_shard_policy = by_rows
    # Nothing here is left to the tuner, and deleting an iterator waits up to a minute for it.
    options.autotune.enabled = False
    batches = batches.prefetch(2).with_options(options)
    batches.origin = origin  # A temporary file of its own lasts as long as the data set.
    return batches


class Numbered(Epochs):
    """Of `count` examples in memory. `take` makes a batch from their numbers and a random seed.

    If some of the given examples were left out, `kept` has the place of each that remains.
    """

    def __init__(
        self,
        count: int,
        size: int,
        take: Callable[[tf.Tensor, tf.Tensor], Any],
        kept: np.ndarray | None = None,
    ) -> None:
        self._count, self._take, self._kept = count, take, kept
        self.per_epoch = self._count_batches(max(size, 1))

    def as_one_batch(self, seed: int, weights: np.ndarray | None = None) -> Any:
        return self._batch(tf.range(self._count), tf.constant([seed, 0], tf.int64), weights)

    def _count_batches(self, size: int) -> int:
        return math.ceil(self._count / size)

    def _arranged(self, seed: tf.Tensor, arrangement: Arrangement) -> tf.data.Dataset:
        size, shuffle, weights = arrangement
        order = permutation(self._count, seed, -1) if shuffle else tf.range(self._count)

        def batch(number: tf.Tensor) -> Any:
            rows = order[number * size :][:size] if size else order[number :: self.per_epoch]
            return self._batch(rows, tf.stack([seed, number]), weights)

        count = self._count_batches(size) if size else self.per_epoch
        return tf.data.Dataset.range(count).map(batch)

    def _batch(self, rows: tf.Tensor, seed: tf.Tensor, weights: np.ndarray | None) -> Any:
        batch = self._take(rows, seed)
        if weights is None:
            return batch
        own = weights if self._kept is None else weights[self._kept]
        return batch | {SAMPLE_WEIGHT: tf.gather(own, rows)}


def permutation(size: int | tf.Tensor, seed: tf.Tensor, salt: int | tf.Tensor) -> tf.Tensor:
    return tf.random.experimental.stateless_shuffle(tf.range(size), [seed, tf.cast(salt, tf.int64)])
