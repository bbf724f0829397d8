"""Predicting the next token of running text."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Self

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, ElmoEncoder
from zoo.architectures.interfaces import SequenceLayer
from zoo.data.batching import Batches
from zoo.data.context_windows import windows
from zoo.data.fields import Field
from zoo.engine.measures import Perplexity
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome
from zoo.engine.task import describe_layer
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.sampled_softmax import VocabularySample
from zoo.pretrained import Brought
from zoo.tasks.decoding.generator import Batch, Generator
from zoo.tasks.language_model.signatures import LanguageModelSignatures
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo.text.tokenizer import regrouped
from zoo.text.words import never_empty
from zoo_io.errors import InputError
from zoo_io.options import Count, Options
from zoo_io.text.passages import join_lines


class LanguageModelOptions(Options):
    tie_embeddings: bool = True
    max_length: int = pydantic.Field(default=128, ge=2)
    continuation: Count = 32
    sampled_softmax: Count | None = None
    features: Literal["fine-tune"] | None = None  # set for a pretrained decoder


class Prompted(NamedTuple):
    """What is fixed in a search. All the prompts of a batch have one length."""

    decoder: Any
    last: tf.Tensor  # [batch]: the prompt's last id, which the first step reads
    before: tf.Tensor  # [batch]: the number of ids before it


@register_task
class LanguageModel(Generator):
    """p(text) = Π p(token | those before). Examples are lines of running text.

    `decoder` is any decoder, or an `ElmoEncoder`: both its directions are then trained, and the
    forward one scores and writes.

    max_length: the tokens in a window. A longer text is scored in windows that overlap by half.
    continuation: the most tokens that `generate` and `sample` add to a prompt.
    sampled_softmax: training scores this many of the commonest ids, and a sample of the others.
    """

    TASK = "language-model"
    LABEL_SMOOTHING = 0.0
    COMPILES = False
    OPEN_ENDED = True
    FORMAT_1: ClassVar[Mapping[str, Any]] = {}
    Signatures = LanguageModelSignatures

    options: LanguageModelOptions
    _signatures: LanguageModelSignatures

    def __init__(
        self,
        decoder: Decoder | ElmoEncoder,
        tokenizer: Tokenizer | None = None,
        *,
        name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name)
        if not isinstance(decoder, Decoder | ElmoEncoder):
            raise InputError("an encoder sees its future. Give a decoder, such as zoo.GPTDecoder.")
        brought = decoder.brought
        if brought is not None and tokenizer not in (None, brought.tokenizer):
            raise InputError("a pretrained decoder brings its own tokenizer. Give no other.")
        tokenizer = brought.tokenizer if brought else tokenizer
        if tokenizer is None:
            raise InputError("this decoder needs a tokenizer, such as zoo.text.learn_bpe(lines).")
        pretrained = {"features": "fine-tune", "tie_embeddings": True} if brought else {}
        self.options = LanguageModelOptions.parse(options | pretrained)
        self.network, self.tokenizer = decoder, tokenizer
        self.max_length = min(self.options.max_length, decoder.max_positions or 2**30)
        self.embedder = brought.embedder if brought else decoder.make_embedder(tokenizer.size)
        shape = tokenizer.size, decoder.embedding_width
        self.head = self.embedder if self.options.tie_embeddings else TokenEmbedder(*shape)
        always = self.options.sampled_softmax
        self.sampled = VocabularySample(tokenizer.size, always) if always else None

        # One pass makes every weight, in the strategy's scope if there is one.
        ids = tf.zeros([1, 2], tf.int32)
        if self.is_two_way:
            self.encoder(self.embedder(ids))
        self({"ids": ids})
        self.network.reads_from(self.embedder)
        if brought is not None:
            brought.fill({})

    @property
    def fields(self) -> tuple[Field, ...]:
        return (Field("text", "text"),)

    @property
    def is_two_way(self) -> bool:
        return isinstance(self.network, ElmoEncoder)

    @property
    def decoder(self) -> Decoder:  # type: ignore[override]
        return self.network.forward if self.is_two_way else self.network

    @property
    def encoder(self) -> SequenceLayer:
        """What another task takes from a two-way model."""
        return self.network

    @property
    def target_tokenizer(self) -> Tokenizer:  # type: ignore[override]
        return self.tokenizer

    @property
    def fine_tuning_rate(self) -> float | None:
        return (
            self.decoder.RATE_TIMES_WIDTH / self.decoder.options.width
            if self.options.features
            else None
        )

    @classmethod
    def can_take_over(cls, layer: SequenceLayer) -> bool:
        return isinstance(layer, Decoder)

    @classmethod
    def from_pretrained_layer(cls, layer: SequenceLayer, pairs: bool = False) -> Self:
        return cls(layer, max_length=layer.max_positions)

    def as_pretrained(self, source: str) -> Brought:
        return Brought(source, self.tokenizer, self.embedder, {})

    # Text to ids.

    @property
    def opening(self) -> str:
        """What to put before a text so that its first token is scored too."""
        spelt = self.tokenizer.start_id == self.tokenizer.end_id  # as in GPT-2
        return self.tokenizer.vocabulary[self.tokenizer.end_id] if spelt else ""

    def stream(self, text: tf.Tensor) -> tf.RaggedTensor:
        """GPT-2 reads a text as it is. With a learnt vocabulary, the end id opens each line."""
        if self.opening:
            return self.tokenizer.encode(text)
        lines = tf.strings.split(text + "\n", "\n")[:, :-1]
        ends = tf.fill([tf.size(lines.values), 1], self.tokenizer.end_id)
        return regrouped(tf.concat([ends, self.tokenizer.encode(lines.values)], 1), lines)

    def prompt_ids(self, text: tf.Tensor, room: Any) -> tf.RaggedTensor:
        """Return the last `room` ids, and the end id if there are none."""
        return never_empty(self.stream(text)[:, -room:], self.tokenizer.end_id)

    def batches_of(self, examples: Iterable[str | Sequence[str]], tokens: int) -> Batches:
        def encode(texts: tf.Tensor) -> dict[str, tf.RaggedTensor]:
            cut = windows(self.stream(texts[:, 0]), self.max_length, self.max_length)
            fields = {"ids": cut.ids, "next": cut.next}
            return {
                name: tf.ragged.boolean_mask(field, cut.next >= 0) for name, field in fields.items()
            }

        lines = (example if isinstance(example, str) else example[0] for example in examples)
        passages = ((self.opening + passage,) for passage in join_lines(lines))
        return Batches(passages, encode, {"ids": 0, "next": -1}, tokens, self.max_length)

    # Ids to probabilities.

    def decode_ids(self, ids: tf.Tensor, training: bool = False) -> Decoded:
        return self.decoder(self.embedder(ids), {}, training=training)

    def call_on_batch(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` -> the logits of each one's successor [batch, time, vocabulary]."""
        return self.head.logits(self.decode_ids(batch["ids"], training).hidden)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        ids, following = batch["ids"], batch["next"]
        readings = [(self.decode_ids(ids, training).hidden, following)]
        if training and self.is_two_way:
            lengths = tf.math.count_nonzero(following >= 0, 1)
            read, wanted = (tf.reverse_sequence(side, lengths, 1) for side in (following, ids))
            vectors = self.embedder(tf.maximum(read, 0))
            readings.append((self.network.backward(vectors, {}, training=True).hidden, wanted))
        real = tf.where(following >= 0)
        hidden, wanted = (
            tf.concat([tf.gather_nd(reading, real) for reading in both], 0)
            for both in zip(*readings, strict=True)
        )
        sample = self.sampled(wanted) if training and self.sampled else None
        scores = self.head.score(hidden, wanted, self.label_smoothing * training, sample)
        outcome = Outcome(
            "softmax", wanted, lambda: self.head.logits(hidden), scores.log_probabilities
        )
        return Loss.of(self.losses_of(outcome, scores.losses), outcome)

    def own_metrics(self) -> list[keras.Metric]:
        return [Perplexity()]

    # The search.

    @property
    def default_search(self) -> tuple[int, float, int]:
        return 1, 0.0, min(self.options.continuation, self.max_length // 2)

    @property
    def prompt_room(self) -> int:
        return self.max_length - self.default_search[2]

    def longest(self, max_length: Any) -> Any:
        return tf.minimum(max_length, self.max_length - 1) + 1

    def start(self, prompts: tf.Tensor, beam: Any) -> tuple[Prompted, Any]:
        """Start a search after prompts [batch, time], which have no padding."""
        fixed, state = self.decoder.read_prompt(self.embedder(prompts[:, :-1]))
        state = tf.nest.map_structure(
            lambda x: tf.gather(x, tf.zeros([beam], tf.int32), axis=1), state
        )
        before = tf.fill(tf.shape(prompts)[:1], tf.shape(prompts)[1] - 1)
        return Prompted(fixed, prompts[:, -1], before), state

    def step(
        self, ids: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        vectors = self.embedder(tf.where(position == 0, fixed.last[:, None], ids))
        hidden, state = self.decoder.step(vectors, position + fixed.before[0], fixed.decoder, state)
        return tf.nn.log_softmax(self.head.logits(hidden)), state

    def lines(self, ids: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
        """Return what `ids` add to each prompt.

        A decoder drops a leading space, so one id goes first.
        """
        last = tf.reshape(self.prompt_ids(text, 1).values, [-1, 1])
        known, whole = (
            tf.strings.unicode_transcode(self.tokenizer.decode(tokens), "UTF-8", "UTF-8")
            for tokens in (last, tf.concat([last, ids], 1))
        )
        start, end = (tf.strings.length(decoded, unit="UTF8_CHAR") for decoded in (known, whole))
        return tf.strings.substr(whole, tf.minimum(start, end), end, unit="UTF8_CHAR")

    # Saving.

    def description(self) -> dict[str, Any]:
        return {
            "task": self.TASK,
            "architecture": {"decoder": describe_layer(self.network)},
            "labels": None,
            "limits": {"max_length": self.max_length, "prompt": self.prompt_room},
            "search": {"beam": 1, "length_penalty": 0.0, "max_length": self.default_search[2]},
            "opening": self.opening,
        }

    def parts(self) -> dict[str, keras.Layer]:
        side = "encoder" if self.is_two_way else "decoder"  # `pretrained:` looks for an encoder.
        return {side: self.network, "tokenizer": self.tokenizer}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        named = {"decoder" if key == "encoder" else key: value for key, value in config.items()}
        return super().from_config(named)
