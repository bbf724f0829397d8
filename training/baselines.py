"""The two classifiers that every other must beat. They are exported and scored like the rest."""

import collections
import logging
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from savedmodels.exported import read_description
from savedmodels.metrics import corpus_score
from savedmodels.systems import BASELINES, System
from training.corpus import Corpus
from training.term_model import TermModel, terms
from zoo.data.labelled import Example
from zoo.export.savedmodel import DESCRIPTION, write_savedmodel

MOST_WEIGHTS = 5_000_000  # terms x labels; the rarest terms give way
STRENGTHS = (1, 10, 100)  # scikit-learn's C, chosen on validation data

log = logging.getLogger(__name__)


def train_baselines(
    corpus: Corpus, folder: Path, settings: Mapping[str, Any], recipe: Mapping[str, Any]
) -> list[System]:
    """`settings` has the `data`'s digests, the `metric` and the `class_weight`."""
    systems = []
    for name, fit in zip(BASELINES, (_majority, _tf_idf), strict=True):
        path = folder / name
        if not (path / DESCRIPTION).exists() or read_description(path).get("settings") != settings:
            log.info(f"{name}: training")
            started = time.perf_counter()
            model = fit(corpus, settings)
            description = {
                "task": "classify",
                "architecture": name,
                "labels": list(corpus.labels),
                "pairs": corpus.fields == 3,
                "limits": {"max_length": None},
                "parameters": int(tf.math.count_nonzero(model.kernel)) + len(corpus.labels),
                "train_seconds": time.perf_counter() - started,
                "settings": settings,
                "recipe": recipe,
            }
            example = [list(column) for column in zip(*corpus.valid[:3], strict=True)][:-1]
            write_savedmodel(path, [model], model.signatures(example), description)
        seconds = read_description(path)["train_seconds"]
        systems.append(System(name=name, savedmodel=path, train_seconds=seconds))
    return systems


def _majority(corpus: Corpus, settings: Mapping[str, Any]) -> TermModel:
    """It knows no term, and gives each label its share of the training data."""
    counts = collections.Counter(one[-1] for one in corpus.train)
    bias = np.log([counts[label] for label in corpus.labels])
    return TermModel(corpus.labels, [""], np.ones(1), np.zeros([1, len(bias)]), bias)


def _tf_idf(corpus: Corpus, settings: Mapping[str, Any]) -> TermModel:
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
