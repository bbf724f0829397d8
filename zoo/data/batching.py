"""Batches of about the same number of tokens, from examples of about the same length.

The examples are read and tokenised once, into pools in a temporary file, which has no name and so
goes with the process, however that ends.
An epoch streams a few pools at a time, so memory does not grow with the corpus. Reading the text
through `Dataset.from_generator` instead would halve the speed of training: that op retunes malloc
for the whole process, so that every large tensor is mapped afresh.
"""

import collections
import itertools
import logging
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from zoo.data.epochs import Epochs, permutation
from zoo_io.errors import InputError

POOL_SIZE = 32_768
POOLS_AT_ONCE = 8

Encode = Callable[[tf.Tensor], dict[str, Any]]
Values = Callable[[slice], Mapping[str, Any]]

log = logging.getLogger(__name__)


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


class Batches(Epochs):
    """Batches of examples that stream, each a sequence of texts.

    `encode` turns texts [examples, fields] into named tensors. Those in `padding` are the token
    fields: ragged ids, whose longest row is the example's length. Its dense tensors have a row of
    any type for each example, and do not count towards the length; nor do the arrays that `values`
    gives for a slice of the examples. If `encode` cuts examples, it says which under `cut`.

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
        self._pool_ends = [0]
        self.per_epoch = read = kept = cut = 0
        first_too_long = None
        texts_spec = tf.TensorSpec([None, None], tf.string)
        encode = tf.function(encode, autograph=False).get_concrete_function(texts_spec)
        examples = iter(examples)
        while texts := list(itertools.islice(examples, POOL_SIZE)):
            given = values(slice(read, read + len(texts))) if values else {}
            read += len(texts)
            encoded = {**encode(tf.constant(texts)), **given}
            cut += int(np.count_nonzero(encoded.pop("cut", ())))
            fits = self._write_pool(encoded, max_length)
            kept += int(fits.sum())
            if first_too_long is None and not fits.all():
                first_too_long = texts[fits.argmin()][0][:40]
        if not kept:
            raise InputError(
                f"none of the {read} examples fits in {max_length} tokens. "
                "Put one sentence on each line, or raise max_length."
            )
        if cut:
            log.warning(f"Cut {cut} of {read} examples to max_length, {max_length} tokens.")
        if first_too_long is not None:
            log.warning(
                f"Left out {read - kept} of {read} examples that are longer than max_length, "
                f"{max_length} tokens. The first begins {first_too_long!r}."
            )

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
        self.per_epoch += len(ends) - 1
        return lengths <= max_length

    def _shuffled(self, seed: tf.Tensor) -> tf.data.Dataset:
        def read(number: tf.Tensor) -> tf.data.Dataset:
            start, end = (tf.gather(ends, number + side) for side in (0, 1))
            pool = tf.data.FixedLengthRecordDataset(path, end - start, start, ends[-1] - end)
            return pool.flat_map(lambda record: self._read_pool(record, seed, number))

        path, ends = f"/dev/fd/{self._file.fileno()}", tf.constant(self._pool_ends, tf.int64)
        order = permutation(len(self._pool_ends) - 1, seed, -1)
        return tf.data.Dataset.from_tensor_slices(order).interleave(read, POOLS_AT_ONCE)

    def _read_pool(self, pool: tf.Tensor, seed: tf.Tensor, number: tf.Tensor) -> tf.data.Dataset:
        count = 2 + 2 * len(self._padding)
        stored = tf.unstack(tf.io.parse_tensor(pool, tf.string), count + len(self._value_specs))
        ends, lengths, *parts = (
            tf.reshape(tf.io.parse_tensor(part, tf.int32), [-1]) for part in stored[:count]
        )
        values = {
            name: tf.ensure_shape(tf.io.parse_tensor(part, spec.dtype), spec.shape)
            for (name, spec), part in zip(self._value_specs.items(), stored[count:], strict=True)
        }
        # Examples of one length change places, so batches differ but their number does not.
        mixed = permutation(tf.size(lengths), seed, 2 * number)
        order = tf.gather(mixed, tf.argsort(-tf.gather(lengths, mixed), stable=True))

        def batch(bucket: tf.Tensor) -> dict[str, tf.Tensor]:
            rows = order[ends[bucket] : ends[bucket + 1]]
            fields = zip(self._padding.items(), parts[::2], parts[1::2], strict=True)
            found = {
                name: tf.gather(
                    tf.RaggedTensor.from_row_splits(*ids, validate=False), rows
                ).to_tensor(pad_id)
                for (name, pad_id), *ids in fields
            }
            found |= {name: tf.gather(field, rows) for name, field in values.items()}
            if self._needs_passes:
                size = tf.size(rows) * lengths[rows[0]]
                found["passes"] = tf.fill(tf.shape(rows), (size - 1) // self._tokens + 1)
            return found

        buckets = permutation(tf.size(ends) - 1, seed, 2 * number + 1)
        return tf.data.Dataset.from_tensor_slices(buckets).map(batch)
