"""Intervals of scores and of differences, over the noise of the test set and of seeds.

A bootstrap knows only the examples that it was given. Where they all agree, as for a score of
100% or for two models with the same answers, it finds no noise at all. So each interval here also
allows for the kinds of example that a test set of this size could have missed.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # It loads its slow submodules on first use.

from savedmodels.metrics.base import Scale
from savedmodels.stats.significance import ResampledScore, interval

LEVEL = 0.05
ROUNDING = 1e-9  # Relative differences below this come from floating-point arithmetic.

Seeds = Sequence[ResampledScore]  # one model's


class SeedNoise(NamedTuple):
    """How one model's scores vary between its seeds."""

    observed: float  # the variance of their scores
    lasting: float  # the part of it that a larger test set would not remove
    seeds: float


@dataclasses.dataclass(frozen=True)
class Mean:
    """The mean of a model's seeds, or the difference of two such means, with its noise.

    variance = the resampled mean's variance + Σ over models (lasting variance of seeds) / seeds

    In a cross-validation, the luck of the fold models adds a term like that of seeds.
    """

    score: float
    test_variance: float
    units: float = math.inf
    seed_noise: tuple[SeedNoise, ...] = ()
    fold_noise: tuple[SeedNoise, ...] = ()  # one entry if the scores of folds are known

    @property
    def _training_noise(self) -> tuple[SeedNoise, ...]:
        return self.seed_noise + self.fold_noise

    @property
    def variance(self) -> float:
        training = sum(noise.lasting / noise.seeds for noise in self._training_noise)
        return self.test_variance + training

    @property
    def freedom(self) -> float:
        """The degrees of freedom, by Welch and Satterthwaite's formula."""
        if not self.variance:
            return math.inf
        parts = [(noise.observed / noise.seeds, noise.seeds) for noise in self._training_noise]
        doubt = sum(
            (variance / self.variance) ** 2 / max(count - 1, 1)
            for variance, count in [(self.test_variance, self.units), *parts]
        )
        return max(1 / doubt, 1) if doubt else math.inf

    @property
    def p(self) -> float:
        """The two-sided p-value of a true score of zero."""
        if not self.variance:
            return float(self.score == 0)
        deviations = abs(self.score) / math.sqrt(self.variance)
        return float(2 * scipy.special.stdtr(self.freedom, -deviations))

    def reach(self, level: float = LEVEL) -> float:
        """Return half the width of Student's interval."""
        return critical_value(level, self.freedom) * math.sqrt(self.variance)

    def interval(self, level: float = LEVEL) -> list[float]:
        return [self.score - self.reach(level), self.score + self.reach(level)]

    def enlarged(self, examples: float, seeds: float) -> "Mean":
        """Return the same score with the noise of so many times the examples and the seeds."""
        seed_noise = tuple(
            SeedNoise(lasting + (observed - lasting) / examples, lasting, count * seeds)
            for observed, lasting, count in self.seed_noise
        )
        # In a cross-validation, more examples also steady the fold models.
        fold_noise = tuple(
            SeedNoise(observed / examples, lasting / examples, folds)
            for observed, lasting, folds in self.fold_noise
        )
        variance, units = self.test_variance / examples, self.units * examples
        return Mean(self.score, variance, units, seed_noise, fold_noise)


def critical_value(level: float, freedom: float = math.inf) -> float:
    """Return how many standard errors a two-sided interval reaches: Student's t, or normal."""
    return float(-scipy.special.stdtrit(freedom, level / 2))


def unseen_share(weight: float, level: float = LEVEL) -> float:
    """Return the largest share of all examples of which 1 / `weight` draws may well hold none."""
    return 1 - (level / 2) ** weight


@np.errstate(over="ignore", invalid="ignore")  # A diverged model's variance may be infinite.
def mean(seeds: Seeds, minus: Seeds = ()) -> Mean:
    """Return the mean of a model's seeds, less that of another model's if `minus` is given."""
    score, resampled, seed_noise = 0.0, np.zeros(1), []
    by_fold = np.zeros(len(seeds[0].by_fold))
    for sign, runs in ((1, seeds), (-1, minus))[: 1 + bool(minus)]:
        scores = np.array([run.score for run in runs])
        draws = np.array([run.resampled for run in runs])
        score, resampled = score + sign * scores.mean(), resampled + sign * draws.mean(0)
        by_fold += sign * np.array([run.by_fold for run in runs]).mean(0)
        if len(runs) > 1:
            # Seeds also differ by their luck on single examples, which the resamples hold already.
            luck = float((draws - draws.mean(1, keepdims=True)).var(0, ddof=1).mean())
            observed = float(scores.var(ddof=1))
            seed_noise.append(SeedNoise(observed, max(observed - luck, 0), len(runs)))
    units = seeds[0].units
    unbiased = float(resampled.var()) * (1 + 1 / max(units - 1, 1))
    fold_noise = []
    if (folds := len(by_fold)) > 1:
        # Folds also differ by the examples that they hold, which the resamples cover already.
        observed = float(by_fold.var(ddof=1))
        fold_noise.append(SeedNoise(observed, max(observed - folds * unbiased, 0), folds))
    variance = unbiased * seeds[0].overlap
    return Mean(float(score), variance, units, tuple(seed_noise), tuple(fold_noise))


