"""Intervals and paired tests.

The bootstrap (Koehn 2004) is sacreBLEU's: its draws, its seed and its p-values.
`sacrebleu.significance.PairedTest` keeps the resampled scores to itself, so it cannot give an
interval for a difference, and it holds all the resamples in memory at once.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from savedmodels.metrics.base import Scorer

RESAMPLES = 1000
SEED = 12345
TESTS = {
    "bootstrap": "the paired bootstrap",
    "mcnemar": "McNemar's exact test",
    "randomization": "the paired randomization test",
}


class ResampledScore(NamedTuple):
    """One run's score, with its score on each resample of the test set."""

    score: float
    resampled: np.ndarray  # The draws depend only on the number of sentences, so they pair up.
    statistics: np.ndarray
    units: float = math.inf  # how many examples, or blocks of forecasts, were resampled
    weight: float = 0.0  # the share of the score that rests on one of them
    overlap: float = 1.0  # in a cross-validation, the factor on the resamples' variance
    by_fold: Sequence[float] | np.ndarray = ()  # and its score in each fold, if those are known

    @property
    def is_cross_validated(self) -> bool:
        return self.overlap > 1


def bootstrap(scorer: Scorer, statistics: np.ndarray) -> ResampledScore:
    count = statistics.shape[0]
    chance = np.random.default_rng(SEED)
    draws = (np.bincount(chance.choice(count, count), minlength=count) for _ in range(RESAMPLES))
    resampled = np.array([scorer.score(times @ statistics) for times in draws])
    score = scorer.score(statistics.sum(axis=0))
    if scorer.inflated:
        resampled += score - resampled.mean()
    return ResampledScore(score, resampled, statistics, count, scorer.example_weight(statistics))


def interval(resampled: np.ndarray) -> list[float]:
    """Return the ends of the middle 95%."""
    ordered, tail = np.sort(resampled), len(resampled) // 40
    return [float(ordered[tail]), float(ordered[-tail - 1])]


def p_value(scorer: Scorer, a: ResampledScore, b: ResampledScore) -> float:
    observed = abs(a.score - b.score)
    if observed == 0:  # sacreBLEU gives 0.001 to a system that is compared with itself.
        return 1.0
    if scorer.paired_test == "mcnemar":
        return _mcnemar(a.statistics[:, 0], b.statistics[:, 0])
    if scorer.paired_test == "randomization":
        return _randomization(scorer, a.statistics, b.statistics, observed)
    gaps = np.abs(a.resampled - b.resampled)
    return float((np.sum(gaps - gaps.mean() > observed) + 1) / (len(gaps) + 1))


def _mcnemar(a_right: np.ndarray, b_right: np.ndarray) -> float:
    """Where just one of two equally good models is right, it is either with even odds."""
    wins, differing = int(np.sum(a_right > b_right)), int(np.sum(a_right != b_right))
    return float(scipy.stats.binomtest(wins, differing).pvalue)


def _randomization(scorer: Scorer, a: np.ndarray, b: np.ndarray, observed: float) -> float:
    """How often swapping the two models' answers at random gives as large a gap (Yeh 2000)."""
    chance, gaps = np.random.default_rng(SEED), a - b
    total_a, total_b = a.sum(axis=0), b.sum(axis=0)
    moved = (chance.integers(0, 2, gaps.shape[0]) @ gaps for _ in range(RESAMPLES))
    found = [abs(scorer.score(total_a - one) - scorer.score(total_b + one)) for one in moved]
    return float((np.sum(np.array(found) >= observed - 1e-9) + 1) / (RESAMPLES + 1))


def method(scorer: Scorer, folds: Collection[int]) -> str:
    """Return the end of a metric's signature, which says how it was resampled and tested.

    `folds` has the number of each test set's folds, or 0.
    """
    has_own_test = scorer.paired_test != "bootstrap" and not all(folds)
    test = f"|test:{scorer.paired_test}" * has_own_test
    if any(folds):
        test += f"|folds:{max(folds)}|folds-test:nadeau-bengio"
    return f"bs:{RESAMPLES}|seed:{SEED}{test}"
