"""Batches of about the same number of tokens, from examples of about the same length.

The examples are read and tokenised once, into pools in a temporary file, which has no name and so
goes with the process, however that ends.
An epoch streams a few pools at a time, so memory does not grow with the corpus. Reading the text
through `Dataset.from_generator` instead would halve the speed of training: that op retunes malloc
for the whole process, so that every large tensor is mapped afresh.
"""

import collections
import itertools
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from zoo.data.epochs import SAMPLE_WEIGHT, Arrangement, Epochs, permutation
from zoo.data.too_long import LengthTally
from zoo_io.errors import InputError

POOL_SIZE = 32_768
POOLS_AT_ONCE = 8
EXAMPLE = "example"  # the field that says which example each row comes from

Batch = dict[str, tf.Tensor]
Encode = Callable[[tf.Tensor], dict[str, Any]]
Values = Callable[[slice], Mapping[str, Any]]


class Pool(NamedTuple):
    """Examples that are stored, read and shuffled together."""

    ends: tf.Tensor  # of its batches, if the examples are sorted longest first
    lengths: tf.Tensor
    ids: dict[str, tf.RaggedTensor]
    values: dict[str, tf.Tensor]


class MinimumBatch(NamedTuple):
    """A batch with an example of over `length` tokens holds at least this many `examples`."""

    length: int
    examples: int


