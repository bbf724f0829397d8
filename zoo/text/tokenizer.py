"""What every tokenizer offers."""

import functools
import types
from typing import Any

import keras
import numpy as np
import tensorflow as tf

SPACE = r"\t-\r\x{85}\pZ"  # Unicode's white space, for use inside [ ]
FENCE = b"\xff"  # UTF-8 has no such byte, so no text holds it and no pattern matches across it.


class Tokenizer(keras.layers.Layer):
    """Text to ids and back as TensorFlow ops: the same ops in training and in a SavedModel."""

    vocabulary: tuple[str, ...]
    pad_id = 0
    unknown_id = 1
    start_id = 2
    end_id = 3
    mask_id: Any = None
    strips = True  # whether outer spaces are dropped
    opens = False  # whether its encoder always reads the start id first, as BERT does
    separators = 1  # end ids between the two texts of a pair
    word_prefix = ""  # what makes a word by itself read as it does within a sentence

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name, dtype="float32")
        self.built = True

    @property
    def size(self) -> int:
        """The number of ids."""
        return len(self.vocabulary)

    def encode(self, text: Any) -> tf.RaggedTensor:
        """Strings [batch] -> int32 ids [batch, ragged], without start and end."""
        return self._graphs.encode(tf.convert_to_tensor(text, tf.string))

    def decode(self, ids: Any) -> tf.Tensor:
        """Ids [batch, time] -> strings [batch]. Padding, start and end are left out.

        The rows may differ in length, as in a ragged tensor from `encode` or in a list of lists.
        """
        if isinstance(ids, list | tuple):
            rows = [np.asarray(row, np.int32) for row in ids]
            ids = tf.ragged.constant(rows, tf.int32, ragged_rank=1)
        if isinstance(ids, tf.RaggedTensor):
            ids = ids.to_tensor(self.pad_id)
        return self._graphs.decode(tf.cast(ids, tf.int32))

    def pieces(self, ids: tf.Tensor) -> tf.Tensor:
        """Return each id's vocabulary entry, for display. Padding is the empty string."""
        return tf.where(ids == self.pad_id, "", tf.gather(tf.constant(self.vocabulary), ids))

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        raise NotImplementedError

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        raise NotImplementedError

    @functools.cached_property
    def _graphs(self) -> types.SimpleNamespace:
        """Traced once for all signatures. Outside a graph, keras-nlp would return lists."""

        def encode(text: tf.Tensor) -> tf.RaggedTensor:
            text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")
            return self._encode(tf.strings.strip(text) if self.strips else text)

        def decode(ids: tf.Tensor) -> tf.Tensor:
            is_text = (ids != self.pad_id) & (ids != self.start_id) & (ids != self.end_id)
            return self._decode(tf.ragged.boolean_mask(ids, is_text))

        def on_first_use(function: Any, spec: tf.TensorSpec) -> Any:
            traced = tf.function(function, input_signature=[spec], autograph=False)
            concrete = functools.cache(traced.get_concrete_function)
            return lambda tensor: concrete()(tensor)

        return types.SimpleNamespace(
            encode=on_first_use(encode, tf.TensorSpec([None], tf.string)),
            decode=on_first_use(decode, tf.TensorSpec([None, None], tf.int32)),
        )


def regrouped(pieces: tf.RaggedTensor, parts: tf.RaggedTensor) -> tf.RaggedTensor:
    """Regroup pieces [all parts, piece] and parts [text, part] to pieces [text, piece]."""
    splits = tf.gather(pieces.row_splits, parts.row_splits)
    return tf.RaggedTensor.from_row_splits(pieces.values, splits, validate=False)


def split_around(text: tf.Tensor, *patterns: str) -> tf.RaggedTensor:
    """[text] -> [text, part], cut before and after each match of each pattern in turn.

    tensorflow-text's `regex_split` loses all that follows a NUL.
    """
    for pattern in patterns:
        text = tf.strings.regex_replace(text, pattern, FENCE + rb"\0" + FENCE)
    parts = tf.strings.split(text, FENCE)
    return tf.ragged.boolean_mask(parts, parts != "")
