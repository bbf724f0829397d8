"""Carrying placeholders and tags through a translation in the graph, even unknown ones.

The model reads a known placeholder in place of an unknown one, or else none. Afterwards the
output's placeholders are made to be exactly those of the source.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from zoo.search.rules import IMPOSSIBLE
from zoo.text import Tokenizer
from zoo.text.tokenizer import FENCE
from zoo_io.defaults import SPECIAL_PIECES
from zoo_io.text.placeholders import (
    HELD_SPACE,
    IN_THE_GRAPH,
    MOST_IN_A_TEXT,
    SENTENCE_END,
    stand_ins,
)

Outputs = dict[str, tf.Tensor]


class Marked(NamedTuple):
    """Each text is plain[0] marks[0] plain[1] marks[1] …, and both are padded with ""."""

    plain: tf.Tensor
    marks: tf.Tensor

    @classmethod
    def of(cls, text: tf.Tensor) -> "Marked":
        text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")
        fenced = tf.strings.regex_replace(text, IN_THE_GRAPH, FENCE + rb"\0" + FENCE)
        fences = tf.strings.length(fenced) - tf.strings.length(text)
        parts = tf.strings.split(tf.where(fences > 2 * MOST_IN_A_TEXT, text, fenced), FENCE)
        width = tf.maximum(tf.reduce_max(parts.row_lengths()), 1) + 1
        dense = parts.to_tensor("", shape=[parts.nrows(), width])
        return cls(dense[:, 0::2], dense[:, 1::2])

    def joined(self, marks: tf.Tensor) -> tf.Tensor:
        return tf.strings.reduce_join(self.plain + marks, 1)


def whole_placeholders(*tokenizers: Tokenizer) -> list[str]:
    """Return the placeholders that are one token of every one of these vocabularies."""
    shared = set.intersection(*(set(tokenizer.vocabulary) for tokenizer in tokenizers))
    pieces = {piece.lstrip("\u2581") for piece in shared - {*SPECIAL_PIECES}}
    found = (piece for piece in pieces if re.fullmatch(IN_THE_GRAPH, piece))
    return sorted(found, key=lambda piece: (piece.replace("/", ""), piece))


def spellable(tokenizer: Tokenizer, marks: tf.Tensor) -> tf.Tensor:
    """Return whether the tokenizer reads each string as plain text, with no unknown token."""
    ids = tokenizer.encode(tf.reshape(marks, [-1]))
    special = [tokenizer.unknown_id, tokenizer.pad_id, tokenizer.start_id, tokenizer.end_id]
    is_special = ids.with_values(tf.reduce_any(ids.values[:, None] == special, 1))
    return tf.reshape(~tf.reduce_any(is_special, 1), tf.shape(marks))


def without_unspellable(tokenizer: Tokenizer, text: tf.Tensor) -> tf.Tensor:
    """Take out of training texts the placeholders that the model could never write."""
    marked = Marked.of(text)
    return marked.joined(tf.where(spellable(tokenizer, marked.marks), marked.marks, ""))


class Keeper:
    """`known` are the model's own placeholders. One that `spells` them reads any as it is."""

    def __init__(self, tokenizer: Tokenizer, known: Sequence[str], spells: bool) -> None:
        self._tokenizer, self._known, self._spells = tokenizer, list(known), spells

    def description(self) -> dict[str, Any]:
        return {"known": self._known, "spells": self._spells}

    def around(self, write: Callable[[tf.Tensor], Outputs], text: tf.Tensor) -> Outputs:
        """Return what `write` does, which is `text` and `score` [row, n_best]."""
        source = Marked.of(text)
        fed, has_any = self._fed(source.marks), source.marks[:, 0] != ""
        found = write(tf.where(has_any, source.joined(fed), text))
        places = tf.where(has_any[:, None] & (found["score"] > IMPOSSIBLE))

        def mended() -> tf.Tensor:
            plain, marks, read = (tf.gather(part, places[:, 0]) for part in (*source, fed))
            lines = _restored(tf.gather_nd(found["text"], places), Marked(plain, marks), read)
            return tf.tensor_scatter_nd_update(found["text"], places, lines)

        return found | {"text": tf.cond(tf.size(places) > 0, mended, lambda: found["text"])}

    def _fed(self, marks: tf.Tensor) -> tf.Tensor:
        """Return what the model reads in place of each."""
        if not self._known:
            is_read = spellable(self._tokenizer, marks) if self._spells else False
            return tf.where(is_read, marks, "")
        spare = tf.constant(stand_ins(self._known))
        is_known = tf.reduce_any(marks[:, :, None] == self._known, 2)
        is_used = tf.reduce_any(marks[:, :, None] == spare, 1)
        wanted = tf.where(is_known | (marks == ""), "", _kinds(marks))
        pairs = _paired(wanted, tf.where(is_used, "", _kinds(spare)))
        return tf.where(is_known, marks, _picked(pairs, spare[None]))


