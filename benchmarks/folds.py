"""How often a cross-validation names a false winner, with real learners of equal true error.

python benchmarks/folds.py [--comparisons 400]

Each example has three views of its label, with independent noise. The first two are equally
informative, so one learner has the same true error on both, by symmetry. The third is weaker.
A comparison draws new examples, cross-validates the learner on each view, and tests the first
against the second (any winner is false) and against the third (the first should win).
"""

import argparse
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.spatial
import sklearn
from sklearn.linear_model import Perceptron
from sklearn.tree import DecisionTreeClassifier

from savedmodels.metrics.labels import Accuracy
from savedmodels.stats.comparing import compare
from savedmodels.stats.folds import cross_validated
from savedmodels.stats.intervals import LEVEL
from savedmodels.stats.significance import RESAMPLES, SEED, ResampledScore

FOLDS = 5
SIZES = (100, 500, 2000)
FEATURES = 4
SIGNALS = (0.45, 0.45, 0.3)  # how far each feature's mean lies from zero, in each view
ACCURACY = Accuracy()

# From training examples, their labels and test examples, to the labels of the test examples.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def nearest_mean(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    means = np.array([train[labels == label].mean(0) for label in (0, 1)])
    return np.square(test[:, None] - means).sum(-1).argmin(1)


def nearest_neighbour(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    return labels[scipy.spatial.KDTree(train).query(test)[1]]


def unpruned_tree(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    return DecisionTreeClassifier(max_features=1, random_state=0).fit(train, labels).predict(test)


def one_pass_perceptron(train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Its last few examples decide its weights, so more data does not make it steadier."""
    seed = int(abs(train.sum()) * 1e6) % 2**32  # Each training set gets an order of its own.
    return Perceptron(max_iter=1, tol=None, random_state=seed).fit(train, labels).predict(test)


LEARNERS = (nearest_mean, nearest_neighbour, unpruned_tree, one_pass_perceptron)


class Rates(NamedTuple):
    """Shares of the comparisons: uncorrected, with the overlap factor, and with the folds' luck."""

    false_winners: Sequence[float]
    true_winners: Sequence[float]
    true_gap: float  # in points of accuracy


@functools.cache
def resamples(examples: int) -> np.ndarray:
    """Return how often each example is drawn in each resample."""
    return np.random.default_rng(SEED).multinomial(examples, [1 / examples] * examples, RESAMPLES)


def scored(right: np.ndarray, fold_numbers: np.ndarray) -> list[ResampledScore]:
    """Return one model's accuracy in the three ways of `Rates`."""
    count = len(right)
    statistics = np.column_stack([right, np.ones(count)])
    resampled = 100 * (resamples(count) @ right) / count
    plain = ResampledScore(100 * right.mean(), resampled, statistics, count, 1 / count)
    return [
        plain,
        cross_validated(plain, ACCURACY, FOLDS),
        cross_validated(plain, ACCURACY, FOLDS, fold_numbers.tolist()),
    ]


def simulate(learner: Learner, examples: int, comparisons: int) -> Rates:
    chance = np.random.default_rng([examples, LEARNERS.index(learner)])
    fold_numbers = np.arange(examples) % FOLDS
    false_winners, true_winners, gaps = [], [], []
    for _ in range(comparisons):
        labels, runs = chance.integers(0, 2, examples), []
        for signal in SIGNALS:
            view = chance.normal(size=(examples, FEATURES)) + signal * (2 * labels[:, None] - 1)
            right = np.zeros(examples, int)
            for fold in range(FOLDS):
                held = fold_numbers == fold
                right[held] = learner(view[~held], labels[~held], view[held]) == labels[held]
            runs.append(scored(right, fold_numbers))
        first, equal, weaker = runs
        false_winners.append([winner(*pair) != 0 for pair in zip(first, equal, strict=True)])
        true_winners.append([winner(*pair) > 0 for pair in zip(first, weaker, strict=True)])
        gaps.append(first[0].score - weaker[0].score)
    return Rates(np.mean(false_winners, 0), np.mean(true_winners, 0), float(np.mean(gaps)))


def winner(first: ResampledScore, second: ResampledScore) -> int:
    """Return 1 if the first is clearly better, -1 if the second is, and otherwise 0."""
    better, worse = sorted([first, second], key=lambda run: -run.score)
    (found,) = compare(ACCURACY, {"better": [better], "worse": [worse]}).values()
    return (found.p < LEVEL) * (1 if better is first else -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=400)
    comparisons = parser.parse_args().comparisons
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    print(
        "| Learner | Rows | False winners: uncorrected | Overlap only | Corrected | True gap "
        "| Found: uncorrected | Corrected |\n" + "| --- " * 8 + "|"
    )
    for learner in LEARNERS:
        for examples in SIZES:
            rates = simulate(learner, examples, comparisons)
            cells = [
                learner.__name__.replace("_", " "),
                f"{examples:,}",
                *(f"{share:.1%}" for share in rates.false_winners),
                f"{rates.true_gap:.1f}",
                *(f"{share:.0%}" for share in rates.true_winners[::2]),
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
