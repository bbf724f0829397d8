"""From a classifier's logits to its label and calibrated probabilities."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from savedmodels.systems import Output
from training.tasks.answering import Calibration, Linear, LinearAnswering
from training.tasks.calibration import fit_temperature
from training.tasks.term_model import Outputs
from zoo import Classifier, SoftAnswer
from zoo_io.tables.cells import Example

ABSENT = -20.0  # the logit of a label that no training example has, as may happen in a fold


def label_outputs(labels: Sequence[str], temperature: float = 1.0) -> Callable[[Any], Outputs]:
    def outputs(logits: tf.Tensor) -> Outputs:
        probabilities = tf.nn.softmax(logits / temperature)
        label = tf.gather(tf.constant(labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}

    return outputs


class LabelAnswering(LinearAnswering):
    def classes(self, examples: Sequence[Example]) -> np.ndarray:
        """A label that the model lacks is -1."""
        place = {label: number for number, label in enumerate(self.labels)}
        return np.array([place.get(example[-1], -1) for example in examples], int)

    def calibrate(self, outputs: np.ndarray, examples: Sequence[Example]) -> Calibration:
        right = self.classes(examples)
        return {"temperature": fit_temperature(outputs[right >= 0], right[right >= 0])}

    def apply(self, model: Classifier, calibration: Calibration) -> None:
        model.update_options(**calibration)

    def answers(self, outputs: np.ndarray, calibration: Calibration) -> Output:
        confidence = np.exp(_log_probabilities(outputs, calibration).max(1))
        return Output([self.labels[best] for best in outputs.argmax(1)], confidence=confidence)

    def losses(
        self, outputs: np.ndarray, calibration: Calibration, examples: Sequence[Example]
    ) -> np.ndarray:
        right = self.classes(examples)
        given = _log_probabilities(outputs, calibration)[np.arange(len(right)), right]
        return np.where(right >= 0, -given, np.inf)

    def teacher_outputs(self, teacher: Classifier, inputs: Sequence[Example]) -> list[Any]:
        return list(self.outputs(teacher, inputs) / teacher.options.temperature)

    def taught(self, output: Any, answer: Any | None) -> SoftAnswer:
        return SoftAnswer(output, answer)

    def constant(self, examples: Sequence[Example]) -> np.ndarray:
        """Give each label its share of the training data."""
        counts = np.bincount(self.classes(examples), minlength=len(self.labels))
        return np.where(counts > 0, np.log(np.maximum(counts, 1)), ABSENT)

    def fit_linear(self, inputs: Any, examples: Sequence[Example], strength: float) -> Linear:
        """Fit a logistic regression."""
        classes, kernel = self.classes(examples), np.zeros([inputs.shape[1], len(self.labels)])
        known = np.flatnonzero(classes >= 0)
        bias = self.constant([examples[row] for row in known.tolist()])
        if len(set(classes[known])) < 2:
            return Linear(kernel, bias)
        regression = LogisticRegression(C=strength, class_weight=self.class_weight, max_iter=300)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            regression.fit(inputs[known], classes[known])
        bias[regression.classes_] = 0  # Of two labels, scikit-learn fits only the second.
        fitted = regression.classes_[-len(regression.coef_) :]
        kernel[:, fitted], bias[fitted] = regression.coef_.T, regression.intercept_
        return Linear(kernel, bias)

    def start_fine_tuning(
        self, model: Classifier, vectors: np.ndarray, examples: Sequence[Example]
    ) -> None:
        if model.options.contrastive:
            model.set_prototypes(vectors, [example[-1] for example in examples])

    def served(self, calibration: Calibration) -> Callable[[Any], Outputs]:
        return label_outputs(self.labels, **calibration)


def _log_probabilities(logits: np.ndarray, calibration: Calibration) -> np.ndarray:
    return np.asarray(scipy.special.log_softmax(logits / calibration.get("temperature", 1), axis=1))
