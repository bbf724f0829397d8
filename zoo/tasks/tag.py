"""One tag for each word."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.data.batching import Batches, padded
from zoo.engine.objective import Loss
from zoo.engine.task import as_texts
from zoo.export.savedmodel import TEXTS, traced
from zoo.layers.heads import cross_entropy
from zoo.tasks.encoding.labelling import LabellingOptions, LabellingTask
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch
from zoo.tasks.registry import register_task
from zoo.text.tokenizer import regrouped
from zoo.text.words import word_pieces
from zoo_io.annotations.tagged import as_line, split_words
from zoo_io.errors import InputError
from zoo_io.exports.by_length import map_by_length

Sentence = str | Sequence[str]  # words between spaces, or a list of them


@register_task
class Tagger(LabellingTask):
    """logits = W state, at each word's first piece. Examples are (words, tags).

    A sentence longer than `max_length` is read in windows that end between words.
    """

    TASK = "tag"
    HEAD = "tagger"
    Options = LabellingOptions

    def _word_pieces(self, text: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        words, pieces = word_pieces(self.tokenizer, text)
        return words, pieces[:, : self._longest_word]

    @property
    def _longest_word(self) -> int:
        return (self.max_length - 2) // 4

    def pieces(self, text: tf.Tensor) -> tf.RaggedTensor:
        words, pieces = self._word_pieces(text)
        return regrouped(pieces, words)

    def tokenized(self, *texts: tf.Tensor) -> dict[str, Any]:
        return self.frame(self.pieces(texts[0]), limit=2**30)

    def windows(self, text: tf.Tensor) -> tuple[tf.RaggedTensor, dict[str, Any]]:
        """The words, and framed windows in which `first` is 1 at each word's first piece."""
        words, pieces = self._word_pieces(text)
        whole, sentence, room = regrouped(pieces, words), words.value_rowids(), self.max_length - 2
        offset = pieces.row_starts() - tf.gather(whole.row_starts(), sentence)
        is_long = tf.gather(whole.row_lengths(), sentence) > room
        # A word that starts within a stride ends within the window.
        window = tf.where(is_long, offset // (room - self._longest_word + 1), 0)
        row_of_word = tf.unique(sentence * 2**32 + window, tf.int64).idx
        word = pieces.value_rowids()
        rows = tf.RaggedTensor.from_value_rowids(
            pieces.values, tf.gather(row_of_word, word), validate=False
        )
        is_first = tf.range(tf.size(word, tf.int64)) == tf.gather(pieces.row_starts(), word)
        edge = tf.zeros([rows.nrows(), 1], tf.int32)
        first = tf.concat([edge, rows.with_values(tf.cast(is_first, tf.int32)), edge], axis=1)
        return words, self.frame(rows) | {"first": first}

    def plan_batches(self, examples: Iterable[Sequence[Sentence]], tokens: int) -> Batches:
        def fields(number: int, sentence: Sentence, tags: Sentence) -> tuple[str, str]:
            line, tags = as_line(sentence), tags.split() if isinstance(tags, str) else tags
            if (words := len(split_words(line))) != len(tags):
                raise InputError(f"example {number} has {words} words but {len(tags)} tags.")
            return line, " ".join(str(self.label_id(tag)) for tag in tags)

        def encode(texts: tf.Tensor) -> dict[str, Any]:
            framed = self.windows(texts[:, 0])[1]
            tags = tf.strings.to_number(tf.strings.split(texts[:, 1]).values, tf.int32)
            first = framed["first"].values
            placed = tf.tensor_scatter_nd_update(-tf.ones_like(first), tf.where(first == 1), tags)
            return framed | {"tags": framed["first"].with_values(placed)}

        numbered = (fields(number, *one) for number, one in enumerate(examples, 1))
        return Batches(numbered, encode, self.padding | {"tags": -1}, tokens, self.max_length)

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [batch, time, tag]."""
        return self.logits(self.encode(batch, training).states, training)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        firsts = tf.where(batch["tags"] >= 0)
        logits, tags = (
            tf.gather_nd(x, firsts) for x in (self.call(batch, training), batch["tags"])
        )
        losses = cross_entropy(logits, tags, self.label_smoothing * training)
        return Loss.of(losses)

    def _word_probabilities(self, text: tf.Tensor) -> tf.RaggedTensor:
        words, framed = self.windows(text)
        batch = (padded(framed[name], value) for name, value in self.padding.items())
        states = self._signatures.encode(*batch).states
        logits = self.logits(tf.gather_nd(states, tf.where(padded(framed["first"], 0) == 1)))
        return words.with_values(tf.nn.softmax(logits))

    @functools.cached_property
    def _probabilities(self) -> Any:
        return traced(self._word_probabilities, text=TEXTS)

    def serve(self, shared: EncoderSignatures, *texts: tf.Tensor) -> Outputs:
        found = self._probabilities(texts[0])
        tags = tf.gather(tf.constant(self.labels), tf.argmax(found.values, axis=1))
        return {"tags": tf.strings.reduce_join(found.with_values(tags), axis=1, separator=" ")}

    def probabilities(self, sentences: Iterable[Sentence]) -> list[np.ndarray]:
        """For each sentence [word, tag], in the order of `labels`."""

        def of_batch(lines: list[str]) -> list[np.ndarray]:
            found = self._probabilities(lines)
            return np.split(found.values.numpy(), found.row_splits.numpy()[1:-1])

        return map_by_length(of_batch, [as_line(one) for one in as_texts(sentences)])

    def tag(self, sentences: Iterable[Sentence]) -> list[list[str]]:
        """For each sentence, exactly one tag for each of its words."""
        found = self.probabilities(sentences)
        return [[self.labels[best] for best in one.argmax(axis=1)] for one in found]
