"""Intervals and paired tests.

The bootstrap (Koehn 2004) is sacreBLEU's: its draws, its seed and its p-values.
`sacrebleu.significance.PairedTest` keeps the resampled scores to itself, so it cannot give an
interval for a difference, and it holds all the resamples in memory at once.
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.stats

from savedmodels.metrics.base import Metric
from savedmodels.metrics.labels import MacroF1, Share

RESAMPLES = 1000
SEED = 12345
TESTS = {
    "bootstrap": "the paired bootstrap",
    "mcnemar": "McNemar's exact test",
    "randomization": "the paired randomization test",
}


class Estimate(NamedTuple):
    score: float
    resampled: np.ndarray  # The draws depend only on the number of sentences, so they pair up.
    statistics: np.ndarray
    units: float = math.inf  # how many examples, or blocks of forecasts, were resampled
    weight: float = 0.0  # the share of the score that rests on one of them


def bootstrap(metric: Metric, statistics: np.ndarray) -> Estimate:
    count = statistics.shape[0]
    chance = np.random.default_rng(SEED)
    draws = (np.bincount(chance.choice(count, count), minlength=count) for _ in range(RESAMPLES))
    resampled = np.array([metric.score(times @ statistics) for times in draws])
    score = metric.score(statistics.sum(axis=0))
    if getattr(metric, "inflated", False):
        resampled += score - resampled.mean()
    return Estimate(score, resampled, statistics, count, example_weight(metric, statistics))


def example_weight(metric: Metric, statistics: np.ndarray) -> float:
    """Return the share of a score that rests on one example: one over their number, or more.

    It is more where a few sentences hold all the entities, or a rare label counts as much as a
    common one.
    """
    weight = 1 / statistics.shape[0]
    if isinstance(metric, Share) and (sizes := statistics[:, 1]).any():
        return float(np.square(sizes / sizes.sum()).sum())  # Kish's effective sample size
    if isinstance(metric, MacroF1):
        hits, right_or_predicted = statistics.sum(axis=0).reshape(2, -1)
        if hits.any():
            # One miss costs a label about 1 / right_or_predicted of its F1. The 4 is Agresti and
            # Coull's, and keeps a label with one example from counting for more than it can lose.
            rarest = right_or_predicted[hits > 0].min() + 4
            return max(weight, float(1 / (np.count_nonzero(right_or_predicted) * rarest)))
    return weight


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95%."""
    ordered, tail = np.sort(resampled), len(resampled) // 40
    return [float(ordered[tail]), float(ordered[-tail - 1])]


def p_value(metric: Metric, a: Estimate, b: Estimate) -> float:
    observed = abs(a.score - b.score)
    if observed == 0:  # sacreBLEU gives 0.001 to a system that is compared with itself.
        return 1.0
    if metric.test == "mcnemar":
        return _mcnemar(a.statistics[:, 0], b.statistics[:, 0])
    if metric.test == "randomization":
        return _randomization(metric, a.statistics, b.statistics, observed)
    gaps = np.abs(a.resampled - b.resampled)
    return float((np.sum(gaps - gaps.mean() > observed) + 1) / (len(gaps) + 1))


def _mcnemar(a_right: np.ndarray, b_right: np.ndarray) -> float:
    """Where just one of two equally good models is right, it is either with even odds."""
    wins, differing = int(np.sum(a_right > b_right)), int(np.sum(a_right != b_right))
    return float(scipy.stats.binomtest(wins, differing).pvalue)


def _randomization(metric: Metric, a: np.ndarray, b: np.ndarray, observed: float) -> float:
    """How often swapping the two models' answers at random gives as large a gap (Yeh 2000)."""
    chance, gaps = np.random.default_rng(SEED), a - b
    total_a, total_b = a.sum(axis=0), b.sum(axis=0)
    moved = (chance.integers(0, 2, gaps.shape[0]) @ gaps for _ in range(RESAMPLES))
    found = [abs(metric.score(total_a - one) - metric.score(total_b + one)) for one in moved]
    return float((np.sum(np.array(found) >= observed - 1e-9) + 1) / (RESAMPLES + 1))


def method(metric: Metric) -> str:
    """The end of a metric's signature."""
    test = "" if metric.test == "bootstrap" else f"|test:{metric.test}"
    return f"bs:{RESAMPLES}|seed:{SEED}{test}"
