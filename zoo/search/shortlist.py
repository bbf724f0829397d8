"""A search that weighs, for each source, only the ids that its translation is likely to need."""

import base64
import itertools
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
import pydantic
import tensorflow as tf
from scipy import sparse

from zoo_io.errors import InputError
from zoo_io.options import Options

FREQUENT = 200  # target ids that every source may use
PAIRS_AT_ONCE = 2000

Ids = Sequence[int]


class Candidates(NamedTuple):
    """The search numbers the ids by their place in `ids`."""

    ids: tf.Tensor  # those that any source of the batch may use, in rising order
    allowed: tf.Tensor  # bool [batch, ids]: each source's own

    def place_of(self, number: int) -> tf.Tensor:
        return tf.searchsorted(self.ids, [number])[0]


class Shortlist(Options):
    """For each source id, the `size` target ids with the highest Dice coefficient:

        2 pairs(source id, target id) / (pairs(source id) + pairs(target id))

    It is part of a model's config, so the table is stored as text.
    """

    size: pydantic.PositiveInt
    frequent: tuple[int, ...]
    table: str  # little-endian int32 [source ids, size], compressed, in base64

    @classmethod
    def learn(
        cls, pairs: Iterable[tuple[Ids, Ids]], vocabularies: tuple[int, int], size: int
    ) -> Self:
        """`vocabularies` are the numbers of source ids and of target ids."""
        together = sparse.csr_array(vocabularies, dtype=np.float32)
        alone, pairs = [np.zeros(count) for count in vocabularies], iter(pairs)
        while chunk := list(itertools.islice(pairs, PAIRS_AT_ONCE)):
            sources, targets = map(_occurrences, zip(*chunk, strict=True), vocabularies)
            together += sources.T @ targets
            alone = [alone[0] + sources.sum(0), alone[1] + targets.sum(0)]
        if not alone[1].any():
            raise InputError("a shortlist needs pairs to learn from. Give those of training.")
        frequent = np.argsort(-alone[1], kind="stable")[:FREQUENT]
        is_rare = ~np.isin(np.arange(vocabularies[1]), frequent)
        size = min(size, vocabularies[1])
        table = np.full((vocabularies[0], size), frequent[0], "<i4")
        for source, (start, end) in enumerate(itertools.pairwise(together.indptr)):
            seen = together.indices[start:end]
            dice = is_rare[seen] * together.data[start:end] / (alone[0][source] + alone[1][seen])
            best = seen[np.lexsort((seen, -dice))[:size]]
            table[source, : len(best)] = best
        packed = base64.b64encode(zlib.compress(table.tobytes())).decode()
        return cls(size=size, frequent=tuple(frequent.tolist()), table=packed)

    def candidates(
        self, source: tf.Tensor, pad_id: int, always: Ids, vocabulary: int, copies: bool
    ) -> Candidates:
        """Return those of padded sources [batch, time]. If it `copies`, their own ids are too."""
        table = np.frombuffer(zlib.decompress(base64.b64decode(self.table)), "<i4")
        wanted = tf.gather(table.reshape(-1, self.size), source)
        if copies:
            wanted = tf.concat([wanted, source[:, :, None]], 2)
        wanted = tf.where((source != pad_id)[:, :, None], wanted, always[0])
        batch, time, each = tf.unstack(tf.shape(wanted), 3)
        counts = tf.math.bincount(
            tf.reshape(wanted, [batch, time * each]), None, vocabulary, vocabulary, axis=-1
        )
        allowed = (counts > 0) | np.isin(np.arange(vocabulary), [*always, *self.frequent])
        is_used = tf.reduce_any(allowed, 0) | np.isin(np.arange(vocabulary), always)
        ids = tf.cast(tf.where(is_used)[:, 0], tf.int32)
        return Candidates(ids, tf.ensure_shape(tf.gather(allowed, ids, axis=1), [None, None]))


def _occurrences(rows: Sequence[Ids], vocabulary: int) -> sparse.csr_array:
    """Return [rows, vocabulary], with 1 where a row holds an id."""
    distinct = [np.unique(np.asarray(row, np.int32)) for row in rows]
    ids, starts = np.concatenate(distinct), np.cumsum([0, *map(len, distinct)])
    return sparse.csr_array((np.ones(len(ids), np.float32), ids, starts), (len(rows), vocabulary))
