"""The two multi-label classifiers that every other must beat."""

import warnings
from collections.abc import Callable

import numpy as np
import scipy
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from savedmodels.tasks.registry import SCORING
from training.tasks.multi_label.corpus import LabelListCorpus, chosen_lines, truth_of
from training.tasks.term_matrix import TermMatrices
from training.tasks.term_model import Outputs, TermModel
from zoo.tasks.multi_label.thresholds import DEFAULT_THRESHOLD, ThresholdMetric, choose_thresholds

STRENGTHS = (1, 10, 100)  # scikit-learn's C, chosen on validation data


def _outputs(thresholds: np.ndarray) -> Callable[[tf.Tensor], Outputs]:
    def outputs(logits: tf.Tensor) -> Outputs:
        probabilities = tf.sigmoid(logits)
        return {"probabilities": probabilities, "chosen": probabilities >= np.float32(thresholds)}

    return outputs


def _log_odds(truth: np.ndarray) -> np.ndarray:
    """Return each label's log odds, which stay finite for a label that every example has."""
    return np.log((truth.sum(0) + 0.5) / ((~truth).sum(0) + 0.5))


def common_labels(corpus: LabelListCorpus) -> TermModel:
    """Give every text the labels that at least half of the training examples have."""
    bias = _log_odds(truth_of(corpus.train, corpus.labels))
    return TermModel.constant(bias, _outputs(np.full(len(bias), DEFAULT_THRESHOLD)))


def regression_by_label(corpus: LabelListCorpus, metric: ThresholdMetric) -> TermModel:
    """Fit a logistic regression for each label. Validation chooses the penalty and thresholds."""
    labels, matrices = corpus.labels, TermMatrices(corpus, len(corpus.labels))
    truth, valid_truth = (truth_of(part, labels) for part in (corpus.train, corpus.valid))
    right = [example[-1] for example in corpus.valid]

    def fitted(strength: float) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        kernel, bias = np.zeros([matrices.train.shape[1], len(labels)]), _log_odds(truth)
        for place in np.flatnonzero(~truth.all(0)):
            linear = LogisticRegression(C=strength, solver="liblinear", random_state=0)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                linear.fit(matrices.train, truth[:, place])
            kernel[:, place], bias[place] = linear.coef_[0], linear.intercept_[0]
        probabilities = scipy.special.expit(matrices.valid @ kernel + bias)
        thresholds = choose_thresholds(probabilities, valid_truth, metric)
        said = chosen_lines(probabilities >= thresholds, labels)
        return SCORING[corpus.task].score(metric, said, right), kernel, bias, thresholds

    _, kernel, bias, thresholds = max(map(fitted, STRENGTHS), key=lambda found: found[0])
    return matrices.model(kernel, bias, _outputs(thresholds))
