"""A text, or a pair of texts, to one label."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import keras
import numpy as np
import tensorflow as tf

from zoo.data.batching import Batches
from zoo.errors import InputError
from zoo.layers.heads import cross_entropy
from zoo.tasks.encoder_signatures import EncoderSignatures, Outputs
from zoo.tasks.encoder_task import Batch
from zoo.tasks.labelling import LabellingOptions, LabellingTask
from zoo.tasks.objective import Loss


class ClassifierOptions(LabellingOptions):
    pairs: bool = False
    class_weight: Literal["balanced"] | None = None


@keras.saving.register_keras_serializable("zoo")
class Classifier(LabellingTask):
    """logits = W summary. Examples are (text, label), or with `pairs` (text, text_pair, label).

    class_weight: with `balanced`, each label weighs the same in the training loss, however rare.
    """

    TASK = "classify"
    HEAD = "classifier"
    Options = ClassifierOptions

    @property
    def takes_pairs(self) -> bool:
        return bool(self.options.pairs)

    def heads(self) -> dict[str, keras.Layer]:
        return ({} if self.features.frozen else self.encoder.summary_layers()) | super().heads()

    def plan_batches(self, examples: Iterable[Sequence[Any]], tokens: int) -> Batches:
        examples, sides = list(examples), 1 + self.takes_pairs
        if any(isinstance(one, str) or len(one) != sides + 1 for one in examples):
            raise InputError(
                "examples are (text, label), or (text, text_pair, label) if the Classifier was "
                "made with pairs=True."
            )
        counts = collections.Counter(str(one[-1]) for one in examples)
        balanced = self.options.class_weight == "balanced"
        targets = {
            label: (self.label_id(label), len(examples) / (len(counts) * count) if balanced else 1)
            for label, count in counts.items()
        }

        def encode(fields: tf.Tensor) -> dict[str, Any]:
            label = tf.strings.to_number(fields[:, sides, None], tf.int32)
            # A batch holds integers only, so the weight travels as its bits.
            weight = tf.bitcast(tf.strings.to_number(fields[:, sides + 1, None]), tf.int32)
            return self.frame(*(self.pieces(fields[:, side]) for side in range(sides))) | {
                "label": tf.RaggedTensor.from_tensor(label),
                "weight": tf.RaggedTensor.from_tensor(weight),
            }

        fields = ((*one[:-1], *map(str, targets[str(one[-1])])) for one in examples)
        padding = self.padding | {"label": 0, "weight": 0}
        return Batches(fields, encode, padding, tokens, self.max_length)

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [batch, label]."""
        return self.logits(self.encode(batch, training).summary, training)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        labels, smoothing = tf.reshape(batch["label"], [-1]), self.label_smoothing * training
        losses = cross_entropy(self.call(batch, training), labels, smoothing)
        if training:
            losses *= tf.bitcast(tf.reshape(batch["weight"], [-1]), tf.float32)
        return Loss.of(losses)

    def serve(self, shared: EncoderSignatures, *texts: tf.Tensor) -> Outputs:
        probabilities = tf.nn.softmax(self.logits(shared.encode(*shared.feed(*texts)).summary))
        label = tf.gather(tf.constant(self.labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}

    def classify(self, texts: Iterable[Any]) -> list[str]:
        """One label for each text, or for each (text, text_pair), in order."""
        return [one["label"].decode() for one in self._served(texts)]

    def probabilities(self, texts: Iterable[Any]) -> np.ndarray:
        """[text, label], in the order of `labels`."""
        rows = [one["probabilities"] for one in self._served(texts)]
        return np.reshape(rows, [-1, len(self.labels)])
