"""Splitting text into sentences and joining their translations, with TensorFlow's own ops.

The sentence breakers of tensorflow-text split after `Dr.` and `3.`, and pysbd needs Python, which
an export does not have.
"""

from typing import NamedTuple

import tensorflow as tf

from zoo.text.tokenizer import FENCE
from zoo_io.text.sentence_patterns import (
    BLANK_LINE,
    CLOSERS,
    DOUBTFUL_END,
    GAP,
    GOES_ON,
    HAN_OR_KANA,
    HAS_CAPITALS,
    LIST_MARKER,
    NEEDS_NO_SPACE,
    NO_END,
    POSSIBLE_END,
    STARTS_IN_CAPITALS,
    STARTS_IN_LOWER_CASE,
    STARTS_WITH_A_FIRST_WORD,
    STOP,
    WIDE_CLOSER,
    WIDE_STOP,
)


class Sentences(NamedTuple):
    """The sentences of a batch of texts, in order. Every text has at least one."""

    text: tf.Tensor  # strings [sentence]
    rows: tf.Tensor  # int32 [sentence]: the number of the text that each belongs to


def split_sentences(text: tf.Tensor) -> Sentences:
    """Split strings [batch]. A text of one sentence, or a blank one, is returned as it is."""
    text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")
    fenced = tf.strings.regex_replace(text, POSSIBLE_END, rb"\0" + FENCE)
    indices, fragments, _ = tf.raw_ops.StringSplitV2(input=fenced, sep=FENCE)
    rows, is_first = tf.cast(indices[:, 0], tf.int32), indices[:, 1] == 0

    def previous(values: tf.Tensor, default: str | bool) -> tf.Tensor:
        return tf.where(is_first, default, tf.concat([[default], values], 0)[:-1])

    before = previous(fragments, "")
    has_capitals = tf.gather(_matches(text, HAS_CAPITALS), rows)
    may_begin = _matches(fragments, STARTS_IN_CAPITALS) | (
        ~has_capitals & _matches(fragments, STARTS_IN_LOWER_CASE)
    )
    surely_begins = _matches(fragments, STARTS_WITH_A_FIRST_WORD)
    goes_on = _matches(previous(before, "") + before, f".*{NO_END}")  # `z. B.` is two fragments.
    for left, right in GOES_ON:
        goes_on |= _matches(before, left) & _matches(fragments, right)
    begins = may_begin & ~goes_on & (surely_begins | ~_matches(before, f".*{DOUBTFUL_END}"))
    begins |= is_first | (_matches(before, f".*{BLANK_LINE}") & (fragments != ""))
    begins &= ~previous(begins & _matches(fragments, LIST_MARKER), False)

    is_followed = tf.concat([begins & ~is_first, [False]], 0)[1:]
    fragments = tf.where(
        is_followed, tf.strings.regex_replace(fragments, f"{GAP}+$", ""), fragments
    )
    numbers = tf.cumsum(tf.cast(begins, tf.int32)) - 1
    rows = tf.gather(rows, tf.where(begins)[:, 0])
    return Sentences(tf.strings.unsorted_segment_join(fragments, numbers, tf.size(rows)), rows)


def ends_like_a_sentence(text: tf.Tensor) -> tf.Tensor:
    """Return whether each string ends in a word and a full stop, a question mark or the like."""
    closers = f"(?:{CLOSERS}|{WIDE_CLOSER}*)"
    return _matches(text, rf".*[\pL\pM]{closers}{GAP}?(?:{STOP}|{WIDE_STOP})+{closers}{GAP}*")


def may_be_a_sentence(text: tf.Tensor) -> tf.Tensor:
    """Return whether each string ends like a sentence, or in a script that needs no full stop."""
    unpunctuated = rf".*(?:{HAN_OR_KANA}|[\p{{Thai}}\p{{Lao}}\p{{Tibetan}}]){GAP}*"
    return ends_like_a_sentence(text) | _matches(text, unpunctuated)


def with_separator(sentences: tf.Tensor) -> tf.Tensor:
    """Append to each sentence what stands between it and the next one in its script.

    That is a space, except in Chinese and Japanese that is not itself written with spaces.
    """
    needs_none = _matches(sentences, NEEDS_NO_SPACE)
    return tf.where(needs_none, sentences, sentences + " ")


def _matches(text: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(text, f"(?s){pattern}")
