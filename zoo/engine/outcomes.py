"""What a loss or a metric that is given to `compile` compares, in the form that it needs."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import keras
import tensorflow as tf

from zoo_io.errors import InputError

Activation = Literal["softmax", "sigmoid", "linear"]

GENERIC = (keras.Metric, keras.metrics.Mean, keras.metrics.MeanMetricWrapper, keras.Loss)


class OutputForm(NamedTuple):
    """What a model gives for each item of its loss: an example, a word or a token."""

    activation: Activation  # `softmax` chooses one label, `sigmoid` several, `linear` gives values
    shape: tuple[int, ...]

    def blank(self) -> "Outcome":
        """Return an outcome of zeros, on which a metric can be built and tried."""
        outputs = tf.zeros([1 + 2 * self.shape[-1] if self.shape[-1] < 3 else 2, *self.shape])
        truth = tf.zeros(outputs.shape[:1], tf.int32) if self.activation == "softmax" else outputs
        return Outcome(self.activation, truth, lambda: outputs, truth)


@dataclasses.dataclass
class Outcome:
    """A batch's right answers and the model's outputs, with a row for each item.

    truth: each item's place among the labels; or else 0 or 1 for each label; or else its values.
    outputs: gives the logits or the values. It is called only if something reads them.
    own_answers: what the task's own metrics read, if that is not the likeliest label or the values.
    """

    activation: Activation
    truth: tf.Tensor
    outputs: Callable[[], tf.Tensor]
    own_answers: tf.Tensor | None = None

    @functools.cached_property
    def logits(self) -> tf.Tensor:
        return tf.cast(self.outputs(), tf.float32)

    @functools.cached_property
    def predictions(self) -> tf.Tensor:
        return keras.activations.get(self.activation)(self.logits)

    def for_own_metric(self) -> tuple[tf.Tensor, tf.Tensor]:
        if self.own_answers is not None:
            return self.truth, self.own_answers
        if self.activation == "softmax":
            return self.truth, tf.argmax(self.logits, -1, tf.int32)
        return self.truth, self.predictions


Reader = Callable[[Outcome], tuple[tf.Tensor, tf.Tensor]]  # gives y_true and y_pred


def reader_for(measure: Any, form: OutputForm) -> Reader:
    """Return what gives a loss or metric its arguments.

    `y_pred` is what `predict` gives, or the logits for one that says `from_logits`. Where one
    label is chosen, `y_true` is its place, or one-hot for those of Keras's that are not sparse.
    """
    name = _name_in_keras(measure)
    config = measure.get_config() if name and hasattr(measure, "get_config") else {}
    from_logits = config.get("from_logits") or getattr(measure, "from_logits", False)
    is_one_hot = form.activation == "softmax" and bool(name) and "sparse" not in name.lower()
    if name == "Accuracy":
        raise InputError('Accuracy cannot read probabilities. Write metrics=["accuracy"].')
    if form.activation == "linear" and any(word in name.lower() for word in ("accur", "entropy")):
        raise InputError(f'{name} is for labels, and this model gives values. Choose "mae".')
    if form.activation == "sigmoid" and "categorical" in name.lower():
        raise InputError(f"{name} is for one label, not several. Choose a binary one.")
    picks_a_label = config.get("class_id") is not None or config.get("top_k")
    is_binary = "binary" in name.lower() or "thresholds" in config or "num_thresholds" in config
    if is_one_hot and is_binary and not (picks_a_label or config.get("multi_label")):
        raise InputError(
            f"{name} reads one probability, and this model gives one for each label. Use a sparse "
            "categorical loss or metric, F1Score, AUC(multi_label=True), or "
            "Precision(class_id=model.labels.index(label))."
        )

    def read(outcome: Outcome) -> tuple[tf.Tensor, tf.Tensor]:
        truth = tf.one_hot(outcome.truth, form.shape[-1]) if is_one_hot else outcome.truth
        return truth, outcome.logits if from_logits else outcome.predictions

    return read


def _name_in_keras(measure: Any) -> str:
    """Return the name of the function or class of Keras's that this is, or '' for a user's own."""
    is_object = isinstance(measure, keras.Metric | keras.Loss)
    for candidate in type(measure).__mro__ if is_object else [measure]:
        if str(getattr(candidate, "__module__", "")).startswith("keras."):
            return "" if candidate in GENERIC else str(candidate.__name__)
    return ""
