"""The model that scores each label of a text on its own."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import keras
import numpy as np
import numpy.typing as npt
import pydantic
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.architectures.keras_hub import as_encoder
from zoo.data.batching import Batches
from zoo.data.fields import Field, as_columns
from zoo.data.labels import are_numbers, label_id
from zoo.engine.definition import MAY_ADAPT
from zoo.engine.distillation import blended, sigmoid_divergence, split_soft_answers
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.tasks.encoding.labels import labels_for
from zoo.tasks.encoding.options import WholeTextOptions
from zoo.tasks.encoding.portable import GRAPH_FORMATS
from zoo.tasks.encoding.readout import TextReadout
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.multi_label.thresholds import DEFAULT_THRESHOLD, ThresholdMetric, choose_thresholds
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo_io.errors import InputError
from zoo_io.features import FeatureColumn


class MultiLabelOptions(WholeTextOptions):
    labels: tuple[str, ...] = pydantic.Field(min_length=1)
    balance: float = pydantic.Field(default=0.5, ge=0, le=1)
    temperature: pydantic.PositiveFloat = 1.0
    logit_offset: float = 0.0


@register_task
class MultiLabelClassifier(EncoderTask):
    """probabilities = sigmoid(logits), and a label is chosen if it reaches its own threshold.

    Examples are (text, a list of labels), and the list may be empty. A row of 0 and 1 may stand
    for it. Without `labels`, a checkpoint's own head and labels are used. Its options are
    `WholeTextOptions`, and:

    balance: in training, a label's positive examples weigh w = (negatives / positives) ^ balance
        times as much as its negative ones, so that the encoder heeds rare labels. The loss adds
        log w to the logits, which keeps the probabilities calibrated (Menon et al. 2021).
    temperature, logit_offset: the probabilities are sigmoid(logits / temperature + logit_offset),
        which calibrates them (Platt 1999). Training uses neither.

    The first batches count the labels, and start a new head at their frequencies. To learn from a
    teacher, each example has a `SoftAnswer` in place of its labels.
    """

    TASK = "multi-label"
    PORTABLE_FORMATS = GRAPH_FORMATS
    PREDICTION = "probabilities"
    HEAD: ClassVar[str] = "multi_label"
    ANSWER = Field("labels", "categories", is_answer=True)
    CHECKPOINT_PRIORITY = 2
    Options = MultiLabelOptions

    options: MultiLabelOptions
    readout: TextReadout

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        labels: Iterable[Any] | None = None,
        feature_columns: Sequence[FeatureColumn] = (),
        **options: Any,
    ) -> None:
        encoder, tokenizer = as_encoder(encoder, tokenizer)
        labels = labels_for(encoder, self.HEAD, labels)
        super().__init__(
            encoder, tokenizer, labels=labels, feature_columns=feature_columns, **options
        )
        self.readout = TextReadout(self, len(labels))
        self.thresholds = self._for_each_label("thresholds", DEFAULT_THRESHOLD)
        self.label_log_odds = self._for_each_label("label_log_odds", 0.0)
        self.finish()

    def _for_each_label(self, name: str, value: float) -> keras.Variable:
        """Return a weight that has no gradient, and that checkpoints and files hold."""
        start = keras.initializers.Constant(value)
        return self.add_weight(
            [len(self.labels)], start, trainable=False, autocast=False, name=name
        )

    @property
    def labels(self) -> tuple[str, ...]:
        return self.options.labels

    # Training.

    def plan_batches(self, examples: Iterable[Sequence[Any]], tokens: int) -> Batches:
        return self.readout.plan_batches(examples, tokens, self._targets)

    def _targets(self, answers: list[Any]) -> dict[str, np.ndarray]:
        answers, soft = split_soft_answers(answers, len(self.labels), [])
        truth = self._truth(answers)
        if MAY_ADAPT.get() and not self.label_log_odds.numpy().any():
            positives = (tf.sigmoid(soft["teacher"]).numpy() if soft else truth).sum(0)
            log_odds = np.log((positives + 1) / (len(truth) - positives + 1))
            self.label_log_odds.assign(log_odds)
            if self.readout.is_untrained:
                self.head.bias.assign(log_odds)
        return {"truth": truth, **soft}

    def _truth(self, answers: Sequence[Any]) -> np.ndarray:
        """Return booleans [example, label]."""
        truth, labels = np.zeros([len(answers), len(self.labels)], bool), self.labels
        for row, answer in enumerate(answers):
            if isinstance(answer, str | bytes) or not isinstance(answer, Iterable):
                raise InputError(
                    f"example {row + 1}: its labels are {answer!r}. Give a list of them, even of "
                    "one or none."
                )
            if self._is_indicator(answer):
                truth[row] = answer
            else:
                truth[row, [label_id(labels, str(label)) for label in answer]] = True
        return truth

    def _is_indicator(self, answer: Any) -> bool:
        """Return whether this is a 0 or 1 for each label, and not a list of names."""
        if not isinstance(answer, np.ndarray | list | tuple) or len(answer) != len(self.labels):
            return False
        may_be_names = are_numbers(self.labels) and not isinstance(answer, np.ndarray)
        return not may_be_names and all(cell in (0, 1) for cell in answer)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        """Return the binary cross-entropy, which each example adds up over its labels."""
        logits, truth = self.call(batch, training), tf.cast(batch["truth"], tf.float32)
        log_weights = tf.nn.relu(-self.label_log_odds) * self.options.balance * training
        smoothing = self.label_smoothing * training
        losses = tf.nn.weighted_cross_entropy_with_logits(
            truth * (1 - smoothing) + smoothing / 2, logits + log_weights, tf.exp(log_weights)
        )
        calibrated = self._calibrated(logits)
        chosen = tf.cast(tf.sigmoid(calibrated) >= self.thresholds.value, tf.float32)
        outcome = Outcome("sigmoid", truth, lambda: calibrated, chosen)
        losses = self.losses_of(outcome, tf.reduce_sum(losses, 1))
        if "teacher" in batch:
            taught = sigmoid_divergence(logits, batch["teacher"])
            losses = blended(losses, taught, batch["answer_share"])
        return Loss.of(losses, outcome)

    def output_form(self) -> OutputForm:
        return OutputForm("sigmoid", (len(self.labels),))

    def own_metrics(self) -> list[keras.Metric]:
        return [keras.metrics.F1Score("macro", threshold=0.5, name="f1")]

    def _calibrated(self, logits: tf.Tensor) -> tf.Tensor:
        return logits / self.options.temperature + self.options.logit_offset

    # Thresholds.

    def set_thresholds(self, thresholds: npt.ArrayLike) -> None:
        """Set one threshold for all labels, or one for each, in the order of `labels`."""
        values = np.asarray(thresholds, np.float32)
        in_range = np.all((values >= 0) & (values <= 1))
        if values.shape not in ((), (len(self.labels),)) or not in_range:
            raise InputError(
                f"give one threshold from 0 to 1, or one for each of the {len(self.labels)} labels."
            )
        self.thresholds.assign(np.broadcast_to(values, len(self.labels)))

    def choose_thresholds(
        self, examples: Iterable[Sequence[Any]], metric: ThresholdMetric = "f1"
    ) -> np.ndarray:
        """Set and return the thresholds that are best for `metric` on validation examples."""
        *inputs, answers = as_columns(self.fields, self.examples_of(examples))
        probabilities = self.probabilities(zip(*inputs, strict=True))
        thresholds = choose_thresholds(probabilities, self._truth(answers), metric)
        self.set_thresholds(thresholds)
        return thresholds

    # Use.

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        return self._decided(self.readout.served_logits(shared, *inputs))

    def serve_ids(self, batch: Batch) -> Outputs:
        logits = self.readout.window_logits(batch)
        return {"logits": logits, **self._decided(logits)}

    def _decided(self, logits: tf.Tensor) -> Outputs:
        probabilities = tf.sigmoid(self._calibrated(logits))
        return {"probabilities": probabilities, "chosen": probabilities >= self.thresholds.value}

    def reading(self) -> dict[str, Any]:
        options = self.options
        return self.readout.reading("sigmoid", 1 / options.temperature, options.logit_offset)

    def classify(self, texts: Iterable[Any]) -> list[list[str]]:
        """Return the chosen labels of each text, or of each example without its labels."""
        chosen = (np.flatnonzero(row["chosen"]) for row in self.served(texts))
        return [[self.labels[place] for place in places] for places in chosen]

    def probabilities(self, texts: Iterable[Any]) -> np.ndarray:
        """Return each label's own probability [text, label], in the order of `labels`."""
        found = [row["probabilities"] for row in self.served(texts)]
        return np.reshape(found, [-1, len(self.labels)])

    def description(self) -> dict[str, Any]:
        calibration = self.options.model_dump(
            include={"temperature", "logit_offset"}, exclude_defaults=True
        )
        return (
            super().description() | calibration | {"thresholds": self.thresholds.numpy().tolist()}
        )
