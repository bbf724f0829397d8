"""The two classifiers that every other must beat."""

import collections
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from savedmodels.tasks.registry import SCORING
from training.data.corpus import AnnotatedCorpus
from training.tasks.term_matrix import TermMatrices
from training.tasks.term_model import Outputs, TermModel

STRENGTHS = (1, 10, 100)  # scikit-learn's C, chosen on validation data


def label_outputs(labels: Sequence[str]) -> Callable[[tf.Tensor], Outputs]:
    def outputs(logits: tf.Tensor) -> Outputs:
        probabilities = tf.nn.softmax(logits)
        label = tf.gather(tf.constant(labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}

    return outputs


def majority(corpus: AnnotatedCorpus) -> TermModel:
    """Give each label its share of the training data."""
    counts = collections.Counter(example[-1] for example in corpus.train)
    bias = np.log([counts[label] for label in corpus.labels])
    return TermModel.constant(bias, label_outputs(corpus.labels))


def tf_idf(corpus: AnnotatedCorpus, settings: Mapping[str, Any]) -> TermModel:
    """Fit a logistic regression, with the penalty that validates best."""
    matrices = TermMatrices(corpus, len(corpus.labels))
    trained, right = ([example[-1] for example in part] for part in (corpus.train, corpus.valid))

    def fitted(strength: float) -> LogisticRegression:
        linear = LogisticRegression(C=strength, class_weight=settings["class_weight"], max_iter=300)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return linear.fit(matrices.train, trained)

    def score(linear: LogisticRegression) -> float:
        said = linear.predict(matrices.valid).tolist()
        return SCORING[corpus.task].score(settings["metric"], said, right)

    best = max(map(fitted, STRENGTHS), key=score)
    kernel, bias = best.coef_.T, best.intercept_
    if len(corpus.labels) == 2:  # scikit-learn keeps only the second label's weights.
        kernel, bias = np.pad(kernel, [[0, 0], [1, 0]]), np.pad(bias, [1, 0])
    return matrices.model(kernel, bias, label_outputs(best.classes_.tolist()))
