"""From a multi-label model's logits to calibrated probabilities, and to the labels it chooses."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import scipy
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from savedmodels.systems import Output
from training.tasks.answering import Calibration, Linear, LinearAnswering
from training.tasks.calibration import fit_temperature_and_offset
from training.tasks.multi_label.corpus import chosen_lines, truth_of
from training.tasks.term_model import Outputs
from zoo import MultiLabelClassifier, SoftAnswer
from zoo.tasks.multi_label.thresholds import DEFAULT_THRESHOLD, ThresholdMetric, choose_thresholds
from zoo_io.tables.cells import Example


class LabelListAnswering(LinearAnswering):
    def calibrate(self, outputs: np.ndarray, examples: Sequence[Example]) -> Calibration:
        """The thresholds are chosen on the calibrated probabilities."""
        truth = truth_of(examples, self.labels)
        temperature, offset = fit_temperature_and_offset(outputs, truth)
        scaling = {"temperature": temperature, "logit_offset": offset}
        probabilities = scipy.special.expit(_scaled(outputs, scaling))
        metric = cast(ThresholdMetric, self.metric.name)
        return scaling | {"thresholds": choose_thresholds(probabilities, truth, metric).tolist()}

    def apply(self, model: MultiLabelClassifier, calibration: Calibration) -> None:
        scaling = dict(calibration)
        model.set_thresholds(scaling.pop("thresholds"))
        model.update_options(**scaling)

    def answers(self, outputs: np.ndarray, calibration: Calibration) -> Output:
        probabilities = scipy.special.expit(_scaled(outputs, calibration))
        chosen = probabilities >= calibration.get("thresholds", DEFAULT_THRESHOLD)
        return Output(chosen_lines(chosen, self.labels))

    def losses(
        self, outputs: np.ndarray, calibration: Calibration, examples: Sequence[Example]
    ) -> np.ndarray:
        """Return the binary cross-entropy, which each example adds up over its labels."""
        logits = _scaled(outputs, calibration)
        against_truth = np.where(truth_of(examples, self.labels), -logits, logits)
        return np.asarray(np.logaddexp(0, against_truth).sum(1))

    def teacher_outputs(
        self, teacher: MultiLabelClassifier, inputs: Sequence[Example]
    ) -> list[Any]:
        return list(_scaled(self.outputs(teacher, inputs), teacher.options.model_dump()))

    def taught(self, output: Any, answer: Any | None) -> SoftAnswer:
        return SoftAnswer(output, answer)

    def constant(self, examples: Sequence[Example]) -> np.ndarray:
        """Return each label's log odds, which stay finite for a label that every example has."""
        truth = truth_of(examples, self.labels)
        return np.log((truth.sum(0) + 0.5) / ((~truth).sum(0) + 0.5))

    def fit_linear(self, inputs: Any, examples: Sequence[Example], strength: float) -> Linear:
        """Fit a logistic regression for each label."""
        truth, bias = truth_of(examples, self.labels), self.constant(examples)
        kernel = np.zeros([inputs.shape[1], len(self.labels)])
        solver = "liblinear" if scipy.sparse.issparse(inputs) else "lbfgs"  # each the faster one
        for place in np.flatnonzero(truth.any(0) & ~truth.all(0)):
            regression = LogisticRegression(C=strength, solver=solver, random_state=0)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                regression.fit(inputs, truth[:, place])
            kernel[:, place], bias[place] = regression.coef_[0], regression.intercept_[0]
        return Linear(kernel, bias)

    def served(self, calibration: Calibration) -> Callable[[Any], Outputs]:
        thresholds = np.float32(calibration.get("thresholds", DEFAULT_THRESHOLD))

        def outputs(logits: tf.Tensor) -> Outputs:
            probabilities = tf.sigmoid(_scaled(logits, calibration))
            return {"probabilities": probabilities, "chosen": probabilities >= thresholds}

        return outputs


def _scaled(logits: Any, calibration: Calibration) -> Any:
    return logits / calibration.get("temperature", 1) + calibration.get("logit_offset", 0)
