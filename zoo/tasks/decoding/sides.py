"""The parts of a model that writes from one text: its encoder's side, and its embedders."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Decoder, Encoded, Encoder
from zoo.engine.task import describe_layer
from zoo.layers.embedder import TokenEmbedder
from zoo.pretrained import Brought
from zoo.pretrained.conventions import Conventions
from zoo.search.shortlist import Shortlist
from zoo.tasks.decoding.generator import Generator
from zoo.tasks.decoding.limits import describe_writing
from zoo.tasks.decoding.survey import WritingOptions
from zoo.tasks.encoding.encoder_features import (
    EncoderFeatureOptions,
    EncoderFeatures,
    fine_tuning_by_default,
)
from zoo.text import Tokenizer
from zoo.text.records import RecordTokenizer
from zoo.text.words import sentence_positions
from zoo_io.defaults import MAX_LENGTH
from zoo_io.errors import InputError


class TextToTextOptions(EncoderFeatureOptions, WritingOptions):
    tie_embeddings: bool = True
    max_length: int = pydantic.Field(default=MAX_LENGTH, ge=2)
    alignment_weight: pydantic.NonNegativeFloat = 0.0
    split_sentences: bool | None = None


class TranslatorOptions(TextToTextOptions):
    task: Literal["translate", "summarize"] = "translate"
    prefix: str = ""
    no_repeat_ngram: pydantic.NonNegativeInt = 0
    keep_placeholders: bool | None = None
    conventions: Conventions | None = None
    shortlist: Shortlist | None = None

    @classmethod
    def defaults_for(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        if values.get("task") != "summarize":
            return {}
        return {"no_repeat_ngram": 3, "split_sentences": False, "keep_placeholders": False}


@dataclasses.dataclass(frozen=True)
class TextSide:
    """The layers that read a source text, and the most ids that they read."""

    tokenizer: Tokenizer
    embedder: TokenEmbedder
    encoder: Encoder
    features: EncoderFeatures
    max_length: int
    prefix: str = ""

    def pieces(self, text: tf.Tensor) -> tf.RaggedTensor:
        """Return the ids of the prefix and of each text, without start and end."""
        return self.tokenizer.encode(tf.strings.join([self.prefix, text]) if self.prefix else text)

    @property
    def room(self) -> int:
        """The most subword tokens in a source, besides its start and end."""
        return self.max_length - 1 - self.tokenizer.opens

    @property
    def reads_records(self) -> bool:
        return isinstance(self.tokenizer, RecordTokenizer)

    @property
    def fine_tuning_rate(self) -> float | None:
        return self.features.fine_tuning_rate(self.encoder)

    def encode(self, ids: tf.Tensor, training: bool = False) -> Encoded:
        """Padded ids [batch, time] -> the encoder's states."""
        mask, encoder = tf.not_equal(ids, self.tokenizer.pad_id), self.encoder
        positions = sentence_positions(self.tokenizer, ids) if encoder.reads_sentences else None
        return self.features.read(encoder, self.embedder(ids), mask, training, positions)

    def as_pretrained(self, source: str) -> Brought:
        return Brought(source, self.tokenizer, self.embedder, {})

    def weights_beside(self, model: keras.Model) -> list[keras.Variable]:
        """Return the model's trainable weights that are not on this side."""
        own = self.encoder, self.embedder, self.features
        others = [layer for layer in model.layers if layer not in own]
        return [weight for layer in others for weight in layer.trainable_weights]

    def build(self, model: keras.Model, batch_fields: Sequence[str]) -> None:
        """Make every weight of the model by one pass, and load what the encoder brings."""
        ids = tf.zeros([1, 2], tf.int32)
        self.encoder(self.embedder(ids))
        model(dict.fromkeys(batch_fields, ids))
        model.decoder.reads_from(model.target_embedder)
        self.features.freeze(self.encoder, self.embedder)
        if self.encoder.brought is not None:
            self.encoder.brought.fill(self.encoder.summary_layers())