def bucket_ends(
    lengths: Sequence[int], tokens: int, minimum: MinimumBatch | None = None
) -> list[int]:
    """Return where to cut lengths, longest first, so that no padded batch exceeds `tokens`.

    A batch exceeds it only to hold one example, or to hold the `minimum`.
    """
    ends = [0]
    while ends[-1] < len(lengths):
        longest = int(lengths[ends[-1]])
        fewest = minimum.examples if minimum and longest > minimum.length else 1
        ends.append(min(ends[-1] + max(fewest, tokens // longest), len(lengths)))
    return ends


def padded(rows: tf.RaggedTensor, value: int | str) -> tf.Tensor:
    """Pad the rows to at least one column, even if there is no row, since an RNN needs a step."""
    width = tf.maximum(tf.reduce_max(rows.row_lengths()), 1)
    return rows.to_tensor(value, shape=[rows.nrows(), width])


def _as_tensor(examples: Sequence[Sequence[str]], before: int) -> tf.Tensor:
    for number, cells in enumerate(examples, before + 1):
        if isinstance(cells, str) or not all(isinstance(cell, str | bytes) for cell in cells):
            raise InputError(f"example {number} is {cells!r}, and not a tuple of strings.")
    return tf.constant(examples)


class Batches(Epochs):
    """Batches of examples that stream, each a sequence of texts.

    `encode` turns texts [examples, fields] into named tensors. Those in `padding` are the token
    fields: ragged ids, whose longest row is the example's length. Its dense tensors have a row of
    any type for each example, and do not count towards the length; nor do the arrays that `values`
    gives for a slice of the examples. If `encode` cuts examples, it says which under `cut`.
    If it makes several rows of one example, it gives each row's example under `EXAMPLE`.

    If `minimum` makes any batch larger than `tokens`, every batch has the field `passes` [rows]:
    the number of parts in which it must be taken for each to hold about `tokens`.
    """

    def __init__(
        self,
        examples: Iterable[Sequence[str]],
        encode: Encode,
        padding: Mapping[str, int],
        tokens: int,
        max_length: int,
        minimum: MinimumBatch | None = None,
        values: Values | None = None,
    ) -> None:
        self._padding, self._tokens, self._minimum = dict(padding), tokens, minimum
        self._needs_passes = False
        self._value_specs: dict[str, tf.TensorSpec] = {}
        self._length_counts: collections.Counter[int] = collections.Counter()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (the data sets hold it open)
        self._pool_ends, self._pool_rows = [0], list[int]()
        self.per_epoch = 0
        tally, examples = LengthTally(max_length), iter(examples)
        while texts := list(itertools.islice(examples, POOL_SIZE)):
            given = values(slice(tally.read, tally.read + len(texts))) if values else {}
            encoded = {**encode(_as_tensor(texts, tally.read)), **given}
            tally.cut += int(np.count_nonzero(encoded.pop("cut", ())))
            rows = tf.range(encoded[next(iter(padding))].nrows())
            encoded[EXAMPLE] = tally.read + encoded.get(EXAMPLE, rows)
            fits = self._write_pool(encoded, max_length)
            tally.read += len(texts)
            tally.kept += int(fits.sum())
            if tally.first_left_out is None and not fits.all():
                tally.first_left_out = texts[fits.argmin()][0][:40]
        tally.report()

    def length_quantile(self, share: float) -> int:
        """Return the number of tokens that this share of the examples does not exceed."""
        lengths, counts = zip(*sorted(self._length_counts.items()), strict=True)
        return int(lengths[np.searchsorted(np.cumsum(counts), share * sum(counts))])

    def _write_pool(self, fields: dict[str, Any], max_length: int) -> np.ndarray:
        """Store the examples that are short enough, and return which those are."""
        lengths = np.max([fields[name].row_lengths().numpy() for name in self._padding], axis=0)
        fitting = np.flatnonzero(lengths <= max_length)
        longest_first = np.sort(lengths[fitting])[::-1]
        self._length_counts.update(longest_first.tolist())
        ends = bucket_ends(longest_first.tolist(), self._tokens, self._minimum)
        rows, widths = np.diff(ends), longest_first[ends[:-1]]
        self._needs_passes |= bool(np.any((rows > 1) & (rows * widths > self._tokens)))
        parts = [ends, lengths[fitting]]
        for name in self._padding:
            kept = tf.gather(fields[name], fitting)
            parts += [kept.values, kept.row_splits]
        serialized = [tf.io.serialize_tensor(tf.cast(part, tf.int32)) for part in parts]
        for name, field in fields.items():
            if not isinstance(field, tf.RaggedTensor):
                kept = tf.gather(field, fitting)
                self._value_specs[name] = tf.TensorSpec([None, *kept.shape[1:]], kept.dtype)
                serialized.append(tf.io.serialize_tensor(kept))
        self._file.write(tf.io.serialize_tensor(serialized).numpy())
        self._file.flush()
        self._pool_ends.append(self._file.tell())
        self._pool_rows.append(len(fitting))
        self.per_epoch += len(ends) - 1
        return lengths <= max_length

    def as_one_batch(self, seed: int, weights: np.ndarray | None = None) -> Batch:
        if len(self._pool_rows) != 1:
            raise InputError(f"a batch holds from 1 to {POOL_SIZE:,} examples.")
        pool = self._parse(os.pread(self._file.fileno(), self._pool_ends[1], 0))
        return self._take(pool, tf.range(self._pool_rows[0]), weights)

    def _count_batches(self, size: int) -> int:
        return sum(math.ceil(rows / size) for rows in self._pool_rows)

    def _arranged(self, seed: tf.Tensor, arrangement: Arrangement) -> tf.data.Dataset:
        def read(number: tf.Tensor) -> tf.data.Dataset:
            start, end = (tf.gather(ends, number + side) for side in (0, 1))
            stored = tf.data.FixedLengthRecordDataset(path, end - start, start, ends[-1] - end)
            divide = self._by_rows if arrangement.size else self._by_tokens
            return stored.flat_map(
                lambda record: divide(self._parse(record), seed, number, arrangement)
            )

        path, ends = f"/dev/fd/{self._file.fileno()}", tf.constant(self._pool_ends, tf.int64)
        pools = len(self._pool_rows)
        if not arrangement.shuffle:
            return tf.data.Dataset.range(pools).flat_map(read)
        order = permutation(pools, seed, -1)
        return tf.data.Dataset.from_tensor_slices(order).interleave(read, POOLS_AT_ONCE)

    def _by_rows(
        self, pool: Pool, seed: tf.Tensor, number: tf.Tensor, arrangement: Arrangement
    ) -> tf.data.Dataset:
        count = tf.size(pool.lengths)
        order = permutation(count, seed, 2 * number) if arrangement.shuffle else tf.range(count)
        rows = tf.data.Dataset.from_tensor_slices(order).batch(arrangement.size)
        return rows.map(lambda rows: self._take(pool, rows, arrangement.weights))

    def _by_tokens(
        self, pool: Pool, seed: tf.Tensor, number: tf.Tensor, arrangement: Arrangement
    ) -> tf.data.Dataset:
        # Examples of one length change places, so batches differ but their number does not.
        mixed = permutation(tf.size(pool.lengths), seed, 2 * number)
        order = tf.gather(mixed, tf.argsort(-tf.gather(pool.lengths, mixed), stable=True))

        def batch(bucket: tf.Tensor) -> Batch:
            rows = order[pool.ends[bucket] : pool.ends[bucket + 1]]
            found = self._take(pool, rows, arrangement.weights)
            if self._needs_passes:
                size = tf.size(rows) * pool.lengths[rows[0]]
                found["passes"] = tf.fill(tf.shape(rows), (size - 1) // self._tokens + 1)
            return found

        buckets = permutation(tf.size(pool.ends) - 1, seed, 2 * number + 1)
        return tf.data.Dataset.from_tensor_slices(buckets).map(batch)

    def _parse(self, record: tf.Tensor | bytes) -> Pool:
        count = 2 + 2 * len(self._padding)
        stored = tf.unstack(tf.io.parse_tensor(record, tf.string), count + len(self._value_specs))
        ends, lengths, *parts = (
            tf.reshape(tf.io.parse_tensor(part, tf.int32), [-1]) for part in stored[:count]
        )
        ids = {
            name: tf.RaggedTensor.from_row_splits(values, splits, validate=False)
            for name, values, splits in zip(self._padding, parts[::2], parts[1::2], strict=True)
        }
        values = {
            name: tf.ensure_shape(tf.io.parse_tensor(part, spec.dtype), spec.shape)
            for (name, spec), part in zip(self._value_specs.items(), stored[count:], strict=True)
        }
        return Pool(ends, lengths, ids, values)

    def _take(self, pool: Pool, rows: tf.Tensor, weights: np.ndarray | None) -> Batch:
        batch = {
            name: padded(tf.gather(ids, rows), self._padding[name])
            for name, ids in pool.ids.items()
        }
        batch |= {name: tf.gather(field, rows) for name, field in pool.values.items()}
        examples = batch.pop(EXAMPLE)
        return batch if weights is None else batch | {SAMPLE_WEIGHT: tf.gather(weights, examples)}
