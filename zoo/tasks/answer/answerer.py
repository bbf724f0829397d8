"""The model that marks a question's answer in its context."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, cast

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.architectures.interfaces import SequenceLayer
from zoo.data.batching import EXAMPLE, Batches, padded
from zoo.data.fields import Field
from zoo.data.too_long import warn_of_cuts
from zoo.engine.definition import MAY_ADAPT
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.layers.heads import new_head
from zoo.tasks.answer import spans
from zoo.tasks.encoding.options import EncoderTaskOptions
from zoo.tasks.encoding.portable import GRAPH_FORMATS
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo_io.annotations.questions import located
from zoo_io.defaults import ANSWER_WINDOW
from zoo_io.errors import InputError, at_key
from zoo_io.options import Count

WINDOWS_AT_ONCE = 16  # so that a context of any length takes little memory


class AnswererOptions(EncoderTaskOptions):
    max_length: int = pydantic.Field(default=ANSWER_WINDOW, ge=12)
    longest_answer: Count = 30
    abstains: bool | None = None

    @property
    def text_fields(self) -> tuple[Field, ...]:
        return Field("question", "text"), Field("context", "text")


@register_task
class QuestionAnswerer(EncoderTask):
    """p(span) = softmax(states w₁)[start] × softmax(states w₂)[end]      (Devlin et al. 2019)

    Examples are (question, context, answer). An answer is a text from the context, a list of such,
    or SQuAD's `answers`; an empty one makes the question unanswerable. Its options are:

    max_length: the tokens in a window. A longer context is read in several, which overlap.
    longest_answer: in tokens.
    abstains: whether it may find no answer. By default it may once it has learnt from
        unanswerable questions.
    """

    TASK = "answer"
    PORTABLE_FORMATS = GRAPH_FORMATS
    HEAD: ClassVar[str] = "reader"
    ANSWER = Field("answer", "span", is_answer=True)
    PREDICTION = "answer"
    CHECKPOINT_PRIORITY = 2
    FORMAT_1: ClassVar[Mapping[str, Any]] = {}
    Options = AnswererOptions

    options: AnswererOptions

    def __init__(
        self, encoder: Encoder, tokenizer: Tokenizer | None = None, **options: Any
    ) -> None:
        super().__init__(encoder, tokenizer, **options)
        self.head = new_head(2, self.HEAD)
        self.finish()

    @classmethod
    def from_pretrained_layer(cls, layer: SequenceLayer, pairs: bool = False) -> Self:
        return cls(cast(Encoder, layer))

    def heads(self) -> dict[str, keras.Layer]:
        return {self.HEAD: self.head}

    def fresh_weights(self) -> list[keras.Variable]:
        return self.head.trainable_weights

    def windows(self, question: tf.Tensor, context: tf.Tensor) -> spans.Windows:
        return spans.split_context(self.tokenizer, question, context, self.max_length)

    def tokenized(self, *texts: tf.Tensor) -> dict[str, Any]:
        """Only a question is ever cut."""
        sides = list(map(self.pieces, texts))
        cut = sides[0].row_lengths() > spans.question_room(self.max_length)
        return self.frame(*sides, limit=2**30) | {"cut": cut}

    def plan_batches(self, examples: Iterable[Sequence[Any]], tokens: int) -> Batches:
        unanswerable = []

        def cells(number: int, example: Sequence[Any]) -> list[str]:
            if isinstance(example, str) or len(example) != 3 or not isinstance(example[1], str):
                raise InputError(f"example {number} is not a (question, context, answer).")
            with at_key(f"example {number}"):
                texts, starts = located(example[2], example[1])
            unanswerable.append(not texts)
            span = (starts[0], starts[0] + len(texts[0])) if texts else (-1, -1)
            return [*example[:2], *map(str, span)]

        def encode(texts: tf.Tensor) -> dict[str, Any]:
            windows = self.windows(texts[:, 0], texts[:, 1])
            span = tf.unstack(tf.strings.to_number(texts[:, 2:], tf.int32), 2, axis=1)
            stretch = {"offset": windows.offset, "length": windows.length}
            places = spans.answer_places(windows, *span)
            return windows.framed | stretch | {"places": places, EXAMPLE: windows.example}

        rows = (cells(*numbered) for numbered in enumerate(examples, 1))
        batches = Batches(rows, encode, self.padding, tokens, self.max_length)
        if self.options.abstains is None and any(unanswerable) and MAY_ADAPT.get():
            self.update_options(abstains=True)
        return batches

    def call_on_batch(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [window, time, start or end]."""
        return tf.cast(self.head(self.encode(batch, training).states), tf.float32)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        """Each window has two losses: that of its start, and that of its end."""
        logits = self.call(batch, training)
        log_probs = spans.span_log_probabilities(logits, batch["offset"], batch["length"])
        by_edge = tf.reshape(tf.transpose(log_probs, [0, 2, 1]), [-1, tf.shape(logits)[1]])
        places = tf.reshape(batch["places"], [-1])
        spare = [[0, 0], [0, self.max_length - tf.shape(by_edge)[1]]]
        whole = tf.pad(by_edge, spare, constant_values=spans.RULED_OUT)
        outcome = Outcome("softmax", places, lambda: tf.reshape(whole, [-1, self.max_length]))
        losses = self.losses_of(outcome, -tf.gather(by_edge, places, batch_dims=1))
        return Loss.of(losses, outcome, tf.range(tf.size(places, tf.int64)) // 2)

    def output_form(self) -> OutputForm:
        return OutputForm("softmax", (self.max_length,))

    def own_metrics(self) -> list[keras.Metric]:
        return [keras.metrics.Accuracy("accuracy")]

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        question, context = inputs
        windows = self.windows(question, context)
        ids, segments = (padded(windows.framed[name], pad) for name, pad in self.padding.items())

        def read(number: tf.Tensor, logits: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
            rows = slice(number * WINDOWS_AT_ONCE, (number + 1) * WINDOWS_AT_ONCE)
            states = shared.encode(ids[rows], segments[rows]).states
            return number + 1, logits.write(number, tf.cast(self.head(states), tf.float32))

        count = tf.maximum((tf.shape(ids)[0] + WINDOWS_AT_ONCE - 1) // WINDOWS_AT_ONCE, 1)
        empty = tf.TensorArray(tf.float32, count, element_shape=[None, None, 2], infer_shape=False)
        _, logits = tf.while_loop(lambda n, _: n < count, read, (0, empty), parallel_iterations=1)
        rules = self.options.longest_answer, bool(self.options.abstains)
        return spans.best_answers(windows, logits.concat(), context, *rules)

    def serve_ids(self, batch: Batch) -> Outputs:
        return {"logits": self.call_on_batch(batch)}

    def reading(self) -> dict[str, Any]:
        return {"kind": "spans", **self.options.model_dump(include={"longest_answer", "abstains"})}

    def served(self, texts: Iterable[Any]) -> list[dict[str, Any]]:
        columns = self._input_columns(texts)
        cut = self._signatures.tokenize(columns[0])["cut"].numpy()
        warn_of_cuts(cut, spans.question_room(self.max_length))
        return self._by_length(self._signatures.serving_default, columns)

    def answer(self, pairs: Iterable[Any]) -> list[dict[str, Any]]:
        """Return the `answer`, `start`, `end` and `score` for each (question, context)."""
        return [
            {"answer": row["answer"].decode()}
            | {name: row[name].item() for name in ("start", "end", "score")}
            for row in self.served(pairs)
        ]

    def description(self) -> dict[str, Any]:
        limits = {"max_length": self.max_length, "prompt": spans.question_room(self.max_length)}
        inputs = [field.name for field in self.input_fields]
        return super().description() | {"inputs": inputs, "limits": limits}
