"""Text to text: any encoder, any decoder, and the embeddings around them."""

import functools
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, Encoded, Encoder
from zoo.architectures.interfaces import SequenceLayer
from zoo.data.batching import Batches, padded
from zoo.data.fields import Field
from zoo.data.too_long import warn_of_cuts
from zoo.pretrained import Brought
from zoo.search.beam import BeamSearch, Hypotheses
from zoo.search.length_cap import LengthCap
from zoo.search.rules import OutputRules
from zoo.tasks.decoding.generator import Batch, Generator
from zoo.tasks.decoding.sides import TranslatorOptions, add_sides, describe_sides, parts_of_sides
from zoo.tasks.decoding.survey import SurveyedBatches, are_single_sentences
from zoo.tasks.registry import TASK_CLASSES, register_task
from zoo.tasks.translate import alignment, placeholders, portable, shortlisting
from zoo.tasks.translate.signatures import TranslatorSignatures
from zoo.text import Tokenizer
from zoo.text.words import by_word, framed
from zoo_io.annotations.links import check_links
from zoo_io.defaults import Precision
from zoo_io.errors import InputError
from zoo_io.exports.by_length import call_by_length
from zoo_io.exports.search_settings import JOINED_ON

FEWEST_PLACEHOLDERS = 20  # in the training pairs, from which those show what becomes of them