def score_interval(seeds: Seeds, scale: Scale) -> list[float] | None:
    """Return the 95% interval of a run's score, or of its seeds' mean, within the metric's range.

    An unbounded score has none if it never varies, as on a single block of forecasts.
    """
    found, first = mean(seeds), seeds[0]
    if not math.isfinite(found.variance) or (first.units < 2 and not scale.bounded):
        return None
    if len(seeds) > 1:
        low, high = found.interval()
    elif first.is_cross_validated:
        ends = [*found.interval(), *(_exact_interval(first) or ())]
        low, high = min(ends), max(ends)
    elif scale.bounded:
        low, high = _exact_interval(first) or interval(first.resampled)
    else:
        # The bootstrap of a few blocks is too narrow, by as much as the normal curve is.
        few = critical_value(LEVEL, first.units - 1) / critical_value(LEVEL)
        few *= math.sqrt(1 + 1 / (first.units - 1))
        low, high = (first.score + few * (end - first.score) for end in interval(first.resampled))
    if scale.bounded:
        unseen = unseen_share(max(run.weight for run in seeds))
        low = min(low, found.score - unseen * (found.score - scale.lowest))
        high = max(high, found.score + unseen * (scale.highest - found.score))
    if math.isclose(low, high, rel_tol=ROUNDING):
        return None
    return [min(max(low, scale.lowest), found.score), min(max(high, found.score), scale.highest)]


def _exact_interval(run: ResampledScore) -> list[float] | None:
    """Return Clopper and Pearson's interval, if each example is simply right or wrong.

    In a cross-validation, both counts are divided by the factor for the folds' overlap.
    """
    if scipy.sparse.issparse(run.statistics) or run.statistics.shape[1] != 2:
        return None
    right, asked = run.statistics.T
    if not (np.all(asked == 1) and np.isin(right, (0, 1)).all()):
        return None
    if not math.isclose(run.score, 100 * right.mean()):
        return None
    hits, misses = right.sum() / run.overlap, (1 - right).sum() / run.overlap
    low = scipy.special.betaincinv(hits, misses + 1, LEVEL / 2) if hits else 0
    high = scipy.special.betaincinv(hits + 1, misses, 1 - LEVEL / 2) if misses else 1
    return [100 * float(low), 100 * float(high)]


@dataclasses.dataclass(frozen=True)
class Gap:
    """How far one model is behind another, and how much more or less the true gap may be."""

    size: Mean  # Its score is never negative.
    downward: Mean  # the same, with the noise that is seen towards zero: resamples may be skewed
    weight: float  # the share of the score that rests on one example
    worst_case: float  # the most that a model may lose on an example
    limit: float  # the largest gap that the metric allows

    @property
    def measurable(self) -> bool:
        """Whether there is an interval: one block has none, nor have errors that never vary."""
        return math.isfinite(self.size.variance) and self.worst_case > 0

    def most(self, level: float) -> float:
        """Return the end of the interval that lies away from zero."""
        if not self.measurable:
            return math.inf
        return min(self.size.score + self._reach(self.size, level, 0), self.limit)

    def least(self, level: float) -> float:
        """Return the other end, which is negative if the model behind may truly be ahead."""
        size, reach = self.size.score, self.downward.reach(level)
        if reach >= size:
            # Resamples of a few wins never fall below zero, so their skew says nothing out there.
            reach = max(self._reach(noise, level, size) for noise in (self.downward, self.size))
        return max(size - max(reach, size * unseen_share(self.weight, level)), -self.limit)

    def _reach(self, noise: Mean, level: float, free: float) -> float:
        """Solve reach² = t² (variance + (reach - free) × worst_case × weight).

        As in Wilson's interval, the variance is taken at the interval's end. A true gap out there
        may come from rare examples that lose the worst case, and those add to the variance. The
        first `free` of the reach takes no such examples, only fewer of those that were seen.
        """
        shift = critical_value(level, noise.freedom) ** 2 * self.worst_case * self.weight / 2
        plain = noise.reach(level)
        return shift + math.sqrt(max(shift * shift + plain * plain - 2 * shift * free, 0))

    def with_p(self, p: float) -> "Gap":
        """Return the gap with the noise towards zero that another test's p-value implies."""
        error = self.size.score / critical_value(p)
        return dataclasses.replace(self, downward=Mean(self.size.score, error * error))

    def enlarged(self, examples: float = 1, seeds: float = 1) -> "Gap":
        """Return the same gap as it would be with so many times the examples and the seeds."""
        size = self.size.enlarged(examples, seeds)  # More examples also remove the skew.
        return dataclasses.replace(self, size=size, downward=size, weight=self.weight / examples)


def gap_between(a: Seeds, b: Seeds, scale: Scale) -> Gap:
    """Measure the gap between two models on the same test set.

    An unbounded score has no worst case. There, a kind of example that the test set missed is
    taken to lose two standard deviations of the examples' own scores, or the gap if that is more.
    """
    difference = mean(a, b)
    size = downward = dataclasses.replace(difference, score=abs(difference.score))
    if len(a) == len(b) == 1 and not a[0].is_cross_validated:
        low, high = interval(a[0].resampled - b[0].resampled)
        reach = difference.score - low if difference.score > 0 else high - difference.score
        error = max(reach, 0) / critical_value(LEVEL)
        downward = Mean(size.score, error * error)
    worst_case = limit = scale.highest - scale.lowest
    if not scale.bounded:
        variance = max(noise.test_variance for noise in (mean(a), mean(b), difference))
        deviation = math.sqrt(variance * size.units)  # of one example's score
        varies = deviation > ROUNDING * max(abs(mean(a).score), abs(mean(b).score))
        worst_case = max(2 * deviation, size.score) if varies else 0.0
    return Gap(size, downward, max(run.weight for run in (*a, *b)), worst_case, limit)
