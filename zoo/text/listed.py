"""A tokenizer whose every piece is looked up whole."""

from collections.abc import Sequence

import tensorflow as tf

from zoo.text.tokenizer import Tokenizer
from zoo_io.defaults import SPECIAL_PIECES


class ListedTokenizer(Tokenizer):
    """A subclass cuts a text into pieces, and calls `look_up`."""

    def __init__(self, pieces: Sequence[str], name: str | None = None) -> None:
        super().__init__(name)
        pieces = list(dict.fromkeys(piece for piece in pieces if piece not in SPECIAL_PIECES))
        self.vocabulary = (*SPECIAL_PIECES, *pieces)
        ids = list(range(len(SPECIAL_PIECES), self.size))
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(pieces, ids, value_dtype=tf.int32), self.unknown_id
        )

    def look_up(self, pieces: tf.RaggedTensor) -> tf.RaggedTensor:
        return pieces.with_values(self.table.lookup(pieces.values))

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        pieces = tf.gather(tf.constant(self.vocabulary), ids)
        return tf.strings.reduce_join(pieces, 1, separator=" ")
