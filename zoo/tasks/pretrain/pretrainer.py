"""Learning from text that has no labels."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.data.batching import Batches
from zoo.data.fields import Field
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.export.savedmodel import TEXTS, Signature, traced
from zoo.layers.heads import cross_entropy
from zoo.layers.linear import Linear
from zoo.tasks.encoding import masked_lm
from zoo.tasks.encoding.options import EncoderTaskOptions, second_segment_for
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.pretrain.masking import mask_tokens, never_masked
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo_io.defaults import PretrainingObjective
from zoo_io.errors import InputError
from zoo_io.exports.by_length import call_by_length
from zoo_io.text.passages import pack_passages, with_next_sentences


class PretrainerOptions(EncoderTaskOptions):
    max_length: int = pydantic.Field(default=128, ge=6)
    objective: PretrainingObjective


@register_task
class Pretrainer(EncoderTask):
    """A masked language model in training. Its `objective` is one of:

    bert: each passage keeps its masks, and the model also says whether the passage's second part
        follows its first (Devlin et al. 2019). The default for an encoder that uses two segments.
    roberta: new masks at every step, and no sentence task (Liu et al. 2019).
    tlm: new masks over a sentence and its translation, whose positions start again
        (Lample and Conneau 2019).

    Examples are lines of running text, with a blank one between documents; for `tlm`, pairs.
    """

    TASK = "pretrain"
    Options = PretrainerOptions

    options: PretrainerOptions

    def __init__(
        self, encoder: Encoder, tokenizer: Tokenizer | None = None, **options: Any
    ) -> None:
        if options.get("objective") is None:
            two_segments = encoder.embedder_options.get("segments", 0) > 1
            uses_both = two_segments and second_segment_for(encoder, options) == 1
            options["objective"] = "bert" if uses_both else "roberta"
        super().__init__(encoder, masked_lm.tokenizer_with_mask(encoder, tokenizer), **options)
        self.head = masked_lm.masked_lm_head(encoder, self.embedder)
        wanted = self.options.objective == "bert"
        self.next_sentence = Linear(2, name="next_sentence") if wanted else None
        self.features.memory = None  # Other tokens are masked in each epoch.
        self.finish()

    @property
    def fields(self) -> tuple[Field, ...]:
        translation = [Field("translation", "text")] if self.options.objective == "tlm" else []
        return Field("text", "text"), *translation

    def heads(self) -> dict[str, keras.Layer]:
        heads = {"masked_lm": self.head}
        if self.next_sentence is None:
            return heads
        return heads | self.encoder.summary_layers() | {"next_sentence": self.next_sentence}

    def call_on_batch(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [batch, time, vocabulary]."""
        encoded = self.encode(batch, training)
        if self.next_sentence is not None and not self.next_sentence.built:
            self.next_sentence(encoded.summary)
        return self.head(encoded.states)

    def plan_batches(self, examples: Iterable[str | Sequence[str]], tokens: int) -> Batches:
        objective, tokenizer = self.options.objective, self.tokenizer

        def lengths(sentences: list[str]) -> Sequence[int]:
            return (
                tokenizer.encode([f" {sentence}" for sentence in sentences]).row_lengths().numpy()
            )

        fields: Iterable[Sequence[str]] = map(_pair, examples)
        if objective != "tlm":
            lines = itertools.chain.from_iterable(map(_lines, examples))
            room = self.max_length - 2 - tokenizer.separators * (objective == "bert")
            passages = pack_passages(lines, lengths, room)
            fields = ((" ".join(passage),) for passage in passages)
        if objective == "bert":
            fields = with_next_sentences(passages)

        def encode(texts: tf.Tensor) -> dict[str, Any]:
            sides = 1 if objective == "roberta" else 2
            framed = self.frame(*(self.pieces(texts[:, side]) for side in range(sides)))
            if objective == "bert":
                framed["is_random"] = tf.strings.to_number(texts[:, 2], tf.int32)
            return framed

        return Batches(fields, encode, self.padding, tokens, self.max_length)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        """The sentence task counts once for each masked token, so both parts are means."""
        objective, segments = self.options.objective, batch["segments"]
        seed = self.optimizer.iterations if training and objective != "bert" else 0
        masked = mask_tokens(batch["ids"], segments >= 0, self.tokenizer, seed)
        inputs = {"ids": masked.ids, "segments": segments}
        if objective == "tlm":
            inputs["positions"] = positions_by_segment(segments)
        encoded, places = self.encode(inputs, training), tf.where(masked.chosen)
        logits = self.head(tf.gather_nd(encoded.states, places))
        answers = tf.gather_nd(batch["ids"], places)
        outcome = Outcome("softmax", answers, lambda: logits)
        own = cross_entropy(logits, answers, self.label_smoothing * training)
        losses = self.losses_of(outcome, own)
        if self.next_sentence is not None:
            by_row = cross_entropy(self.next_sentence(encoded.summary), batch["is_random"], 0.0)
            losses += tf.gather(by_row, places[:, 0])
        return Loss.of(losses, outcome, places[:, 0])

    def output_form(self) -> OutputForm:
        return OutputForm("softmax", (self.tokenizer.size,))

    def own_metrics(self) -> list[keras.Metric]:
        return [keras.metrics.Accuracy("accuracy")]

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        return masked_lm.serve_first_mask(self.head, self.tokenizer, shared, *inputs)

    def fill_mask(self, texts: Iterable[str]) -> list[masked_lm.Candidates]:
        """Return (token, probability) pairs for each text's first mask, the likeliest first."""
        return masked_lm.as_candidates(self.served(texts))

    def _score(self, shared: EncoderSignatures, text: tf.Tensor, seed: tf.Tensor) -> Outputs:
        """Hide every chosen token, since one that was left in place would be a free point."""
        ids, segments = shared.feed(text)
        chosen = mask_tokens(ids, segments >= 0, self.tokenizer, seed).chosen
        states = shared.encode(tf.where(chosen, self.tokenizer.mask_id, ids), segments).states
        places = tf.where(chosen)
        logits, answers = self.head(tf.gather_nd(states, places)), tf.gather_nd(ids, places)
        by_token = {
            "correct": tf.cast(tf.argmax(logits, 1, tf.int32) == answers, tf.int32),
            "count": tf.ones_like(answers),
            "loss": cross_entropy(logits, answers, 0.0),
        }
        return {
            name: tf.math.unsorted_segment_sum(values, places[:, 0], tf.shape(ids)[0])
            for name, values in by_token.items()
        }

    def _traced_score(self, shared: EncoderSignatures) -> Any:
        inputs = {"text": TEXTS, "seed": tf.TensorSpec([], tf.int32)}
        return traced(lambda text, seed: self._score(shared, text, seed), **inputs)

    @functools.cached_property
    def _masked_score(self) -> Any:
        return self._traced_score(self._signatures)

    def masked_score(self, texts: Iterable[str], seed: int = 0) -> dict[str, float]:
        """Return the `count` of masked tokens, how many are `correct`, and their summed `loss`."""
        found = call_by_length(lambda text: self._masked_score(text, seed), self.inputs_of(texts))
        return {key: float(sum(row[key] for row in found)) for key in ("correct", "count", "loss")}

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        shared = self.shared_signatures(xla)
        signatures = shared.for_export()
        example = {**signatures["tokenize"].example, "seed": 1}
        return signatures | {"masked_score": Signature(self._traced_score(shared), example)}

    def description(self) -> dict[str, Any]:
        return super().description() | {
            "mask": self.tokenizer.vocabulary[self.tokenizer.mask_id],
            "objective": self.options.objective,
            "never_masked": never_masked(self.tokenizer),
        }


def positions_by_segment(segments: tf.Tensor) -> tf.Tensor:
    """Return each token's place within its own segment."""
    first, second = (tf.cast(segments == segment, tf.int32) for segment in (0, 1))
    return sum(is_in * tf.cumsum(is_in, axis=1, exclusive=True) for is_in in (first, second))


def _lines(example: str | Sequence[str]) -> Sequence[str]:
    """Return an example's lines. Each side of a pair is a document of its own."""
    if isinstance(example, str):
        return [example]
    return example if len(example) == 1 else [line for side in example for line in (side, "")]


def _pair(example: str | Sequence[str]) -> Sequence[str]:
    if isinstance(example, str) or len(example) != 2:
        raise InputError("the objective tlm needs parallel text: pairs of source and target.")
    return example
