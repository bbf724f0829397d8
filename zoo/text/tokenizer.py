"""What every tokenizer offers."""

from typing import Any

import keras
import tensorflow as tf

# Ids 0 to 3 of every learnt vocabulary. No text is ever read as one of these.
SPECIAL_PIECES = ("<pad>", "<unk>", "<s>", "</s>")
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
        text = tf.strings.unicode_transcode(tf.convert_to_tensor(text, tf.string), "UTF-8", "UTF-8")
        return self._in_graph(self._encode, tf.strings.strip(text) if self.strips else text)

    def decode(self, ids: Any) -> tf.Tensor:
        """Ids [batch, time] -> strings [batch]. Padding, start and end are left out."""
        ids = tf.cast(ids, tf.int32)
        is_text = (ids != self.pad_id) & (ids != self.start_id) & (ids != self.end_id)
        return self._in_graph(self._decode, tf.ragged.boolean_mask(ids, is_text))

    def pieces(self, ids: tf.Tensor) -> tf.Tensor:
        """Each id's vocabulary entry, for display. Padding is the empty string."""
        return tf.where(ids == self.pad_id, "", tf.gather(tf.constant(self.vocabulary), ids))

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        raise NotImplementedError

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        raise NotImplementedError

    def _in_graph(self, method: Any, argument: Any) -> Any:
        # Outside a graph, keras-nlp switches to a second implementation that returns lists.
        if tf.executing_eagerly():
            method = tf.function(method, autograph=False).get_concrete_function(argument)
        return method(argument)


def regrouped(pieces: tf.RaggedTensor, parts: tf.RaggedTensor) -> tf.RaggedTensor:
    """From pieces [all parts, piece] and parts [text, part] to pieces [text, piece]."""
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
