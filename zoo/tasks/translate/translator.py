"""Text to text: any encoder, any decoder, and the embeddings around them."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import keras
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, Encoded, Encoder
from zoo.data.batching import Batches, padded
from zoo.data.fields import Field
from zoo.data.too_long import warn_of_cuts
from zoo.pretrained import Brought
from zoo.search.beam import BeamSearch, Hypotheses
from zoo.tasks.decoding.generator import Batch, Generator
from zoo.tasks.decoding.sides import TextToTextOptions, add_sides, describe_sides, parts_of_sides
from zoo.tasks.decoding.survey import SurveyedBatches, are_single_sentences
from zoo.tasks.registry import register_task
from zoo.tasks.translate import alignment
from zoo.tasks.translate.signatures import TranslatorSignatures
from zoo.text import Tokenizer
from zoo.text.words import by_word, framed
from zoo_io.annotations.links import check_links
from zoo_io.errors import InputError
from zoo_io.exports.by_length import call_by_length


@register_task
class Translator(Generator):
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
    FORMAT_1: ClassVar[Mapping[str, Any]] = {**Generator.FORMAT_1, "split_sentences": False}
    Signatures = TranslatorSignatures

    options: TextToTextOptions
    _signatures: TranslatorSignatures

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
        self.source.build(self, ("source", "target"))

    @property
    def fields(self) -> tuple[Field, ...]:
        links = [Field("links", "links", is_answer=True)] if self.options.alignment_weight else []
        return Field("source", "text"), Field("target", "text", is_answer=True), *links

    @property
    def fine_tuning_rate(self) -> float | None:
        return self.source.fine_tuning_rate

    def check_trainable(self) -> None:
        self.features.check_frozen(self.encoder)

    def fresh_weights(self) -> list[keras.Variable]:
        return self.source.weights_beside(self)

    def as_pretrained(self, source: str) -> Brought:
        return self.source.as_pretrained(source)

    # Text to ids.

    @property
    def splits_sentences(self) -> bool:
        chosen, learnt = self.options.split_sentences, are_single_sentences(self.options.trained_on)
        return not self.source.reads_records and (learnt if chosen is None else chosen)

    def feed(self, text: tf.Tensor) -> Batch:
        """Strings [batch] -> what `read` takes, and whether each was `cut`."""
        pieces = self.tokenizer.encode(text)
        ids = framed(self.tokenizer, pieces, self.tokenizer.opens, self.source.room)
        cut = pieces.row_lengths() > self.source.room
        return {"source": padded(ids, self.tokenizer.pad_id), "cut": cut}

    def source_ids(self, text: tf.Tensor) -> tf.Tensor:
        """Strings [batch] -> padded ids [batch, time], cut to `max_length`, with the end id."""
        return self.feed(text)["source"]

    def source_lengths(self, batch: Batch) -> tf.Tensor:
        """Return the length by which each source caps its output. The ids are padded or ragged."""
        return tf.reduce_sum(tf.cast(batch["source"] != self.tokenizer.pad_id, tf.int32), 1)

    def fed_by_word(self, source: tf.Tensor, target: tf.Tensor) -> list[tuple[Any, Any]]:
        """Return each side's padded ids, and the number of each id's word."""
        sides = (
            (self.tokenizer, source, self.tokenizer.opens, self.source.room),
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
            SurveyedBatches,
            source_lengths=self.source_lengths,
            of_text=not self.source.reads_records,
        )
        if not self.options.alignment_weight:
            return surveyed((pair[:2] for pair in pairs), encode, padding, tokens, self.max_length)
        padding |= dict.fromkeys(("links", "source_words", "target_words"), -1)
        linked = (_linked(number, *pair) for number, pair in enumerate(pairs, 1))
        return surveyed(linked, encode_linked, padding, tokens, self.max_length)

    # Ids to probabilities.

    def encode(self, source: tf.Tensor, training: bool = False) -> Encoded:
        return self.source.encode(source, training)

    def read(self, batch: Batch, training: bool = False) -> Encoded:
        return self.encode(batch["source"], training)

    def remembered(self, text: tf.Tensor, batch: Batch) -> tf.Tensor:
        """Return the token that each place of the memory stands for."""
        return self.tokenizer.pieces(batch["source"])

    def decode(self, encoded: Encoded, target: tf.Tensor, training: bool = False) -> Decoded:
        vectors = self.target_embedder(self.shifted(target))
        return self.decoder(vectors, {"source": encoded}, training=training)

    def attention_loss(self, batch: Batch, decoded: Decoded) -> tf.Tensor | None:
        if "links" not in batch:
            return None
        words = batch["source_words"], batch["target_words"]
        weights = alignment.aligning_weights(decoded, guided=True)
        guidance = alignment.guidance_loss(weights, batch["links"], *words)
        return self.options.alignment_weight * guidance

    # The search.

    def start(self, encoded: Encoded, beam: Any) -> tuple[Any, Any]:
        return self.decoder.start({"source": encoded}, tf.shape(encoded.mask)[0], beam)

    def search(
        self, encoded: Encoded, beam: Any, length_penalty: Any, max_length: Any
    ) -> Hypotheses:
        """Return the likeliest target ids for each encoded source."""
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
        return not self.source.reads_records

    def align(self, pairs: Iterable[Sequence[str]]) -> list[str]:
        """Return each (source, target)'s word alignments in Pharaoh format: `0-0 2-1`."""
        if not self._signatures.aligns:
            raise InputError("this model does not attend to a source's words, and has no links.")
        sides = list(zip(*(pair[:2] for pair in self.examples_of(pairs)), strict=True)) or [(), ()]
        found = call_by_length(self._signatures.align, *sides)
        warn_of_cuts((row["cut"] for row in found), self.max_length)
        return [row["links"].decode() for row in found]

    # Saving.

    def description(self) -> dict[str, Any]:
        return describe_sides(self, self.source)

    def parts(self) -> dict[str, keras.Layer]:
        return parts_of_sides(self, self.source)


def _linked(number: int, source: str, target: str, links: str = "") -> tuple[str, str, str]:
    return source, target, check_links(links, source, target, f"example {number}")
