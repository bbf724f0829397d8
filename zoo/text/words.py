"""Text as words between spaces, and as sentences: which pieces belong to which."""

import re

import tensorflow as tf

from zoo.text.tokenizer import Tokenizer, regrouped

ENDS_A_SENTENCE = re.compile(r"(?:[.!?।。！？]|^<0x0A>|Ċ)[\"')\]”’]*$")


def word_pieces(tokenizer: Tokenizer, text: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
    """Return the words [sentence, word], and at least one token of each [all words, token]."""
    words = tf.strings.split(text)
    pieces = tokenizer.encode(tokenizer.word_prefix + words.values)
    return words, never_empty(pieces, tokenizer.unknown_id)


def never_empty(rows: tf.RaggedTensor, filler: int) -> tf.RaggedTensor:
    lengths = rows.row_lengths()
    return _between([], rows, lengths, filler, tf.maximum(lengths, 1))


def framed(
    tokenizer: Tokenizer, ids: tf.RaggedTensor, opens: bool = False, room: int | None = None
) -> tf.RaggedTensor:
    """Return each row's first `room` ids and the end id; if it `opens`, after the start id."""
    kept = ids.row_lengths() if room is None else tf.minimum(ids.row_lengths(), room)
    return _between([tokenizer.start_id] * opens, ids, kept, tokenizer.end_id, kept + (opens + 1))


def _between(
    first: list[int], rows: tf.RaggedTensor, kept: tf.Tensor, last: int, lengths: tf.Tensor
) -> tf.RaggedTensor:
    """Rows of `lengths`: `first`, if there is one, then the `kept` values, then `last`."""
    places = tf.ragged.range(lengths)
    row, place = _row_of_each(places), places.values - len(first)
    own = tf.gather(rows.row_splits, row) + place + (1 + len(first))
    index = tf.where(place < 0, tf.ones_like(own), tf.where(place < tf.gather(kept, row), own, 0))
    return places.with_values(tf.gather(tf.concat([[last, *first], rows.values], 0), index))


def _row_of_each(rows: tf.RaggedTensor) -> tf.Tensor:
    """`value_rowids`, like ragged slices and joins, takes many ops for an export to load."""
    places = tf.range(tf.size(rows.values, tf.int64))
    return tf.searchsorted(rows.row_splits[1:], places, "right")


def by_word(
    tokenizer: Tokenizer, text: tf.Tensor, opens: bool = False, room: int | None = None
) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
    """Return the ids, `framed`, and the number of each one's word: -1 for the frame."""
    words, pieces = word_pieces(tokenizer, text)
    ids = regrouped(pieces, words)
    numbers = tf.gather(tf.ragged.range(words.row_lengths()).values, _row_of_each(pieces))
    numbers, ids = ids.with_values(tf.cast(numbers, tf.int32)), framed(tokenizer, ids, opens, room)
    lengths = ids.row_lengths()
    return ids, _between([-1] * opens, numbers, lengths - (opens + 1), -1, lengths)


def sentence_positions(tokenizer: Tokenizer, ids: tf.Tensor) -> tf.Tensor:
    """Return each id's place in its sentence, for ids [batch, time].

    A sentence ends after a run of full stops, question or exclamation marks, and line ends.
    """
    ends = tf.gather([bool(ENDS_A_SENTENCE.search(token)) for token in tokenizer.vocabulary], ids)
    after_an_end = tf.pad(ends, [[0, 0], [1, 0]])[:, :-1]
    starts = after_an_end & ~ends & (ids != tokenizer.end_id) & (ids != tokenizer.pad_id)
    sentence = tf.cumsum(tf.cast(starts, tf.int32), 1)
    return tf.range(tf.shape(ids)[1]) - tf.searchsorted(sentence, sentence)
