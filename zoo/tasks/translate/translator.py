"""Text to text: any encoder, any decoder, and the embeddings around them."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, Encoded, Encoder
from zoo.data.batching import Batches, padded
from zoo.engine.objective import Loss, reward_for_draws
from zoo.engine.task import describe_layer, warn_of_cuts
from zoo.layers.embedder import TokenEmbedder
from zoo.pretrained import Brought
from zoo.search.beam import BeamSearch, Hypotheses
from zoo.tasks.decoding.survey import SurveyedBatches, are_single_sentences
from zoo.tasks.decoding.writer import Batch, Writer, WriterOptions, describe_writing
from zoo.tasks.encoding.encoder_features import (
    EncoderFeatureOptions,
    EncoderFeatures,
    fine_tuning_by_default,
)
from zoo.tasks.registry import register_task
from zoo.tasks.translate import alignment
from zoo.tasks.translate.signatures import TranslatorSignatures
from zoo.text import Tokenizer
from zoo.text.records import RecordTokenizer
from zoo.text.words import by_word, framed, sentence_positions
from zoo_io.annotations.links import check_links
from zoo_io.defaults import MAX_LENGTH
from zoo_io.errors import InputError
from zoo_io.exports.by_length import call_by_length


class TranslatorOptions(EncoderFeatureOptions, WriterOptions):
    tie_embeddings: bool = True
    max_length: int = pydantic.Field(default=MAX_LENGTH, ge=2)
    alignment_weight: pydantic.NonNegativeFloat = 0.0
    split_sentences: bool | None = None


@register_task
class Translator(Writer):
    """A sequence-to-sequence model over raw text. Its keyword options are:

    tie_embeddings: one table for the target's input and output, and for the source too where
        tokenizer and width are the same.
    max_length: the most tokens in a source or a translation, the end token included. Longer pairs
        are left out of training, and longer inputs are cut.
    beam, length_penalty: the search of `translate` and of an export's `serving_default`.
    alignment_weight: how much word links guide its attention. Above 0, its examples are
        (source, target, links).
    split_sentences: whether to translate each sentence of a text by itself. By default it does if
        it has learnt from single sentences.
    cap_length: whether an output must end once it is far longer than training suggests for a source
        of that length.
    trained_on: the counts and lengths that those two go by. Each training adds its own.

    A pretrained encoder reads with the tokenizer that it brings; `tokenizer` is then the decoder's.
    """

    TASK = "translate"
    FIELDS: ClassVar[tuple[str, ...]] = ("source", "target")
    FORMAT_1: ClassVar[Mapping[str, Any]] = {**Writer.FORMAT_1, "split_sentences": False}
    Signatures = TranslatorSignatures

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
        self.encoder, self.decoder, self.features = encoder, decoder, EncoderFeatures(self.options)
        brought = encoder.brought
        if brought is not None:
            target_tokenizer = tokenizer if target_tokenizer is None else target_tokenizer
            tokenizer = brought.tokenizer
        self.tokenizer = tokenizer
        self.target_tokenizer = tokenizer if target_tokenizer is None else target_tokenizer
        limits = (self.options.max_length, encoder.max_positions, decoder.max_positions)
        self.max_length = min(limit for limit in limits if limit is not None)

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
        self.make_layers()

        # One pass makes every weight, in the strategy's scope if there is one.
        ids = tf.zeros([1, 2], tf.int32)
        encoder(self.source_embedder(ids))
        self(dict.fromkeys(self.FIELDS, ids))
        self.features.freeze(encoder, self.source_embedder)
        if brought is not None:
            brought.fill(encoder.summary_layers())

    def make_layers(self) -> None:
        """A subclass's own."""

    @property
    def fine_tuning_rate(self) -> float | None:
        return self.features.fine_tuning_rate(self.encoder)

    def fresh_weights(self) -> list[keras.Variable]:
        brought = self.encoder, self.source_embedder, self.features
        layers = [layer for layer in self.layers if layer not in brought]
        return [weight for layer in layers for weight in layer.trainable_weights]

    def as_pretrained(self, source: str) -> Brought:
        """What this model's encoder brings to another task."""
        return Brought(source, self.tokenizer, self.source_embedder, {})

    # Text to ids.

    @property
    def reads_records(self) -> bool:
        return isinstance(self.tokenizer, RecordTokenizer)

    @property
    def splits_sentences(self) -> bool:
        chosen, learnt = self.options.split_sentences, are_single_sentences(self.options.trained_on)
        return not self.reads_records and (learnt if chosen is None else chosen)

    @property
    def source_room(self) -> int:
        """The most pieces in a source."""
        return self.max_length - 1 - self.tokenizer.opens

    def feed(self, text: tf.Tensor) -> Batch:
        """Strings [batch] -> what `read` takes, and whether each was `cut`."""
        pieces = self.tokenizer.encode(text)
        ids = framed(self.tokenizer, pieces, self.tokenizer.opens, self.source_room)
        cut = pieces.row_lengths() > self.source_room
        return {"source": padded(ids, self.tokenizer.pad_id), "cut": cut}

    def source_ids(self, text: tf.Tensor) -> tf.Tensor:
        """Strings [batch] -> padded ids [batch, time], cut to `max_length`, with the end id."""
        return self.feed(text)["source"]

    def source_lengths(self, batch: Batch) -> tf.Tensor:
        """Return the length by which each source caps its output. The ids are padded or ragged."""
        return tf.reduce_sum(tf.cast(batch["source"] != self.tokenizer.pad_id, tf.int32), 1)

    def fed_by_word(self, source: tf.Tensor, target: tf.Tensor) -> list[tuple[Any, Any]]:
        """Each side's padded ids, and the number of each id's word."""
        sides = (
            (self.tokenizer, source, self.tokenizer.opens, self.source_room),
            (self.target_tokenizer, target, False, self.max_length - 1),
        )
        found = ((side[0].pad_id, *by_word(*side)) for side in sides)
        return [(padded(ids, pad_id), padded(words, -1)) for pad_id, ids, words in found]

    def batches_of(self, pairs: Iterable[Sequence[str]], tokens: int) -> Batches:
        source, target = self.tokenizer, self.target_tokenizer
        padding = {"source": source.pad_id, "target": target.pad_id}

        def encode(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
            return {
                "source": framed(source, source.encode(texts[:, 0]), source.opens),
                "target": framed(target, target.encode(texts[:, 1])),
            }

        def encode_linked(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
            fields = {"links": alignment.packed(texts[:, 2])}
            fields["source"], fields["source_words"] = by_word(source, texts[:, 0], source.opens)
            fields["target"], fields["target_words"] = by_word(target, texts[:, 1])
            return fields

        surveyed = functools.partial(
            SurveyedBatches, source_lengths=self.source_lengths, of_text=not self.reads_records
        )
        if not self.options.alignment_weight:
            return surveyed((pair[:2] for pair in pairs), encode, padding, tokens, self.max_length)
        padding |= dict.fromkeys(("links", "source_words", "target_words"), -1)
        linked = (_linked(number, *one) for number, one in enumerate(pairs, 1))
        return surveyed(linked, encode_linked, padding, tokens, self.max_length)

    # Ids to probabilities.

    def encode(self, source: tf.Tensor, training: bool = False) -> Encoded:
        mask, encoder = tf.not_equal(source, self.tokenizer.pad_id), self.encoder
        positions = sentence_positions(self.tokenizer, source) if encoder.reads_sentences else None
        return self.features.read(encoder, self.source_embedder(source), mask, training, positions)

    def read(self, batch: Batch, training: bool = False) -> Encoded:
        """The decoder's memory."""
        return self.encode(batch["source"], training)

    def remembered(self, text: tf.Tensor, batch: Batch) -> tf.Tensor:
        """The token that each place of the memory stands for."""
        return self.tokenizer.pieces(batch["source"])

    def decode(self, encoded: Encoded, target: tf.Tensor, training: bool = False) -> Decoded:
        vectors = self.embed(self.shifted(target), encoded)
        return self.decoder(vectors, {"source": encoded}, training=training)

    def embed(self, before: tf.Tensor, encoded: Encoded) -> tf.Tensor:
        return self.target_embedder(before)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        """Only training heeds links."""
        target, encoded = batch["target"], self.read(batch, training)
        decoded = self.decode(encoded, target, training)
        losses = self.token_losses(decoded, target, training)
        total, items = Loss.of(losses)
        if training and self.decoder.draws:
            excess = losses - self.token_losses(self.decode(encoded, target), target, training)
            excess = tf.scatter_nd(self.real(target), excess, tf.shape(target, tf.int64))
            total += reward_for_draws(decoded.cross_weights["source"][0], excess)
        if training and "links" in batch:
            words = batch["source_words"], batch["target_words"]
            weights = alignment.aligning_weights(decoded, guided=True)
            guidance = alignment.guidance_loss(weights, batch["links"], *words)
            total += self.options.alignment_weight * guidance
        return Loss(total, items)

    # The search.

    def start(self, encoded: Encoded, beam: Any) -> tuple[Any, Any]:
        return self.decoder.start({"source": encoded}, tf.shape(encoded.mask)[0], beam)

    def search(
        self, encoded: Encoded, beam: Any, length_penalty: Any, max_length: Any
    ) -> Hypotheses:
        """The likeliest target ids for each encoded source."""
        search = self.searcher(beam, length_penalty, self.longest(max_length))
        lengths = tf.math.count_nonzero(encoded.mask, 1)
        limits = self.length_cap.limits(lengths) if self.length_cap else None
        return search.run(*self.start(encoded, beam), tf.size(lengths), limits)

    def searcher(self, beam: Any, length_penalty: Any, max_length: Any) -> BeamSearch:
        ends = self.target_tokenizer.start_id, self.target_tokenizer.end_id
        return BeamSearch(self.step, beam, *ends, max_length, length_penalty, self.writable)

    # Word links.

    @property
    def aligns(self) -> bool:
        """Whether both of its sides are words."""
        return not self.reads_records

    def align(self, pairs: Iterable[Sequence[str]]) -> list[str]:
        """For each (source, target), word links in Pharaoh format, such as `0-0 2-1`."""
        if not self._signatures.aligns:
            raise InputError("this model does not attend to a source's words, and has no links.")
        sides = list(zip(*(one[:2] for one in pairs), strict=True)) or [(), ()]
        found = call_by_length(self._signatures.align, *sides)
        warn_of_cuts((one["cut"] for one in found), self.max_length)
        return [one["links"].decode() for one in found]

    # Saving.

    def description(self) -> dict[str, Any]:
        return {
            "task": self.TASK,
            "architecture": {
                "encoder": describe_layer(self.encoder),
                "decoder": describe_layer(self.decoder),
            },
            "labels": None,
            "limits": {"max_length": self.max_length},
            "search": self.options.model_dump(include={"beam", "length_penalty"}),
            **describe_writing([self]),
            **(self.tokenizer.description() if self.reads_records else {"record": None}),
        }

    def parts(self) -> dict[str, keras.Layer]:
        parts = {"encoder": self.encoder, "decoder": self.decoder, "tokenizer": self.tokenizer}
        if self.target_tokenizer is not self.tokenizer:
            parts["target_tokenizer"] = self.target_tokenizer
        return parts


def _linked(number: int, source: str, target: str, links: str = "") -> tuple[str, str, str]:
    return source, target, check_links(links, source, target, f"example {number}")
