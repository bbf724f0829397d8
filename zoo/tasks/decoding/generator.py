"""The base class of the tasks that write token by token: translators, parsers, language models."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, cast

import keras
import numpy as np
import tensorflow as tf

from zoo.architectures import Decoded, Decoder
from zoo.data.epochs import Epochs
from zoo.data.fields import as_columns
from zoo.data.too_long import warn_of_cuts
from zoo.engine.objective import Loss, reward_for_draws
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.engine.task import Task
from zoo.export.savedmodel import Signature
from zoo.layers.embedder import TokenEmbedder
from zoo.search.length_cap import LengthCap
from zoo.search.rules import OutputRules
from zoo.tasks.decoding.signatures import GeneratorSignatures
from zoo.tasks.decoding.survey import DataSummary, Survey, WritingOptions, surveys_behind
from zoo.text import Tokenizer
from zoo.text.words import framed
from zoo.xla import unfused
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import call_by_length
from zoo_io.exports.search_settings import Sampling, Searching

Batch = dict[str, tf.Tensor]


class Generator(Task):
    """A decoder writes a `target`, given what `read` makes of the rest of an example.

    A subclass defines `batches_of`, `read` and `decode`, and names the class of its signatures.
    """

    Signatures: ClassVar[type[GeneratorSignatures]]
    PREDICTION = "text"
    OPEN_ENDED: ClassVar[bool] = False  # whether an output may simply be cut off
    FORMAT_1: ClassVar[Mapping[str, Any]] = {"cap_length": False}

    max_length: int
    tokenizer: Tokenizer
    target_tokenizer: Tokenizer
    decoder: Decoder
    target_embedder: TokenEmbedder
    head: TokenEmbedder
    _streamed: Survey | None = None

    # Batches, and what they show of the training data.

    def batches_of(self, examples: Any, tokens: int) -> Epochs:
        """Return batches of any examples, with their `survey`. The model does not change."""
        raise NotImplementedError

    def batches_to_learn_from(self, examples: Any, tokens: int) -> Epochs:
        """Their pairs count as seen only once `fit` trains on them."""
        return self.batches_of(examples, tokens)

    def batches_to_score(self, examples: Any, tokens: int) -> Epochs:
        return self.batches_of(examples, tokens)

    def plan_batches(self, examples: Any, tokens: int) -> Epochs:
        """Return batches of training examples, and count them among those the model has seen.

        A run may validate and save the model before any call to `fit`.
        """
        batches = self.batches_of(examples, tokens)
        self.note_training_data(batches)
        return batches

    def note_training_data(self, batches: Any) -> None:
        for survey in surveys_behind(batches):
            self._note_summary(survey.summary())

    def note_training_batch(self, batch: Epochs) -> None:
        """All the batches that come one by one count as one data set."""
        for survey in surveys_behind(batch):
            if self._streamed is None:
                self._streamed, earlier = survey, None
            else:
                earlier = self._streamed.summary()
                self._streamed.add(survey)
            self._note_summary(self._streamed.summary(), in_place_of=earlier)

    def _note_summary(self, summary: DataSummary, in_place_of: DataSummary | None = None) -> None:
        options = self.options
        if isinstance(options, WritingOptions) and summary not in options.trained_on:
            others = (other for other in options.trained_on if other != in_place_of)
            self.options = options.model_copy(update={"trained_on": (*others, summary)})
            self.__dict__.pop("_signatures", None)  # Their graphs hold the earlier values.

    @property
    def length_cap(self) -> LengthCap | None:
        """What limits an output besides `max_length`. An untrained model has no cap."""
        return self.options.length_cap if isinstance(self.options, WritingOptions) else None

    @property
    def splits_sentences(self) -> bool:
        """Whether it translates each sentence of a text by itself."""
        return False

    # Targets and their loss.

    def read(self, batch: Batch, training: bool = False) -> Any:
        """Return the memory that the decoder attends to."""
        raise NotImplementedError

    def decode(self, memory: Any, target: tf.Tensor, training: bool = False) -> Decoded:
        """Run the decoder over the padded `target` ids [batch, time], by teacher forcing."""
        raise NotImplementedError

    @property
    def first_id(self) -> int:
        """What the decoder reads before it has written anything."""
        return self.target_tokenizer.start_id

    @property
    def opens_target(self) -> bool:
        """Whether the decoder writes the start id too, as BART's does."""
        return False

    def target_ids(self, text: tf.Tensor) -> tf.Tensor:
        """Strings [batch] -> padded ids [batch, time], cut to `max_length`, with the end id."""
        tokenizer = self.target_tokenizer
        room = self.max_length - 1 - self.opens_target
        ids = framed(tokenizer, tokenizer.encode(text), self.opens_target, room)
        return ids.to_tensor(tokenizer.pad_id)

    def shifted(self, target: tf.Tensor) -> tf.Tensor:
        """Return the decoder's inputs, in which position t has the target's id at t - 1."""
        return tf.pad(target, [[0, 0], [1, 0]], constant_values=self.first_id)[:, :-1]

    def call_on_batch(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded sources and `target` ids -> each target id's logits [batch, time, vocabulary]."""
        decoded = self.decode(self.read(batch, training), batch["target"], training)
        return self.head.logits(decoded.hidden)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        """Only training smooths labels, so `val_loss` is the log of the perplexity."""
        target, memory = batch["target"], self.read(batch, training)
        places = tf.where(tf.not_equal(target, self.target_tokenizer.pad_id))
        ids = tf.gather_nd(target, places)

        def token_losses(decoded: Decoded) -> tuple[tf.Tensor, Outcome]:
            hidden = tf.gather_nd(decoded.hidden, places)
            scores = self.head.score(hidden, ids, self.label_smoothing if training else 0.0)
            # Accuracy asks only whether an id was the likeliest, which spares it the logits.
            right_ids = tf.where(scores.is_likeliest, ids, -1)
            outcome = Outcome("softmax", ids, lambda: self.head.logits(hidden), right_ids)
            return self.losses_of(outcome, scores.losses), outcome

        decoded = self.decode(memory, target, training)
        losses, outcome = token_losses(decoded)
        if training and self.decoder.draws:
            excess = losses - token_losses(self.decode(memory, target))[0]
            excess = tf.scatter_nd(places, excess, tf.shape(target, tf.int64))
            reward = reward_for_draws(decoded.cross_weights["source"][0], excess)
            losses += tf.gather_nd(reward, places)
        if training and (guidance := self.attention_loss(batch, decoded)) is not None:
            losses += tf.gather_nd(guidance, places)
        return Loss.of(losses, outcome, places[:, 0])

    def attention_loss(self, batch: Batch, decoded: Decoded) -> tf.Tensor | None:
        """Return what training adds to each token's loss [batch, time], to guide its attention."""
        return None

    def output_form(self) -> OutputForm:
        return OutputForm("softmax", (self.target_tokenizer.size,))

    def own_metrics(self) -> list[keras.Metric]:
        """Return the share of tokens that it foresees, given the right ones before them."""
        return [keras.metrics.Accuracy("accuracy")]

    # What a search needs.

    def step(
        self, ids: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        """The last ids [batch, beam] -> log-probabilities of the next, and the next state."""
        hidden, state = self.decoder.step(self.target_embedder(ids), position, fixed, state)
        return tf.nn.log_softmax(unfused(self.head.logits(hidden))), state

    def writable(self, ids: tf.Tensor, fixed: Any, limits: tf.Tensor) -> tf.Tensor:
        """Return which ids may follow `ids` [batch, beam, position] within `limits` [batch] ids."""
        return self.writable_ids()

    def writable_ids(self) -> tf.Tensor:
        """Return which ids an output may hold at all."""
        tokenizer, every = self.target_tokenizer, tf.range(self.target_tokenizer.size)
        is_text = (every != tokenizer.pad_id) & ((every != tokenizer.start_id) | self.opens_target)
        return is_text | (every == tokenizer.end_id)

    @property
    def output_rules(self) -> OutputRules:
        return OutputRules()

    def longest(self, max_length: Any) -> Any:
        """Return the most ids in an output, with the end id, if a caller asks for `max_length`."""
        return tf.minimum(max_length, self.max_length)

    @property
    def default_search(self) -> tuple[int, float, int]:
        """The beam, length penalty and `max_length` of `serving_default`."""
        options = cast(WritingOptions, self.options)
        return options.beam, options.length_penalty, self.max_length

    def lines(self, ids: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
        """Return the text that each row of ids spells, as one line of valid UTF-8."""
        lines = tf.strings.unicode_transcode(self.target_tokenizer.decode(ids), "UTF-8", "UTF-8")
        return tf.strings.strip(tf.strings.regex_replace(lines, r"[\n\r\x00]", " "))

    # Text to text.

    def make_signatures(self, xla: bool = False) -> GeneratorSignatures:
        return self.Signatures(self, xla=xla)

    @functools.cached_property
    def _signatures(self) -> GeneratorSignatures:
        return self.make_signatures()

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        return (self.make_signatures(xla) if xla else self._signatures).for_export()

    def generate(
        self, texts: Iterable[str], *, beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """Return the likeliest output for each text, in order."""
        usual_beam, usual_penalty, max_length = self.default_search
        penalty = usual_penalty if length_penalty is None else length_penalty
        search = Searching.parse(
            {"beam": usual_beam if beam is None else beam, "length_penalty": penalty}
        )
        scalars = search.beam, search.length_penalty, max_length, 1
        found = self._answers(self._signatures.generate, texts, *scalars)
        return [row["text"][0].decode() for row in found]

    def translate(
        self, texts: Iterable[Any], *, beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """Return one translation for each text, in order. A blank text gives an empty one."""
        return self.generate(texts, beam=beam, length_penalty=length_penalty)

    def sample(self, texts: Iterable[str], **sampling: Any) -> list[str]:
        """Draw an output for each text, by `temperature`, `top_k`, `top_p` and `seed`."""
        scalars = Sampling.parse(sampling).model_dump().values()
        found = self._answers(self._signatures.sample, texts, *scalars)
        return [row["text"].decode() for row in found]

    def score(self, sources: Any, targets: Any = None) -> list[float]:
        """Return the log-probability of each target, given its source. Pairs will do too.

        A language model takes texts alone, and gives the total of each.
        """
        fields, examples = self.fields[:2], self.examples_of(sources, targets)
        rows = examples if len(fields) == 1 else (example[:2] for example in examples)
        found = call_by_length(self._signatures.score, *as_columns(fields, rows))
        return [float(row["score"]) for row in found]

    def predictions(self, inputs: list[Any]) -> np.ndarray:
        return np.array(self.generate(inputs), object)

    def call_on_inputs(self, inputs: list[tf.Tensor], training: bool) -> tf.Tensor:
        """A search has no gradient, and uses no dropout."""
        return self._signatures.serving_default(*inputs)["text"]

    def attention(self, texts: Iterable[str]) -> AttentionMaps:
        """Return each text's tokens and attention weights, which a notebook draws."""
        if not self._signatures.has_attention:
            raise InputError("this model has no attention to show. Choose a kind other than none.")
        return AttentionMaps.from_signature(self._signatures.attention(self._checked(texts)))

    def _answers(self, signature: Any, texts: Iterable[str], *scalars: Any) -> list[dict[str, Any]]:
        return call_by_length(lambda text: signature(text, *scalars), self._checked(texts))

    def _checked(self, texts: Iterable[str]) -> list[str]:
        (texts,) = as_columns(self.input_fields, self.inputs_of(texts))
        limits = self.description()["limits"]
        cut = self._signatures.tokenize(texts)["cut"].numpy()
        warn_of_cuts(cut, limits.get("prompt") or limits["max_length"])
        return texts
