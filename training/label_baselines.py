"""The two classifiers that every other must beat."""

import collections
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from savedmodels.metrics import corpus_score
from training.corpus import Corpus
from training.term_model import TermModel, terms
from zoo.data.labelled import Example

MOST_WEIGHTS = 5_000_000  # terms x labels; the rarest terms give way
STRENGTHS = (1, 10, 100)  # scikit-learn's C, chosen on validation data


def majority(corpus: Corpus, settings: Mapping[str, Any]) -> TermModel:
    """It knows no term, and gives each label its share of the training data."""
    counts = collections.Counter(one[-1] for one in corpus.train)
    bias = np.log([counts[label] for label in corpus.labels])
    return TermModel(corpus.labels, [""], np.ones(1), np.zeros([1, len(bias)]), bias)


def tf_idf(corpus: Corpus, settings: Mapping[str, Any]) -> TermModel:
    train, most_terms = list(corpus.train), MOST_WEIGHTS // len(corpus.labels)
    weighting = TfidfVectorizer(analyzer=list, sublinear_tf=True, max_features=most_terms)
    x, x_valid = weighting.fit_transform(_terms(train)), weighting.transform(_terms(corpus.valid))

    def fitted(strength: float) -> Any:
        linear = LogisticRegression(C=strength, class_weight=settings["class_weight"], max_iter=300)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return linear.fit(x, [one[-1] for one in train])

    def score(linear: Any) -> float:
        right = [one[-1] for one in corpus.valid]
        return corpus_score(settings["metric"], linear.predict(x_valid).tolist(), right, "classify")

    best = max(map(fitted, STRENGTHS), key=score)
    kernel, bias = best.coef_.T, best.intercept_
    if len(corpus.labels) == 2:  # scikit-learn keeps only the second label's weights.
        kernel, bias = np.pad(kernel, [[0, 0], [1, 0]]), np.pad(bias, [1, 0])
    known = weighting.get_feature_names_out()
    return TermModel(best.classes_.tolist(), known, weighting.idf_, kernel, bias)


def _terms(examples: Sequence[Example]) -> list[list[str]]:
    found = []
    for start in range(0, len(examples), 1000):
        columns = list(zip(*examples[start : start + 1000], strict=True))[:-1]
        found += terms(*map(tf.constant, columns)).to_list()
    return [[term.decode() for term in one] for one in found]
