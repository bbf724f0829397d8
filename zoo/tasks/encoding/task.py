"""What the tasks without a decoder share: reading a text or a pair with one encoder."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Encoded, Encoder
from zoo.engine.task import Task, as_texts, describe_layer, warn_of_cuts
from zoo.export.savedmodel import Signature
from zoo.pretrained.brought import Brought, weight_name
from zoo.tasks.encoding.encoder_features import (
    EncoderFeatureOptions,
    EncoderFeatures,
    fine_tuning_by_default,
)
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.text import Tokenizer
from zoo.text.words import sentence_positions
from zoo_io.defaults import MAX_LENGTH
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import call_by_length

Batch = dict[str, tf.Tensor]


class EncoderTaskOptions(EncoderFeatureOptions):
    max_length: int = pydantic.Field(default=MAX_LENGTH, ge=6)
    second_segment: Literal[0, 1] = 1


def second_segment_for(encoder: Encoder, options: Mapping[str, Any]) -> int:
    """The segment vector for a pair's second text: by default the one that the encoder knows.

    Some checkpoints, such as RoBERTa's with two token types, store a vector that was never used.
    """
    usual = 1 if encoder.brought is None else encoder.brought.second_segment
    return options.get("second_segment", usual)


class EncoderTask(Task):
    """A subclass adds its head, calls `finish`, and defines `serve` and its loss.

    A batch has `ids` and `segments` [batch, time]. Segments are 0 or 1, and -1 at padding: the
    ids cannot tell, since a text may spell the padding token.
    """

    Options: ClassVar[type[EncoderTaskOptions]] = EncoderTaskOptions
    HEAD: ClassVar[str | None] = None  # the kind of a checkpoint's head that it can take over
    LABEL_SMOOTHING = 0.0
    FORMAT_1: ClassVar[Mapping[str, Any]] = {"second_segment": 1}

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        *,
        name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name)
        self.options: Any = self.options_for(encoder, options)
        self.encoder, self.features = encoder, EncoderFeatures(self.options)
        if encoder.brought is not None:
            if tokenizer not in (None, encoder.brought.tokenizer):
                raise InputError("a pretrained encoder brings its own tokenizer. Give no other.")
            self.tokenizer, self.embedder = encoder.brought.tokenizer, encoder.brought.embedder
        elif tokenizer is None:
            raise InputError("this encoder needs a tokenizer, such as zoo.text.learn_bpe(texts).")
        else:
            self.tokenizer, self.embedder = tokenizer, encoder.make_embedder(tokenizer.size)

    @classmethod
    def options_for(cls, encoder: Encoder, given: Mapping[str, Any]) -> Any:
        """Check the options, and fill in those whose defaults depend on the encoder."""
        segment = {"second_segment": second_segment_for(encoder, given)}
        return cls.Options.parse(fine_tuning_by_default(encoder, {**given, **segment}))

    @classmethod
    def can_take_over(cls, layer: keras.Layer) -> bool:
        brought = layer.brought if isinstance(layer, Encoder) else None
        return brought is not None and cls.HEAD in brought.heads

    @classmethod
    def from_pretrained_layer(cls, layer: keras.Layer, pairs: bool = False) -> Self:
        options: dict[str, Any] = {"pairs": True} if pairs else {}
        return cls(layer, max_length=layer.max_positions or 512, **options)

    def finish(self) -> None:
        """Make every weight, in the strategy's scope if there is one, and load what was brought."""
        ids = tf.zeros([1, 2], tf.int32)
        self.encoder(self.embedder(ids))
        self({"ids": ids, "segments": ids})
        self.features.freeze(self.encoder, self.embedder)
        if self.encoder.brought is not None:
            self.encoder.brought.fill(self.heads(), self.labels)

    # What subclasses tell.

    @property
    def labels(self) -> tuple[str, ...]:
        return ()

    @property
    def takes_pairs(self) -> bool:
        return False

    @property
    def max_length(self) -> int:
        """The most tokens of a text or pair that are read. The rest is cut off."""
        return min(self.options.max_length, self.encoder.max_positions or 2**30)

    @property
    def window(self) -> int:
        """The most tokens that the encoder reads at once."""
        return self.max_length

    def heads(self) -> dict[str, keras.Layer]:
        """The layers that a checkpoint may have weights for, by `Brought`'s kinds."""
        return {}

    def serve(self, shared: EncoderSignatures, *texts: tf.Tensor) -> Outputs:
        """The `serving_default` signature."""
        raise NotImplementedError

    def attention_input(
        self, shared: EncoderSignatures, ids: tf.Tensor, segments: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The part of each framed text that the `attention` signature shows."""
        return ids, segments

    # Text to states.

    def pieces(self, text: tf.Tensor) -> tf.RaggedTensor:
        return self.tokenizer.encode(text)

    def frame(self, *sides: tf.RaggedTensor, limit: int | None = None) -> dict[str, Any]:
        """[start] A [end], or [start] A [end] B [end]: ragged `ids` and `segments`, and `cut`.

        The longer side of a pair is cut first.
        """
        tokenizer, rows = self.tokenizer, sides[0].nrows()
        first = sides[0].row_lengths()
        second = sides[1].row_lengths() if sides[1:] else tf.zeros_like(first)
        between = tokenizer.separators if sides[1:] else 0
        room = (limit or self.max_length) - 2 - between
        kept = tf.minimum(first, tf.maximum(room - second, (room + 1) // 2))

        def marks(number: int, count: int) -> tuple[tf.Tensor, tf.Tensor]:
            return tf.fill([rows, count], number), tf.ones([rows, count], tf.bool)

        def words(side: tf.RaggedTensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            width = tf.maximum(tf.reduce_max(lengths), 0)
            return side.to_tensor(shape=[rows, width]), tf.sequence_mask(lengths, width)

        parts = [marks(tokenizer.start_id, 1), words(sides[0], kept), marks(tokenizer.end_id, 1)]
        if sides[1:]:
            parts.append(marks(tokenizer.end_id, between - 1))
            parts += [words(sides[1], tf.minimum(second, room - kept)), marks(tokenizer.end_id, 1)]
        ids, real = (tf.concat(columns, axis=1) for columns in zip(*parts, strict=True))
        segments = tf.concat([tf.zeros_like(one) + n // 3 for n, (one, _) in enumerate(parts)], 1)
        framed = tf.RaggedTensor.from_row_lengths(
            ids[real], tf.math.count_nonzero(real, axis=1), validate=False
        )
        cut = first + second > room
        return {"ids": framed, "segments": framed.with_values(segments[real]), "cut": cut}

    def tokenized(self, *texts: tf.Tensor) -> dict[str, Any]:
        """What the `tokenize` signature shows."""
        return self.frame(*map(self.pieces, texts))

    @property
    def padding(self) -> dict[str, int]:
        return {"ids": self.tokenizer.pad_id, "segments": -1}

    def encode(self, batch: Batch, training: bool = False) -> Encoded:
        """Padded `ids` and `segments` to states, with every layer's states and attention."""
        segments = batch["segments"] if self.options.second_segment else None
        vectors = self.embedder(batch["ids"], segments)
        mask = batch["segments"] >= 0
        positions = batch.get("positions")
        if self.encoder.reads_sentences:
            positions = sentence_positions(self.tokenizer, batch["ids"])
        return self.features.read(self.encoder, vectors, mask, training, positions)

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return self.encode(batch, training).states

    # Training.

    @property
    def fine_tuning_rate(self) -> float | None:
        return self.features.fine_tuning_rate(self.encoder)

    def as_pretrained(self, source: str) -> Brought:
        """What this model's encoder brings to another task."""
        own = {} if self.features.frozen else self.heads()  # Those fit only the same features.
        heads = {
            kind: {weight_name(weight): weight.numpy() for weight in layer.weights}
            for kind, layer in (self.encoder.summary_layers() | own).items()
        }
        return Brought(
            source,
            self.tokenizer,
            self.embedder,
            heads,
            self.labels,
            second_segment=self.options.second_segment,
            window=self.window,
        )

    # Use.

    @functools.cached_property
    def _signatures(self) -> EncoderSignatures:
        return EncoderSignatures(self)

    def signatures(self) -> dict[str, Signature]:
        return self._signatures.for_export()

    def attention(self, texts: Iterable[Any]) -> AttentionMaps:
        """The tokens and attention weights of each text or pair; drawn in a notebook."""
        if not self._signatures.has_attention:
            raise InputError("this model's encoder has no attention to show.")
        return AttentionMaps.from_signature(self._signatures.attention(*self._columns(texts)))

    def _served(self, texts: Iterable[Any]) -> list[dict[str, Any]]:
        """`serving_default`'s outputs for each text or pair."""
        shared, columns = self._signatures, self._columns(texts)
        warn_of_cuts(shared.tokenize_all(*columns)["cut"].numpy(), self.max_length)
        return call_by_length(shared.serving_default, *columns)

    def _columns(self, texts: Iterable[Any]) -> list[Sequence[str]]:
        texts = as_texts(texts)
        if any(isinstance(one, str) == self.takes_pairs for one in texts):
            wanted = "(text, text_pair) tuples" if self.takes_pairs else "strings"
            raise InputError(f"this model takes a list of {wanted}.")
        return [[one[side] for one in texts] for side in (0, 1)] if self.takes_pairs else [texts]

    # Saving.

    def description(self) -> dict[str, Any]:
        return {
            "task": self.TASK,
            "architecture": {"encoder": describe_layer(self.encoder)},
            "features": self.options.features,
            "labels": list(self.labels) or None,
            "pairs": self.takes_pairs,
            "limits": {"max_length": self.max_length},
        }

    def parts(self) -> dict[str, keras.Layer]:
        return {"encoder": self.encoder, "tokenizer": self.tokenizer}
