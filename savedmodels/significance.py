"""sacreBLEU's paired bootstrap (Koehn 2004): its draws, its seed and its p-values.

`sacrebleu.significance.PairedTest` keeps the resampled scores to itself, so it cannot give an
interval for a difference, and it holds all the resamples in memory at once.
"""

from typing import NamedTuple

import numpy as np

from savedmodels.metrics import Metric

RESAMPLES = 1000
SEED = 12345


class Estimate(NamedTuple):
    score: float
    resampled: np.ndarray  # The draws depend only on the number of sentences, so they pair up.


def bootstrap(metric: Metric, statistics: np.ndarray) -> Estimate:
    count = len(statistics)
    chance = np.random.default_rng(SEED)
    draws = (np.bincount(chance.choice(count, count), minlength=count) for _ in range(RESAMPLES))
    resampled = np.array([metric.score(times @ statistics) for times in draws])
    return Estimate(metric.score(statistics.sum(axis=0)), resampled)


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95%."""
    ordered, tail = np.sort(resampled), len(resampled) // 40
    return [float(ordered[tail]), float(ordered[-tail - 1])]


def p_value(a: Estimate, b: Estimate) -> float:
    observed = abs(a.score - b.score)
    if observed == 0:  # sacreBLEU gives 0.001 to a system that is compared with itself.
        return 1.0
    gaps = np.abs(a.resampled - b.resampled)
    return float((np.sum(gaps - gaps.mean() > observed) + 1) / (len(gaps) + 1))
