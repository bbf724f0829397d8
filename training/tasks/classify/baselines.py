"""The two classifiers that every other must beat."""

import collections
import itertools
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from savedmodels.metrics.base import corpus_score
from training.data.corpus import Corpus
from training.tasks.term_model import TermModel, terms
from zoo.text.sample import MIN_EXAMPLES, example_key, repeated
from zoo_io.tables.labelled import Example

MOST_WEIGHTS = 5_000_000  # terms x labels; the rarest terms give way
STRENGTHS = (1, 10, 100)  # scikit-learn's C, chosen on validation data


def majority(corpus: Corpus, settings: Mapping[str, Any]) -> TermModel:
    """It knows no term, and gives each label its share of the training data."""
    counts = collections.Counter(one[-1] for one in corpus.train)
    bias = np.log([counts[label] for label in corpus.labels])
    return TermModel(corpus.labels, [""], np.ones(1), np.zeros([1, len(bias)]), bias)


def tf_idf(corpus: Corpus, settings: Mapping[str, Any]) -> TermModel:
    train, most_terms = list(corpus.train), MOST_WEIGHTS // len(corpus.labels)
    found = _terms(train)
    known = _known_terms(train, found, most_terms)
    weighting = TfidfVectorizer(analyzer=list, sublinear_tf=True, vocabulary=known)
    x, x_valid = weighting.fit_transform(found), weighting.transform(_terms(corpus.valid))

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
    return TermModel(best.classes_.tolist(), known, weighting.idf_, kernel, bias)


def _known_terms(examples: Sequence[Example], found: Sequence[list[str]], most: int) -> list[str]:
    """Return the commonest of the terms `found` in each example, in alphabetical order.

    An export holds them as text, so a term of more than one character must be in several distinct
    examples. If there is no such term, the empty string stands in, which no text has.
    """
    keys = (example_key(example[:-1]) for example in examples)
    shared = repeated(zip(keys, found, strict=True), MIN_EXAMPLES)
    counts = collections.Counter(itertools.chain.from_iterable(found))
    allowed = sorted(term for term in counts if term in shared or len(term.partition(" ")[2]) == 1)
    return sorted(sorted(allowed, key=counts.__getitem__, reverse=True)[:most]) or [""]


def _terms(examples: Sequence[Example]) -> list[list[str]]:
    found = []
    for start in range(0, len(examples), 1000):
        columns = list(zip(*examples[start : start + 1000], strict=True))[:-1]
        found += terms(*map(tf.constant, columns)).to_list()
    return [[term.decode() for term in one] for one in found]
