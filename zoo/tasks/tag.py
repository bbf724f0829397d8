"""One tag for each word."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import keras
import numpy as np
import pydantic
import scipy
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.architectures.keras_hub import as_encoder
from zoo.data.batching import EXAMPLE, Batches, padded
from zoo.data.fields import Field, as_columns
from zoo.data.labels import label_id
from zoo.engine.distillation import ANSWER_SHARE, SoftAnswer, blended
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.export.savedmodel import TEXTS, Signature, traced
from zoo.layers.dropout import Dropout
from zoo.layers.heads import HEAD_DROPOUT, cross_entropy, new_head
from zoo.tasks.encoding.labels import labels_for
from zoo.tasks.encoding.options import EncoderTaskOptions
from zoo.tasks.encoding.portable import GRAPH_FORMATS
from zoo.tasks.encoding.signatures import DirectCalls, EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.entities import entity_spans
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo.text.offsets import locate_words
from zoo.text.tokenizer import regrouped
from zoo.text.words import word_pieces
from zoo_io.annotations.tagged import are_entities, as_line, split_words
from zoo_io.errors import InputError
from zoo_io.exports.by_length import call_by_length, map_by_length
from zoo_io.exports.entities import entities_in
from zoo_io.text.raw_words import WORD

TAUGHT_TAGS = 3  # of a word: the teacher's likeliest, which hold nearly all of its probability
SHARE_UNITS = 10_000  # Token fields hold whole numbers, so probabilities are counted in these.

Sentence = str | Sequence[str]  # words between spaces, or a list of them


class TaggerOptions(EncoderTaskOptions):
    labels: tuple[str, ...] = pydantic.Field(min_length=2)


@register_task
class Tagger(EncoderTask):
    """logits = W state, at each word's first piece. Examples are (words, tags).

    A sentence longer than `max_length` is read in windows that end between words. To learn from a
    teacher, each example has a `SoftAnswer` in place of its tags.
    """

    TASK = "tag"
    PORTABLE_FORMATS = GRAPH_FORMATS
    HEAD: ClassVar[str] = "tagger"
    CHECKPOINT_PRIORITY = 2
    Options = TaggerOptions

    options: TaggerOptions

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        labels: Iterable[Any] | None = None,
        **options: Any,
    ) -> None:
        encoder, tokenizer = as_encoder(encoder, tokenizer)
        tags = labels_for(encoder, self.HEAD, labels)
        super().__init__(encoder, tokenizer, labels=tags, **options)
        self.dropout, self.head = Dropout(HEAD_DROPOUT), new_head(len(tags), self.HEAD)
        self.finish()

    @property
    def fields(self) -> tuple[Field, ...]:
        return Field("words", "words"), Field("tags", "tags", is_answer=True)

    @property
    def input_fields(self) -> tuple[Field, ...]:
        return self.fields[:1]

    @property
    def labels(self) -> tuple[str, ...]:
        return self.options.labels

    def heads(self) -> dict[str, keras.Layer]:
        return {self.HEAD: self.head}

    def fresh_weights(self) -> list[keras.Variable]:
        return self.head.trainable_weights

    def logits(self, states: tf.Tensor, training: bool = False) -> tf.Tensor:
        return tf.cast(self.head(self.dropout(states, training=training)), tf.float32)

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
        """Return the words, and framed windows in which `first` is 1 at each word's first piece."""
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
        example = tf.cast(tf.math.segment_max(sentence, row_of_word), tf.int32)
        return words, self.frame(rows) | {"first": first, EXAMPLE: example}

    def plan_batches(self, examples: Iterable[Sequence[Any]], tokens: int) -> Batches:
        examples = map(self._as_pair, examples)
        first = list(itertools.islice(examples, 1))
        is_taught = any(isinstance(example[-1], SoftAnswer) for example in first)
        names = self._taught_fields if is_taught else ["tags"]

        def fields(number: int, sentence: Sentence, tags: Any) -> list[str]:
            if not all(isinstance(cell, Iterable) for cell in (sentence, tags)):
                raise InputError(f"example {number} lacks its words or its tags.")
            if isinstance(tags, SoftAnswer) != is_taught:
                raise InputError(f"example {number}: give all examples a SoftAnswer, or none.")
            line, rows = as_line(sentence), self._taught(tags) if is_taught else [self._ids(tags)]
            if (words := len(split_words(line))) != len(rows[0]):
                raise InputError(f"example {number} has {words} words but {len(rows[0])} tags.")
            return [line, *(" ".join(map(str, row)) for row in rows)]

        def encode(texts: tf.Tensor) -> dict[str, Any]:
            framed = self.windows(texts[:, 0])[1]
            starts = framed["first"].values
            for column, name in enumerate(names, 1):
                numbers = tf.strings.to_number(tf.strings.split(texts[:, column]).values, tf.int32)
                placed = tf.tensor_scatter_nd_update(
                    -tf.ones_like(starts), tf.where(starts == 1), numbers
                )
                framed[name] = framed["first"].with_values(placed)
            return framed

        numbered = enumerate(itertools.chain(first, examples), 1)
        texts = (fields(number, *example) for number, example in numbered)
        padding = self.padding | dict.fromkeys(names, -1)
        return Batches(texts, encode, padding, tokens, self.max_length)

    def _as_pair(self, example: Sequence[Any]) -> Sequence[Any]:
        if isinstance(example, str) or len(example) != 2:
            raise InputError(f"a tagger learns from (words, tags), and not from {example!r}.")
        return example

    def _ids(self, tags: Sentence) -> list[int]:
        tags = tags.split() if isinstance(tags, str) else tags
        return [label_id(self.labels, tag) for tag in tags]

    @property
    def _taught_fields(self) -> list[str]:
        """The fields that hold each word's likeliest tags, and then their probabilities."""
        ranks = range(min(TAUGHT_TAGS, len(self.labels)))
        return ["tags", *(f"tags_{rank}" for rank in ranks[1:]), *(f"share_{r}" for r in ranks)]

    def _taught(self, soft: SoftAnswer) -> list[Any]:
        """Return a number for each word in each of the `_taught_fields`."""
        wanted = scipy.special.softmax(np.reshape(soft.logits, [-1, len(self.labels)]), axis=1)
        if soft.answer is not None:
            if len(ids := self._ids(soft.answer)) != len(wanted):
                raise InputError(f"a SoftAnswer has {len(wanted)} rows, but {len(ids)} tags.")
            wanted = blended(np.eye(len(self.labels))[ids], wanted, ANSWER_SHARE)
        likeliest = np.argsort(-wanted, axis=1)[:, :TAUGHT_TAGS]
        shares = np.take_along_axis(wanted, likeliest, 1)
        shares = np.rint(SHARE_UNITS * shares / shares.sum(1, keepdims=True)).astype(int)
        return [*likeliest.T, *shares.T]

    def call_on_batch(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [batch, time, tag]."""
        return self.logits(self.encode(batch, training).states, training)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        firsts = tf.where(batch["tags"] >= 0)
        logits = tf.gather_nd(self.call(batch, training), firsts)

        def losses(name: str) -> tf.Tensor:
            tags = tf.gather_nd(batch[name], firsts)
            return cross_entropy(logits, tags, self.label_smoothing * training)

        outcome = Outcome("softmax", tf.gather_nd(batch["tags"], firsts), lambda: logits)
        if "share_0" not in batch:
            return Loss.of(self.losses_of(outcome, losses("tags")), outcome, firsts[:, 0])
        names = self._taught_fields
        tags, shares = names[: len(names) // 2], names[len(names) // 2 :]
        weights = (tf.cast(tf.gather_nd(batch[name], firsts), tf.float32) for name in shares)
        terms = [weight * losses(name) for name, weight in zip(tags, weights, strict=True)]
        return Loss.of(tf.add_n(terms) / SHARE_UNITS, outcome, firsts[:, 0])

    def output_form(self) -> OutputForm:
        return OutputForm("softmax", (len(self.labels),))

    def own_metrics(self) -> list[keras.Metric]:
        return [keras.metrics.Accuracy("accuracy")]

    def _word_probabilities(self, shared: EncoderSignatures, text: tf.Tensor) -> tf.RaggedTensor:
        words, framed = self.windows(text)
        batch = (padded(framed[name], value) for name, value in self.padding.items())
        states = shared.encode(*batch).states
        firsts = tf.where(padded(framed["first"], 0) == 1)
        logits = self.logits(tf.gather_nd(states, firsts), shared.training)
        return words.with_values(tf.nn.softmax(logits))

    @functools.cached_property
    def _probabilities(self) -> Any:
        return traced(lambda text: self._word_probabilities(self._signatures, text), text=TEXTS)

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        found = self._word_probabilities(shared, *inputs)
        tags = tf.gather(tf.constant(self.labels), tf.argmax(found.values, axis=1))
        return {"tags": tf.strings.reduce_join(found.with_values(tags), axis=1, separator=" ")}

    def serve_ids(self, batch: Batch) -> Outputs:
        return {"probabilities": tf.nn.softmax(self.call_on_batch(batch))}

    def reading(self) -> dict[str, Any]:
        return {"kind": "words"}

    def _entities_signature(self, shared: EncoderSignatures) -> Any:
        def find(text: tf.Tensor) -> Outputs:
            words = locate_words(text, WORD)
            lines = tf.strings.reduce_join(words.parts, axis=1, separator=" ")
            return entity_spans(words, self._word_probabilities(shared, lines).values, self.labels)

        return traced(find, text=TEXTS)

    @functools.cached_property
    def _entities(self) -> Any:
        return self._entities_signature(self._signatures)

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        shared = self.shared_signatures(xla)
        signatures = shared.for_export()
        if are_entities(self.labels):
            example = signatures["tokenize"].example
            signatures["entities"] = Signature(self._entities_signature(shared), example)
        return signatures

    def entities(self, texts: Iterable[str]) -> list[list[dict[str, Any]]]:
        """Return each raw text's entities, with `text`, `start`, `end`, `type` and `score`."""
        if not are_entities(self.labels):
            raise InputError(
                "this tagger's labels, unlike B-PER and O, mark no entities. Use `tag`."
            )
        (texts,) = as_columns([Field("text", "text")], self.inputs_of(texts))
        return list(map(entities_in, texts, call_by_length(self._entities, texts)))

    def probabilities(self, sentences: Iterable[Sentence]) -> list[np.ndarray]:
        """Return each sentence's probabilities [word, tag], in the order of `labels`."""

        def of_batch(lines: list[str]) -> list[np.ndarray]:
            found = self._probabilities(lines)
            return np.split(found.values.numpy(), found.row_splits.numpy()[1:-1])

        return map_by_length(of_batch, self._input_columns(sentences)[0])

    def predictions(self, inputs: list[Any]) -> tf.RaggedTensor:
        found = self.probabilities(inputs)
        return tf.RaggedTensor.from_row_lengths(np.concatenate(found), list(map(len, found)))

    def call_on_inputs(self, inputs: list[tf.Tensor], training: bool) -> tf.RaggedTensor:
        return self._word_probabilities(DirectCalls(self, training), *inputs)

    def tag(self, sentences: Iterable[Sentence]) -> list[list[str]]:
        """Return exactly one tag for each word of each sentence."""
        found = self.probabilities(sentences)
        return [[self.labels[best] for best in rows.argmax(axis=1)] for rows in found]
