"""Text to text: any encoder, any decoder, and the embeddings around them."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, Encoded, Encoder
from zoo.data.batching import Batches
from zoo.data.by_length import map_by_length
from zoo.errors import InputError
from zoo.export.attention_maps import AttentionMaps
from zoo.export.savedmodel import Signature
from zoo.layers.embedder import TokenEmbedder
from zoo.pretrained import Brought
from zoo.search.beam import BeamSearch, Hypotheses
from zoo.tasks.features import FeatureOptions, Features, fine_tuning_by_default
from zoo.tasks.objective import Loss
from zoo.tasks.task import Task, as_texts, describe_layer, warn_of_cuts
from zoo.tasks.translator_signatures import MAX_BEAM, TranslatorSignatures
from zoo.text import Tokenizer
from zoo.xla import unfused


class TranslatorOptions(FeatureOptions):
    tie_embeddings: bool = True
    max_length: int = pydantic.Field(default=256, ge=2)
    beam: int = pydantic.Field(default=4, ge=1, le=MAX_BEAM)
    length_penalty: pydantic.NonNegativeFloat = 1.0


@keras.saving.register_keras_serializable("zoo")
class Translator(Task):
    """A sequence-to-sequence model over raw text. Its keyword options are:

    tie_embeddings: one table for the target's input and output, and for the source too where
        tokenizer and width are the same.
    max_length: the most tokens in a source or a translation, the end token included. Longer pairs
        are left out of training, and longer inputs are cut.
    beam, length_penalty: the search of `translate` and of an export's `serving_default`.

    A pretrained encoder reads with the tokenizer that it brings; `tokenizer` is then the decoder's.
    """

    TASK = "translate"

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
        self.options = TranslatorOptions.parse(fine_tuning_by_default(encoder, options))
        self.encoder, self.decoder, self.features = encoder, decoder, Features(self.options)
        brought = encoder.brought
        if brought is not None:
            target_tokenizer = tokenizer if target_tokenizer is None else target_tokenizer
            tokenizer = brought.tokenizer
        self.tokenizer = tokenizer
        self.target_tokenizer = tokenizer if target_tokenizer is None else target_tokenizer
        limits = (self.options.max_length, encoder.max_positions, decoder.max_positions)
        self.max_length: int = min(limit for limit in limits if limit is not None)

        source = tokenizer.size, encoder.embedding_width
        target = self.target_tokenizer.size, decoder.embedding_width
        tied = self.options.tie_embeddings
        own_table = self.options.features is not None or encoder.embedder_options
        all_tied = tied and self.target_tokenizer is tokenizer and source == target
        self.target_embedder = TokenEmbedder(*target)
        if all_tied and not own_table:
            self.source_embedder = self.target_embedder
        else:
            self.source_embedder = brought.embedder if brought else encoder.make_embedder(source[0])
        self.head = self.target_embedder if tied else TokenEmbedder(*target)

        # One pass makes every weight, in the strategy's scope if there is one.
        ids = tf.zeros([1, 2], tf.int32)
        encoder(self.source_embedder(ids))
        self({"source": ids, "target": ids})
        self.features.freeze(encoder, self.source_embedder)
        if brought is not None:
            brought.fill(encoder.summary_layers())

    @property
    def fine_tuning_rate(self) -> float | None:
        return self.features.fine_tuning_rate(self.encoder)

    def fresh_weights(self) -> list[keras.Variable]:
        layers = self.decoder, self.target_embedder, self.head
        return [weight for layer in layers for weight in layer.trainable_weights]

    def bequeath(self, source: str) -> Brought:
        """What this model's encoder brings to another task."""
        return Brought(source, self.tokenizer, self.source_embedder, {})

    # Text to ids.

    @property
    def source_room(self) -> int:
        """The most pieces in a source."""
        return self.max_length - 1 - self.tokenizer.opens

    def _framed_source(self, ids: tf.RaggedTensor) -> tf.RaggedTensor:
        if self.tokenizer.opens:
            ids = tf.concat([tf.fill([ids.nrows(), 1], self.tokenizer.start_id), ids], axis=1)
        return _ended(ids, self.tokenizer)

    def source_ids(self, text: tf.Tensor) -> tf.Tensor:
        """Strings [batch] -> padded ids [batch, time], cut to `max_length`, with the end id."""
        ids = self.tokenizer.encode(text)[:, : self.source_room]
        return self._framed_source(ids).to_tensor(self.tokenizer.pad_id)

    def target_ids(self, text: tf.Tensor) -> tf.Tensor:
        """The same for the other side."""
        ids = self.target_tokenizer.encode(text)[:, : self.max_length - 1]
        return _ended(ids, self.target_tokenizer).to_tensor(self.target_tokenizer.pad_id)

    def plan_batches(self, pairs: Iterable[Sequence[str]], tokens: int) -> Batches:
        sides = {"source": self.tokenizer, "target": self.target_tokenizer}

        def encode(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
            source, target = (one.encode(texts[:, n]) for n, one in enumerate(sides.values()))
            return {
                "source": self._framed_source(source),
                "target": _ended(target, sides["target"]),
            }

        padding = {side: tokenizer.pad_id for side, tokenizer in sides.items()}
        return Batches(pairs, encode, padding, tokens, self.max_length)

    # Ids to probabilities.

    def encode(self, source: tf.Tensor, training: bool = False) -> Encoded:
        mask = tf.not_equal(source, self.tokenizer.pad_id)
        return self.features.read(self.encoder, self.source_embedder(source), mask, training)

    def decode(self, encoded: Encoded, target: tf.Tensor, training: bool = False) -> Decoded:
        """Teacher forcing: position t reads the target up to t - 1."""
        start_id = self.target_tokenizer.start_id
        before = tf.pad(target, [[0, 0], [1, 0]], constant_values=start_id)[:, :-1]
        return self.decoder(self.target_embedder(before), {"source": encoded}, training=training)

    def call(self, batch: dict[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        """Padded `source` and `target` ids -> each target id's logits [batch, time, vocabulary]."""
        decoded = self.decode(self.encode(batch["source"], training), batch["target"], training)
        return self.head.logits(decoded.hidden)

    def batch_loss(self, batch: dict[str, tf.Tensor], training: bool) -> Loss:
        """Labels are smoothed in training only, so `val_loss` is the log of the perplexity."""
        target = batch["target"]
        hidden = self.decode(self.encode(batch["source"], training), target, training).hidden
        real = tf.where(tf.not_equal(target, self.target_tokenizer.pad_id))
        hidden, ids = tf.gather_nd(hidden, real), tf.gather_nd(target, real)
        losses = self.head.cross_entropy(hidden, ids, self.label_smoothing if training else 0.0)
        return Loss(tf.reduce_sum(losses), tf.cast(tf.size(losses), tf.float32))

    def search(
        self, encoded: Encoded, beam: Any, length_penalty: Any, max_length: Any
    ) -> Hypotheses:
        """The likeliest target ids for each encoded source."""
        search = self.searcher(beam, length_penalty, tf.minimum(max_length, self.max_length))
        batch = tf.shape(encoded.mask)[0]
        return search.run(*self.decoder.start({"source": encoded}, batch, beam), batch)

    def searcher(self, beam: Any, length_penalty: Any, max_length: Any) -> BeamSearch:
        tokenizer = self.target_tokenizer

        def step(ids: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any) -> tuple[Any, Any]:
            hidden, state = self.decoder.step(self.target_embedder(ids), position, fixed, state)
            return tf.nn.log_softmax(unfused(self.head.logits(hidden))), state

        def writable(ids: tf.Tensor, fixed: Any) -> tf.Tensor:
            every_id = tf.range(tokenizer.size)
            return (every_id != tokenizer.pad_id) & (every_id != tokenizer.start_id)

        ends = tokenizer.start_id, tokenizer.end_id
        return BeamSearch(step, beam, *ends, max_length, length_penalty, writable)

    # Text to text.

    @functools.cached_property
    def _signatures(self) -> TranslatorSignatures:
        return TranslatorSignatures(self)

    def signatures(self) -> dict[str, Signature]:
        return self._signatures.for_export()

    def translate(
        self, texts: Iterable[str], *, beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """One translation for each text, in order. A blank text gives an empty one."""
        changes = {"beam": beam, "length_penalty": length_penalty}
        given = {key: value for key, value in changes.items() if value is not None}
        options = TranslatorOptions.parse({**self.options.model_dump(), **given})

        def translate_batch(batch: list[str]) -> list[str]:
            found = self._signatures.generate(
                batch, options.beam, options.length_penalty, self.max_length, 1
            )
            return [text.decode() for text in found["text"].numpy()[:, 0]]

        return map_by_length(translate_batch, self._checked(texts))

    def attention(self, texts: Iterable[str]) -> AttentionMaps:
        """The tokens and attention weights of each text's translation; drawn in a notebook."""
        if not self._signatures.has_attention:
            raise InputError("this model has no attention to show. Choose a kind other than none.")
        return AttentionMaps.from_signature(self._signatures.attention(self._checked(texts)))

    def _checked(self, texts: Iterable[str]) -> list[str]:
        texts = as_texts(texts)
        warn_of_cuts(self._signatures.tokenize(texts)["cut"].numpy(), self.max_length)
        return texts

    # Saving.

    def description(self) -> dict[str, Any]:
        return {
            "task": "translate",
            "architecture": {
                "encoder": describe_layer(self.encoder),
                "decoder": describe_layer(self.decoder),
            },
            "labels": None,
            "limits": {"max_length": self.max_length},
            "search": self.options.model_dump(include={"beam", "length_penalty"}),
        }

    def get_config(self) -> dict[str, Any]:
        parts = {"encoder": self.encoder, "decoder": self.decoder, "tokenizer": self.tokenizer}
        if self.target_tokenizer is not self.tokenizer:
            parts["target_tokenizer"] = self.target_tokenizer
        saved = {key: keras.saving.serialize_keras_object(part) for key, part in parts.items()}
        return {"name": self.name, **saved, **self.options.model_dump()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Translator":
        return cls(**{key: keras.saving.deserialize_keras_object(config[key]) for key in config})


def _ended(ids: tf.RaggedTensor, tokenizer: Tokenizer) -> tf.RaggedTensor:
    return tf.concat([ids, tf.fill([ids.nrows(), 1], tokenizer.end_id)], axis=1)
