"""Differences between models: beyond the noise of seeds and test set, and of comparing so many."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy.stats

from savedmodels.metrics import Metric
from savedmodels.significance import RESAMPLES, Estimate, interval, p_value

LEVEL = 0.05

Seeds = Sequence[Estimate]  # one model's


class Mean(NamedTuple):
    """Of a model's seeds, or the difference of two such means."""

    score: float
    error: float  # standard
    freedom: float  # degrees of

    def reach(self, level: float = LEVEL) -> float:
        return float(scipy.stats.t.isf(level / 2, self.freedom) * self.error)

    def interval(self, level: float = LEVEL) -> list[float]:
        return [self.score - self.reach(level), self.score + self.reach(level)]

    @property
    def p(self) -> float:
        if not self.error:
            return float(self.score == 0)
        return float(2 * scipy.stats.t.sf(abs(self.score) / self.error, self.freedom))


class Difference(NamedTuple):
    difference: float
    interval: list[float]
    p: float
    p_alone: float  # if it were the only comparison


def mean(seeds: Seeds, minus: Seeds = ()) -> Mean:
    """variance = that of the resampled mean + Σ over models of (that between seeds) / seeds

    Seeds also differ by their luck on single examples. The resamples hold that already, so it is
    taken off. Degrees of freedom are Welch and Satterthwaite's.
    """
    score, resampled, between, unsure = 0.0, np.zeros(1), 0.0, 0.0
    for sign, own in ((1, seeds), (-1, minus))[: 1 + bool(minus)]:
        scores, draws = np.array([e.score for e in own]), np.array([e.resampled for e in own])
        score, resampled = score + sign * scores.mean(), resampled + sign * draws.mean(0)
        if len(own) > 1:
            luck = (draws - draws.mean(1, keepdims=True)).var(0, ddof=1).mean()
            between += max(scores.var(ddof=1) - luck, 0) / len(own)
            unsure += (scores.var(ddof=1) / len(own)) ** 2 / (len(own) - 1)
    variance = resampled.var() + between
    return Mean(float(score), math.sqrt(variance), variance**2 / unsure if unsure else math.inf)


def compare(metric: Metric, models: Mapping[str, Seeds]) -> dict[tuple[str, str], Difference]:
    """Every pair of the models, which come best first. Shaffer's (1986) form of Holm's method
    corrects each p, and its interval is widened to match.

    That the first beats all others is one claim. Its p is the largest of its pairs', however many
    models it was picked from (Hung and Fithian 2019), and if that is clear, none of them is more.
    """
    pairs = list(itertools.combinations(models, 2))
    alone = {(a, b): _p(metric, models[a], models[b], len(pairs)) for a, b in pairs}
    leading = pairs[: len(models) - 1]
    lead = max(map(alone.__getitem__, leading), default=1.0)
    found, corrected = {}, 0.0
    for rejected, (a, b) in enumerate(sorted(pairs, key=alone.__getitem__)):
        factor = max(n for n in _equal_pairs(len(models)) if n <= len(pairs) - rejected)
        p = corrected = min(max(corrected, factor * alone[a, b]), 1.0)
        if (a, b) in leading and lead < min(LEVEL, corrected):
            p, factor = lead, 1
        found[a, b] = Difference(*_gap(models[a], models[b], LEVEL / factor), p, alone[a, b])
    return {pair: found[pair] for pair in pairs}


def _gap(a: Seeds, b: Seeds, level: float) -> tuple[float, list[float]]:
    """And its interval: with one seed each the bootstrap's, stretched by the normal curve."""
    gap = mean(a, b)
    if len(a) > 1 or len(b) > 1:
        return gap.score, gap.interval(level)
    wider = float(scipy.stats.norm.isf(level / 2) / scipy.stats.norm.isf(LEVEL / 2))
    ends = interval(a[0].resampled - b[0].resampled)
    return gap.score, [end + (wider - 1) * (end - gap.score) for end in ends]


def _p(metric: Metric, a: Seeds, b: Seeds, comparisons: int) -> float:
    """With one seed each, by the metric's own test.

    That cannot go below one over its draws, which would not survive a correction for many pairs.
    """
    if len(a) > 1 or len(b) > 1:
        return mean(a, b).p
    p = p_value(metric, a[0], b[0])
    return min(p, mean(a, b).p) if comparisons > 1 and p == 1 / (RESAMPLES + 1) else p


@functools.cache
def _equal_pairs(models: int) -> frozenset[int]:
    """How many pairs can be equal at once: of three models none, one or all, but not two."""
    groups = range(1, models + 1)
    return frozenset(
        {0} | {math.comb(n, 2) + rest for n in groups for rest in _equal_pairs(models - n)}
    )