@register_task
class Translator(Generator):
    """A sequence-to-sequence model over raw text. Its keyword options are:

    tie_embeddings: one table for the target's input and output, and for the source too where
        tokenizer and width are the same.
    max_length: the most tokens in a source or a translation, the end token included. Longer pairs
        are left out of training, and longer inputs are cut.
    beam, length_penalty: the search of `translate` and of an export's `serving_default`.
    alignment_weight: how much word alignments guide its attention. Above 0, its examples are
        (source, target, links).
    split_sentences: whether to translate each sentence of a text by itself. By default it does if
        it has learnt from single sentences.
    cap_length: whether an output must end once it is far longer than training suggests for a source
        of that length.
    trained_on: the counts and lengths that those two go by. Each training adds its own.
    task: with `summarize` a long source is cut in training too, and no 3 tokens are repeated.
    keep_placeholders: whether an output gets exactly its source's placeholders and tags. By default
        it does if the training pairs keep theirs, or are sentences without any.
    prefix: what is put before every source, such as T5's "translate English to German: ".
    no_repeat_ngram: no run of so many tokens is written twice. With 0 any may be.
    conventions: how a pretrained encoder-decoder writes. `from_pretrained` sets them.
    shortlist: the ids that a search weighs for each source. `learn_shortlist` sets it.

    A pretrained encoder reads with the tokenizer that it brings; `tokenizer` is then the decoder's.
    """

    TASK = "translate"
    FORMAT_1: ClassVar[Mapping[str, Any]] = {
        **Generator.FORMAT_1,
        "split_sentences": False,
        "keep_placeholders": False,
    }
    CHECKPOINT_PRIORITY = 3
    PORTABLE_FORMATS = ("ctranslate2",)
    Signatures = TranslatorSignatures

    options: TranslatorOptions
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
        parts = encoder, decoder, tokenizer, target_tokenizer
        self.source = add_sides(self, *parts, options, TranslatorOptions)
        self.TASK = self.options.task  # type: ignore[misc]
        if self.options.prefix and (self.options.alignment_weight or self.source.reads_records):
            raise InputError("a `prefix` does not go with word alignments or records. Remove it.")
        if self.options.conventions is not None:
            # Smoothing would spend its first steps on lifting tokens that the model has ruled out.
            self.LABEL_SMOOTHING = 0.0  # type: ignore[misc]
        self.source.build(self, ("source", "target"))

    @classmethod
    def from_pretrained(cls, source: str | os.PathLike[str], **options: Any) -> Self:
        """Load both sides of a T5, BART or Marian model, by its Hugging Face name or its folder."""
        return cls.around(Encoder.from_pretrained(source), **options)

    @classmethod
    def around(cls, encoder: Encoder, **options: Any) -> Self:
        """Return the translator of a pretrained encoder and the decoder that it brings."""
        if encoder.brought is None or (side := encoder.brought.decoder_side) is None:
            raise InputError(
                "this model brings no decoder. Choose a T5, BART or Marian model, or give "
                "zoo.Translator this encoder, a new decoder and its tokenizer."
            )
        if options.get("features") not in (None, "fine-tune"):
            raise InputError("a pretrained decoder reads its encoder's output. Remove `features`.")
        fixed = {key: side.options[key] for key in ("conventions", "tie_embeddings")}
        return cls(encoder, side.decoder, side.tokenizer, **{**side.options, **options, **fixed})

    @classmethod
    def can_take_over(cls, layer: SequenceLayer) -> bool:
        return layer.brought is not None and layer.brought.decoder_side is not None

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
        return [] if self.options.conventions else self.source.weights_beside(self)

    def as_pretrained(self, source: str) -> Brought:
        if self.options.conventions is not None:
            raise InputError(
                f"{source} is an encoder-decoder, whose sides stay together. To go on training it, "
                "write `from:`."
            )
        return self.source.as_pretrained(source)

    # Text to ids.

    @property
    def splits_sentences(self) -> bool:
        chosen, learnt = self.options.split_sentences, are_single_sentences(self.options.trained_on)
        return not self.source.reads_records and (learnt if chosen is None else chosen)

    @property
    def placeholder_keeper(self) -> placeholders.Keeper | None:
        options, summaries = self.options, self.options.trained_on
        seen = sum(summary.placeholders for summary in summaries)
        kept = sum(summary.kept_placeholders for summary in summaries)
        translates = are_single_sentences(summaries) if summaries else bool(options.conventions)
        usual = 2 * kept > seen if seen >= FEWEST_PLACEHOLDERS else translates
        wanted = usual if options.keep_placeholders is None else options.keep_placeholders
        if not wanted or self.source.reads_records:
            return None
        learnt = kept > 0 and options.conventions is None
        sides = self.tokenizer, self.target_tokenizer
        known = placeholders.whole_placeholders(*sides) if learnt else []
        return placeholders.Keeper(self.tokenizer, known, spells=kept >= FEWEST_PLACEHOLDERS)

    @property
    def first_id(self) -> int:
        conventions = self.options.conventions
        return super().first_id if conventions is None else conventions.first_id

    @property
    def opens_target(self) -> bool:
        return self.options.conventions is not None and self.target_tokenizer.opens

    def feed(self, text: tf.Tensor) -> Batch:
        """Strings [batch] -> what `read` takes, and whether each was `cut`."""
        pieces = self.source.pieces(text)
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
        opens = self.opens_target
        sides = (
            (self.tokenizer, source, self.tokenizer.opens, self.source.room),
            (self.target_tokenizer, target, opens, self.max_length - 1 - opens),
        )
        found = ((side[0].pad_id, *by_word(*side)) for side in sides)
        return [(padded(ids, pad_id), padded(words, -1)) for pad_id, ids, words in found]

    def batches_of(self, pairs: Iterable[Sequence[str]], tokens: int) -> Batches:
        source, target, opens = self.tokenizer, self.target_tokenizer, self.opens_target
        padding = {"source": source.pad_id, "target": target.pad_id}

        def encode(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
            sources, targets = texts[:, 0], texts[:, 1]
            if self.options.conventions and self.options.keep_placeholders is not False:
                sources, targets = (
                    placeholders.without_unspellable(source, side) for side in (sources, targets)
                )
            pieces = self.source.pieces(sources)
            fields = {"target": framed(target, target.encode(targets), opens)}
            if self.options.task != "summarize":
                return fields | {"source": framed(source, pieces, source.opens)}
            cut = {"cut": pieces.row_lengths() > self.source.room}
            return fields | cut | {"source": framed(source, pieces, source.opens, self.source.room)}

        def encode_linked(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
            fields = {"links": alignment.packed(texts[:, 2])}
            fields["source"], fields["source_words"] = by_word(source, texts[:, 0], source.opens)
            fields["target"], fields["target_words"] = by_word(target, texts[:, 1], opens)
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

    def learn_shortlist(self, pairs: Any, size: int = 30) -> None:
        """From now on, weigh only `size` likely ids for each source token, and the frequent ones.

        The pairs should be those of training. With a `size` of 0, every id is weighed again.
        """
        if not isinstance(size, numbers.Integral) or size < 0:
            raise InputError(f"a shortlist's size must be a whole number from 0, not {size!r}.")
        if self.source.reads_records:
            raise InputError("a shortlist needs a source that is one text, and not a record.")
        if isinstance(pairs, tf.data.Dataset):
            raise InputError(
                "a shortlist is learnt from texts. Give a list of pairs, or a DataFrame."
            )
        learnt = shortlisting.learn_shortlist(self, self.examples_of(pairs), size) if size else None
        self.options = self.options.model_copy(update={"shortlist": learnt})
        self.__dict__.pop("_signatures", None)  # Their graphs hold the earlier one.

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
        scalars = beam, self.first_id, self.target_tokenizer.end_id, max_length, length_penalty
        return BeamSearch(self.step, *scalars, self.writable, rules=self.output_rules)

    @property
    def output_rules(self) -> OutputRules:
        options, conventions = self.options, self.options.conventions
        if conventions is None:
            return OutputRules(options.no_repeat_ngram)
        min_length = 0 if options.trained_on else conventions.min_length
        return OutputRules(options.no_repeat_ngram, min_length, conventions.forced_id)

    @property
    def length_cap(self) -> LengthCap | None:
        options, conventions = self.options, self.options.conventions
        if conventions and conventions.max_length and options.cap_length and not options.trained_on:
            return LengthCap.constant(conventions.max_length)
        return super().length_cap

    def lines(self, ids: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
        """A pretrained decoder's text is spelt as Transformers spells it."""
        if (conventions := self.options.conventions) is None:
            return super().lines(ids, text)
        tokenizer = self.target_tokenizer
        lines = super().lines(tf.where(ids == tokenizer.unknown_id, tokenizer.pad_id, ids), text)
        if not conventions.tidies_spaces:
            return lines
        return tf.strings.regex_replace(
            tf.strings.regex_replace(lines, " ' ", "'"), JOINED_ON, r"\1"
        )

    # Word alignments.

    @property
    def aligns(self) -> bool:
        """Whether both of its sides are words, and nothing else."""
        return not (self.source.reads_records or self.options.prefix)

    def align(self, pairs: Iterable[Sequence[str]]) -> list[str]:
        """Return each (source, target)'s word alignments in Pharaoh format: `0-0 2-1`."""
        if not self._signatures.aligns:
            raise InputError("this model does not attend to a source's words, and has no links.")
        sides = list(zip(*(pair[:2] for pair in self.examples_of(pairs)), strict=True)) or [(), ()]
        found = call_by_length(self._signatures.align, *sides)
        warn_of_cuts((row["cut"] for row in found), self.max_length)
        return [row["links"].decode() for row in found]

    # Saving.

    def check_portable(self) -> None:
        portable.check_portable(self)

    def write_portable(self, format: str, precision: Precision, folder: Path) -> dict[str, Any]:
        return portable.write_portable(self, precision, folder)

    def description(self) -> dict[str, Any]:
        return describe_sides(self, self.source)

    def parts(self) -> dict[str, keras.Layer]:
        return parts_of_sides(self, self.source)


TASK_CLASSES["summarize"] = Translator


def _linked(number: int, source: str, target: str, links: str = "") -> tuple[str, str, str]:
    return source, target, check_links(links, source, target, f"example {number}")
