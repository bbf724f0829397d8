"""A text, or a pair of texts, to one label."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal

import keras
import numpy as np
import pydantic
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.architectures.keras_hub import as_encoder
from zoo.data.batching import Batches
from zoo.data.fields import Field
from zoo.data.labels import label_id
from zoo.engine.distillation import blended, softmax_divergence, split_soft_answers
from zoo.engine.objective import Loss
from zoo.engine.outcomes import Outcome, OutputForm
from zoo.layers.heads import cross_entropy
from zoo.tasks.encoding.labels import labels_for
from zoo.tasks.encoding.options import WholeTextOptions
from zoo.tasks.encoding.portable import GRAPH_FORMATS
from zoo.tasks.encoding.readout import TextReadout
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer

PROTOTYPE_TEMPERATURE = 0.2  # So high that this loss still teaches once every label is right.


class ClassifierOptions(WholeTextOptions):
    labels: tuple[str, ...] = pydantic.Field(min_length=2)
    pooling: Literal["summary", "mean", "sentence"] = "summary"
    temperature: pydantic.PositiveFloat = 1.0
    class_weight: Literal["balanced"] | None = None
    contrastive: pydantic.NonNegativeFloat = 0.0


@register_task
class Classifier(EncoderTask):
    """probabilities = softmax(logits / temperature), with the logits of a `TextReadout`.

    Examples are (text, label), or with `pairs` (text, text_pair, label). Without `labels`, a
    checkpoint's own head and labels are used. Its options are `WholeTextOptions`, and:

    class_weight: with `balanced`, each label weighs the same in the training loss, however rare.
    pooling: by default a sentence encoder's embedding, or else the encoder's own `summary`.
    contrastive: the weight of a second loss, which draws a text's vector towards its label's
        prototype and away from the others (Snell et al. 2017). `set_prototypes` gives those.
    temperature: what calibrates the probabilities (Guo et al. 2017). Training does not use it.

    To learn from a teacher, each example has a `SoftAnswer` in place of its label.
    """

    TASK = "classify"
    PORTABLE_FORMATS = GRAPH_FORMATS
    PREDICTION = "probabilities"
    HEAD: ClassVar[str] = "classifier"
    ANSWER = Field("label", "category", is_answer=True)
    CHECKPOINT_PRIORITY = 2
    FORMAT_1: ClassVar[Mapping[str, Any]] = {
        **EncoderTask.FORMAT_1,
        "window": None,
        "sentence": None,
    }
    Options = ClassifierOptions

    options: ClassifierOptions
    readout: TextReadout

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        labels: Iterable[Any] | None = None,
        **options: Any,
    ) -> None:
        encoder, tokenizer = as_encoder(encoder, tokenizer)
        labels = labels_for(encoder, self.HEAD, labels)
        super().__init__(encoder, tokenizer, labels=labels, **options)
        self.readout = TextReadout(self, len(labels))
        if self.options.contrastive:
            shape = len(labels), self.readout.vector_width()
            self.prototypes = self.add_weight(
                shape, "zeros", trainable=False, autocast=False, name="prototypes"
            )
        self.finish()

    def set_prototypes(self, vectors: np.ndarray, labels: Sequence[Any]) -> None:
        """Make each label's prototype the direction of the mean of its examples' vectors."""
        places = [label_id(self.labels, label) for label in labels]
        sums = tf.math.unsorted_segment_sum(np.float32(vectors), places, len(self.labels))
        self.prototypes.assign(tf.math.l2_normalize(sums, 1))

    @property
    def labels(self) -> tuple[str, ...]:
        return self.options.labels

    def plan_batches(self, examples: Iterable[Sequence[Any]], tokens: int) -> Batches:
        return self.readout.plan_batches(examples, tokens, self._targets)

    def _targets(self, answers: list[Any]) -> dict[str, np.ndarray]:
        answers, soft = split_soft_answers(answers, len(self.labels), self.labels[0])
        if soft:  # Only the teacher knows the label of some texts.
            taught = (self.labels[best] for best in soft["teacher"].argmax(1))
            known = zip(answers, taught, soft["answer_share"], strict=True)
            answers = [answer if share else label for answer, label, share in known]
        distinct = {str(answer): answer for answer in answers}
        places = {name: label_id(self.labels, answer) for name, answer in distinct.items()}
        ids = np.array([places[str(answer)] for answer in answers], np.int32)
        weights = np.ones(len(ids))
        if self.options.class_weight == "balanced":
            weights = len(ids) / (len(np.unique(ids)) * np.bincount(ids)[ids])
        return {"label": ids, "weight": weights.astype(np.float32), **soft}

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        logits, vectors = self.readout.read_batch(batch, training)
        outcome = Outcome("softmax", batch["label"], lambda: logits / self.options.temperature)
        own = cross_entropy(logits, batch["label"], self.label_smoothing * training)
        losses = self.losses_of(outcome, own)
        if "teacher" in batch:
            taught = softmax_divergence(logits, batch["teacher"])
            losses = blended(losses, taught, batch["answer_share"])
        elif self.options.contrastive and training:
            cosines = tf.matmul(tf.math.l2_normalize(vectors, 1), self.prototypes, transpose_b=True)
            apart = cross_entropy(cosines / PROTOTYPE_TEMPERATURE, batch["label"], 0.0)
            losses += self.options.contrastive * apart
        return Loss.of(losses * batch["weight"] if training else losses, outcome)

    def output_form(self) -> OutputForm:
        return OutputForm("softmax", (len(self.labels),))

    def own_metrics(self) -> list[keras.Metric]:
        return [keras.metrics.Accuracy("accuracy")]

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        logits = self.readout.served_logits(shared, *inputs)
        probabilities = tf.nn.softmax(logits / self.options.temperature)
        label = tf.gather(tf.constant(self.labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}

    def serve_ids(self, batch: Batch) -> Outputs:
        logits = self.readout.window_logits(batch)
        return {"logits": logits, "probabilities": tf.nn.softmax(logits / self.options.temperature)}

    def reading(self) -> dict[str, Any]:
        return self.readout.reading("softmax", 1 / self.options.temperature)

    def classify(self, texts: Iterable[Any]) -> list[str]:
        """Return a label for each text, or for each example without its label, in order."""
        return [row["label"].decode() for row in self.served(texts)]

    def probabilities(self, texts: Iterable[Any]) -> np.ndarray:
        """Return the probabilities [text, label], in the order of `labels`."""
        rows = [row["probabilities"] for row in self.served(texts)]
        return np.reshape(rows, [-1, len(self.labels)])

    def description(self) -> dict[str, Any]:
        temperature = self.options.temperature
        return super().description() | ({"temperature": temperature} if temperature != 1 else {})