def add_sides(
    model: Generator,
    encoder: Encoder,
    decoder: Decoder,
    tokenizer: Tokenizer,
    target_tokenizer: Tokenizer | None,
    given: dict[str, Any],
    schema: type[TextToTextOptions] = TextToTextOptions,
) -> TextSide:
    """Give a new model its options and layers, and return the side that reads.

    Stored files depend on the names of these attributes, and on the order in which they are set.
    """
    if not isinstance(encoder, Encoder):
        raise InputError(
            f"a {type(encoder).__name__} is not one of the zoo's encoders. Load a KerasHub preset "
            "with zoo.Encoder.from_pretrained(preset)."
        )
    model.options = options = schema.parse(fine_tuning_by_default(encoder, given))
    model.encoder, model.decoder, model.features = encoder, decoder, EncoderFeatures(options)
    brought = encoder.brought
    model.tokenizer = tokenizer if brought is None else brought.tokenizer
    model.target_tokenizer = tokenizer if target_tokenizer is None else target_tokenizer
    limits = (options.max_length, encoder.max_positions, decoder.max_positions)
    model.max_length = min(limit for limit in limits if limit is not None)

    if conventions := getattr(options, "conventions", None):
        _add_shared_embedder(model, options.tie_embeddings, conventions)
    else:
        _add_embedders(model, options)
    reading = model.tokenizer, model.source_embedder, encoder, model.features, model.max_length
    return TextSide(*reading, getattr(options, "prefix", ""))


def _add_shared_embedder(model: Generator, is_tied: bool, conventions: Conventions) -> None:
    """Both sides of a pretrained encoder-decoder read with one table."""
    encoder, brought = model.encoder, model.encoder.brought
    if brought and brought.decoder_side:
        embedder, head = brought.embedder, brought.decoder_side.head
    else:
        sizes, own = (model.tokenizer.size, encoder.embedding_width), encoder.embedder_options
        head = TokenEmbedder(*sizes, **own, biased=conventions.output_bias)
        embedder = head if is_tied else TokenEmbedder(*sizes, **own)
    model.target_embedder = model.source_embedder = embedder
    model.head = head


def _add_embedders(model: Generator, options: TextToTextOptions) -> None:
    encoder, decoder, brought = model.encoder, model.decoder, model.encoder.brought
    source = model.tokenizer.size, encoder.embedding_width
    target = model.target_tokenizer.size, decoder.embedding_width
    alike = model.target_tokenizer is model.tokenizer and source == target
    own_table = options.features is not None or encoder.embedder_options
    model.target_embedder = TokenEmbedder(*target)
    if options.tie_embeddings and alike and not own_table:
        model.source_embedder = model.target_embedder
    else:
        model.source_embedder = brought.embedder if brought else encoder.make_embedder(source[0])
    model.head = model.target_embedder if options.tie_embeddings else TokenEmbedder(*target)


def describe_sides(model: Generator, source: TextSide) -> dict[str, Any]:
    """Return the model's part of `zoo.json`."""
    beam, length_penalty, max_length = model.default_search
    return {
        "task": model.TASK,
        "architecture": {
            "encoder": describe_layer(source.encoder),
            "decoder": describe_layer(model.decoder),
        },
        "labels": None,
        "limits": {"max_length": max_length},
        "search": {"beam": beam, "length_penalty": length_penalty},
        **describe_writing([model]),
        **(source.tokenizer.description() if source.reads_records else {"record": None}),
    }


def parts_of_sides(model: Generator, source: TextSide) -> dict[str, keras.Layer]:
    """Return the layers that the model's config holds."""
    parts = {"encoder": source.encoder, "decoder": model.decoder, "tokenizer": source.tokenizer}
    if model.target_tokenizer is not source.tokenizer:
        parts["target_tokenizer"] = model.target_tokenizer
    return parts