def _kinds(marks: tf.Tensor) -> tf.Tensor:
    is_tag, is_closing = (tf.strings.regex_full_match(marks, f"(?s){a}.*") for a in ("<", "</"))
    return tf.where(is_closing, ">", tf.where(is_tag, "<", "{"))


def _paired(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Pair the k-th of each key in a row of `left` with its k-th in `right`. "" has no partner."""

    def ranks(keys: tf.Tensor) -> tf.Tensor:
        same = tf.cast(keys[:, :, None] == keys[:, None, :], tf.int32)
        return tf.reduce_sum(tf.linalg.band_part(same, -1, 0), 2)

    is_alike = (left[:, :, None] == right[:, None, :]) & (left != "")[:, :, None]
    return is_alike & (ranks(left)[:, :, None] == ranks(right)[:, None, :])


def _picked(pairs: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    """Return for each place on the left the strings that it is paired with, joined."""
    return tf.strings.reduce_join(tf.where(pairs, right[:, None, :], ""), 2)


def _restored(lines: tf.Tensor, source: Marked, fed: tf.Tensor) -> tf.Tensor:
    """Give each written placeholder its source's spelling, drop invented ones, add lost ones."""
    output = Marked.of(lines)
    pairs = _paired(output.marks, fed)
    invented = (output.marks != "") & ~tf.reduce_any(pairs, 2)
    lost = (source.marks != "") & ~tf.reduce_any(pairs, 1)
    pairs |= _paired(
        tf.where(invented, _kinds(output.marks), ""), tf.where(lost, _kinds(source.marks), "")
    )
    held = tf.strings.regex_replace(source.marks, " ", HELD_SPACE)
    lost_marks = tf.where(tf.reduce_any(pairs, 1), "", held)
    lines = _inserted(output.joined(_picked(pairs, held)), source.plain, lost_marks)
    lines = tf.strings.strip(tf.strings.regex_replace(lines, " +", " "))
    return tf.strings.regex_replace(lines, r"\x00", " ")


def _inserted(lines: tf.Tensor, plain: tf.Tensor, marks: tf.Tensor) -> tf.Tensor:
    """Put each mark after as large a share of the line's words as it follows in the source."""
    matches = tf.strings.regex_full_match
    body = tf.strings.regex_replace(lines, rf"\s*{SENTENCE_END}+\s*$", "")
    tail = tf.strings.substr(lines, tf.strings.length(body), tf.strings.length(lines))
    words = tf.strings.split(body)
    count = tf.cast(words.row_lengths(), tf.int32)[:, None]

    # The source's words are counted as the runs that hold a letter or a digit.
    runs = tf.strings.regex_replace(plain, r"\S*[\pL\pN]\S*", HELD_SPACE)
    source_words = tf.strings.length(tf.strings.regex_replace(runs, r"[^\x00]", ""))
    before, total = tf.cumsum(source_words, 1), tf.reduce_sum(source_words, 1, keepdims=True)
    slots = (2 * before * count + total) // tf.maximum(2 * total, 1)
    ends = tf.cast(matches(plain, rf"(?s).*{SENTENCE_END}\s*"), tf.int32)
    follows_tail = (before == total) & (tf.cumsum(ends, 1, reverse=True, exclusive=True) == 0)
    slots = tf.where(follows_tail & (total > 0), count + 1, slots)

    following = tf.concat([plain[:, 1:], tf.fill([tf.size(lines), 1], "")], 1)
    spaces = (matches(plain, r"(?s).*\s"), matches(following, r"(?s)\s.*|[,;].*"))
    left, right = (tf.where(is_spaced, " ", "") for is_spaced in spaces)
    places = tf.range(tf.reduce_max(count) + 2)
    spaced = tf.where(marks == "", "", left + marks + right)
    gaps = _picked(places[None, :, None] == slots[:, None, :], spaced)
    gaps = tf.where((gaps == "") & (places < count), " ", gaps)
    parts = tf.where(places == count, tail[:, None], words.to_tensor("", shape=tf.shape(gaps)))
    return tf.strings.reduce_join(gaps + parts, 1)
