"""A sentence to its constituency tree."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import keras
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, Encoded, Encoder
from zoo.data.batching import Batches, padded
from zoo.data.fields import Field
from zoo.layers.linear import Linear
from zoo.pretrained import Brought
from zoo.tasks.decoding.generator import Batch, Generator
from zoo.tasks.decoding.sides import TextToTextOptions, add_sides, describe_sides, parts_of_sides
from zoo.tasks.decoding.survey import SurveyedBatches
from zoo.tasks.registry import register_task
from zoo.tasks.translate.signatures import TranslatorSignatures
from zoo.text import Tokenizer
from zoo.text.brackets import BracketTokenizer
from zoo.text.words import by_word, framed
from zoo_io.annotations.trees import ESCAPES
from zoo_io.defaults import SPECIAL_PIECES
from zoo_io.errors import InputError

OPEN, WORD, CLOSE, END, NEVER = range(5)
BATCH_FIELDS = ("source", "words", "target")
FRAME = 3  # The root's two brackets and the end id are in every output.


class Sentence(NamedTuple):
    """What is fixed in a search."""

    decoder: Any
    around: tf.Tensor  # [batch, word, embedding width]
    words: tf.Tensor  # [batch]: how many it has


@register_task
class Parser(Generator):
    """A translator into brackets and tags (Vinyals et al. 2015). Examples are (sentence, tree).

    `target_tokenizer` is from `zoo.text.learn_brackets`. The memory has the mean state of each
    word. With each symbol, the decoder also reads the states of the last word that was tagged and
    of the next, so it need not learn to count. The search allows only well-formed trees.
    The options are those of a `Translator`.
    """

    TASK = "parse"
    COMPILES = False
    FORMAT_1: ClassVar[Mapping[str, Any]] = {**Generator.FORMAT_1, "split_sentences": False}
    Signatures = TranslatorSignatures

    options: TextToTextOptions
    aligns = False

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        tokenizer: Tokenizer,
        target_tokenizer: Tokenizer | None = None,
        *,
        name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name)
        self.source = add_sides(self, encoder, decoder, tokenizer, target_tokenizer, options)
        if not isinstance(self.target_tokenizer, BracketTokenizer):
            raise InputError("a parser needs target_tokenizer=zoo.text.learn_brackets(examples).")
        if self.source.room < 1 or self.max_length <= FRAME:
            raise InputError(f"max_length {self.max_length} holds no tree. Raise it.")
        self.point = Linear(decoder.embedding_width)
        self.source.build(self, BATCH_FIELDS)

    @property
    def fields(self) -> tuple[Field, ...]:
        return Field("sentence", "words"), Field("tree", "tree", is_answer=True)

    @property
    def fine_tuning_rate(self) -> float | None:
        return self.source.fine_tuning_rate

    def check_trainable(self) -> None:
        self.features.check_frozen(self.encoder)

    def fresh_weights(self) -> list[keras.Variable]:
        return self.source.weights_beside(self)

    def as_pretrained(self, source: str) -> Brought:
        return self.source.as_pretrained(source)

    def _kinds(self, ids: tf.Tensor) -> tf.Tensor:
        symbols = self.target_tokenizer.vocabulary[len(SPECIAL_PIECES) :]
        kinds = [
            OPEN if symbol[0] == "(" else CLOSE if symbol == ")" else WORD for symbol in symbols
        ]
        kinds = [NEVER] * len(SPECIAL_PIECES) + kinds
        kinds[self.target_tokenizer.end_id] = END
        return tf.gather(tf.constant(kinds), ids)

    def _count(self, ids: tf.Tensor, kind: int) -> tf.Tensor:
        return tf.cast(self._kinds(ids) == kind, tf.int32)

    # Text to ids.

    def _by_word(self, text: tf.Tensor, room: int | None = None) -> tuple[Any, Any]:
        for bracket, escape in ESCAPES.items():
            text = tf.strings.regex_replace(text, escape, bracket)
        return by_word(self.tokenizer, text, self.tokenizer.opens, room)

    def feed(self, text: tf.Tensor) -> Batch:
        ids, words = self._by_word(text, self.source.room)
        words = padded(words, -1)
        read = tf.minimum(tf.reduce_max(words, 1) + 1, self.max_length - FRAME)
        cut = tf.strings.split(text).row_lengths() > tf.cast(read, tf.int64)
        return {"source": padded(ids, self.tokenizer.pad_id), "words": words, "cut": cut}

    def source_lengths(self, batch: Batch) -> tf.Tensor:
        """Count words. A tree has a tag for each, so the length cap leaves room for them all."""
        return tf.maximum(tf.reduce_max(batch["words"], 1) + 1, 0)

    def batches_of(self, pairs: Iterable[Sequence[str]], tokens: int) -> Batches:
        def encode(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
            ids, words = self._by_word(texts[:, 0])
            target = framed(self.target_tokenizer, self.target_tokenizer.encode(texts[:, 1]))
            return {"source": ids, "words": words, "target": target}

        pads = self.tokenizer.pad_id, -1, self.target_tokenizer.pad_id
        padding = dict(zip(BATCH_FIELDS, pads, strict=True))
        arguments = pairs, encode, padding, tokens, self.max_length
        return SurveyedBatches(*arguments, source_lengths=self.source_lengths, of_text=False)

    # Ids to probabilities.

    def read(self, batch: Batch, training: bool = False) -> Encoded:
        encoded, words = self.source.encode(batch["source"], training), batch["words"]
        count = tf.maximum(tf.reduce_max(words), 0) + 1
        members = tf.one_hot(words, count, axis=1, dtype=encoded.states.dtype)
        sizes = tf.reduce_sum(members, 2, keepdims=True)
        states = tf.matmul(members / tf.maximum(sizes, 1), encoded.states)
        return encoded._replace(states=states, mask=sizes[:, :, 0] > 0, layers=())

    def remembered(self, text: tf.Tensor, batch: Batch) -> tf.Tensor:
        counts = tf.reduce_max(batch["words"], 1) + 1
        width = tf.maximum(tf.reduce_max(counts), 1)
        words = tf.strings.split(text).to_tensor("", shape=[tf.size(text), width])
        return tf.where(tf.sequence_mask(counts, width), words, "")

    def _around(self, encoded: Encoded) -> tf.Tensor:
        """Return W [the last tagged word's state; the next word's] for each number of tags."""
        states = tf.pad(encoded.states, [[0, 0], [1, 1], [0, 0]])
        return self.point(tf.concat([states[:, :-1], states[:, 1:]], -1))

    def _pointed(self, ids: tf.Tensor, around: tf.Tensor, tagged: tf.Tensor) -> tf.Tensor:
        tagged = tf.minimum(tagged, tf.shape(around)[1] - 1)
        return self.target_embedder(ids) + tf.gather(around, tagged, batch_dims=1)

    def decode(self, encoded: Encoded, target: tf.Tensor, training: bool = False) -> Decoded:
        before = self.shifted(target)
        tagged = tf.cumsum(self._count(before, WORD), 1)
        vectors = self._pointed(before, self._around(encoded), tagged)
        return self.decoder(vectors, {"source": encoded}, training=training)

    # The search.

    def start(self, encoded: Encoded, beam: Any) -> tuple[Any, Any]:
        fixed, state = self.decoder.start({"source": encoded}, tf.shape(encoded.mask)[0], beam)
        words = tf.reduce_sum(tf.cast(encoded.mask, tf.int32), 1)
        tagged = tf.zeros([tf.size(words), beam], tf.int32)
        return Sentence(fixed, self._around(encoded), words), (state, tagged)

    def step(
        self, ids: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        tagged = state[1] + self._count(ids, WORD)
        vectors = self._pointed(ids, fixed.around, tagged)
        hidden, state = self.decoder.step(vectors, position, fixed.decoder, state[0])
        return tf.nn.log_softmax(self.head.logits(hidden)), (state, tagged)

    def longest(self, max_length: Any) -> Any:
        return tf.clip_by_value(max_length, FRAME + 1, self.max_length)

    def writable(self, ids: tf.Tensor, fixed: Any, limits: tf.Tensor) -> tf.Tensor:
        """Allow the ids after which one tree over all the words still fits in its limit."""
        opened, tagged, closed = (
            tf.reduce_sum(self._count(ids, k), 2) for k in (OPEN, WORD, CLOSE)
        )
        depth, position = opened - closed, tf.shape(ids)[2]
        left = tf.minimum(fixed.words, limits - FRAME)[:, None] - tagged
        is_empty = tf.reduce_sum(self._count(ids[:, :, -1:], OPEN), 2) > 0
        fits = position + left + depth + FRAME <= limits[:, None]
        may = {
            OPEN: (left > 0) & fits,
            WORD: (left > 0) & (depth > 0),
            CLOSE: (depth > 0) & ~is_empty & ((depth > 1) | (left == 0)),
            END: (depth == 0) & (left == 0),
            NEVER: tf.zeros_like(fits),
        }
        every_kind = self._kinds(tf.range(self.target_tokenizer.size))
        return tf.gather(tf.stack(list(may.values()), 2), every_kind, axis=2)

    def lines(self, ids: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
        """Put the words under their tags. Any that were cut off hang under the root, as X."""
        for bracket, escape in ESCAPES.items():
            text = tf.strings.regex_replace(text, "\\" + bracket, escape)
        text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8")
        words, is_word = tf.strings.split(text), self._count(ids, WORD)
        lined_up = words.to_tensor("", shape=tf.shape(ids))
        own = tf.gather(lined_up, tf.cumsum(is_word, 1, exclusive=True), batch_dims=1)
        kinds, symbols = self._kinds(ids), self.target_tokenizer.pieces(ids)
        parts = tf.where(kinds == WORD, " (" + symbols + " " + own + ")", symbols)
        parts = tf.where(kinds == OPEN, " " + symbols, tf.where(kinds < END, parts, ""))
        tree = tf.strings.regex_replace(tf.strings.reduce_join(parts, 1), r"^ |\)$", "")

        tagged = tf.gather(tf.reduce_sum(is_word, 1), words.value_rowids())
        is_cut = tf.ragged.range(words.row_lengths()).values >= tf.cast(tagged, tf.int64)
        rest = words.with_values(tf.where(is_cut, " (X " + words.values + ")", ""))
        return tf.where(tree == "", "", tree + tf.strings.reduce_join(rest, 1) + ")")

    def parse(self, sentences: Iterable[str], **search: Any) -> list[str]:
        """Return a tree on one line for each sentence of words between spaces."""
        return self.generate(sentences, **search)

    # Saving.

    def description(self) -> dict[str, Any]:
        return describe_sides(self, self.source)

    def parts(self) -> dict[str, keras.Layer]:
        return parts_of_sides(self, self.source)
