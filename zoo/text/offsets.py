"""Where words and tokens stand in a raw text, counted in Unicode characters."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from zoo.text.tokenizer import Tokenizer, regrouped, split_around
from zoo.text.words import never_empty
from zoo_io.text.raw_words import SPACE
from zoo_io.text.token_lengths import characters_begun


class Located(NamedTuple):
    """Words or ids [text, ragged]. `starts` and `ends` have an int32 for each of their values."""

    parts: tf.RaggedTensor
    starts: tf.Tensor
    ends: tf.Tensor


def locate_words(text: tf.Tensor, pattern: str = f"[^{SPACE}]+") -> Located:
    """Find the matches of a pattern that leaves out nothing but spaces."""
    parts = split_around(tf.strings.unicode_transcode(text, "UTF-8", "UTF-8"), pattern)
    lengths = tf.strings.length(parts.values, unit="UTF8_CHAR")
    starts = _before_in_row(parts.with_values(lengths))
    is_word = ~tf.strings.regex_full_match(parts.values, f"[{SPACE}]+")
    words = tf.ragged.boolean_mask(parts, parts.with_values(is_word))
    return Located(words, starts[is_word], (starts + lengths)[is_word])


def locate_tokens(tokenizer: Tokenizer, text: tf.Tensor) -> Located:
    """Tokenise word by word, and share each word's characters out among its tokens.

    Where a tokenizer changes a word's length, the places within that word are approximate.
    """
    words, word_starts, word_ends = locate_words(text)
    pieces = tokenizer.encode(tokenizer.word_prefix + words.values)
    pieces = never_empty(pieces, tokenizer.unknown_id)
    begun = characters_begun(tokenizer.vocabulary, tokenizer.word_prefix, tokenizer.unknown_id)
    counts, word = tf.gather(np.array(begun, np.int32), pieces.values), pieces.value_rowids()
    starts = tf.gather(word_starts, word) + _before_in_row(pieces.with_values(counts))
    limits = tf.gather(word_ends, word)
    is_last = tf.range(tf.size(word, tf.int64)) + 1 == tf.gather(pieces.row_limits(), word)
    ends = tf.where(is_last, limits, tf.minimum(starts + tf.maximum(counts, 1), limits))
    return Located(regrouped(pieces, words), tf.minimum(starts, ends - 1), ends)


def _before_in_row(counts: tf.RaggedTensor) -> tf.Tensor:
    """Return for each value the sum of those before it in its row."""
    totals = tf.cumsum(counts.values, exclusive=True)
    return totals - tf.gather(totals, tf.gather(counts.row_splits, counts.value_rowids()))
