"""Differences between models: beyond the noise of seeds and test set, and of comparing so many."""

import functools
import itertools
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from savedmodels.metrics.base import POINTS, Scale, Scorer
from savedmodels.stats.intervals import LEVEL, Gap, Seeds, gap_between, mean
from savedmodels.stats.significance import RESAMPLES, p_value


class Difference(NamedTuple):
    """The interval leaves out zero exactly when p < 0.05. Without an interval, p is 1."""

    difference: float
    interval: list[float] | None
    p: float
    p_alone: float  # by the metric's own test, as if this were the only comparison


def compare(
    scorer: Scorer,
    models: Mapping[str, Seeds],
    scale: Scale = POINTS,
    cheaper: Collection[str] = (),
    too_few: bool = False,
) -> dict[tuple[str, str], Difference]:
    """Compare every pair of the models, which come best first.

    Shaffer's (1986) form of Holm's method corrects each p, and its interval is widened to match.
    That the first model beats all others is one claim. Its p is the largest of its pairs', however
    many models it was picked from (Hung and Fithian 2019), and if that is clear, none of them is
    corrected to more.

    `cheaper` names the models that might be advised over better ones. The most that each of them
    may lose is corrected for their number instead, since the advice rests on that figure.

    With `too_few` examples no test can be trusted, so every p is 1.
    """
    pairs = list(itertools.combinations(models, 2))
    gaps = {(a, b): gap_between(models[a], models[b], scale) for a, b in pairs}
    alone = {(a, b): _p(scorer, models[a], models[b], len(pairs)) for a, b in pairs}
    leading = pairs[: len(models) - 1]
    lead = max(map(alone.__getitem__, leading), default=1.0)
    wins = lead < LEVEL and all(gaps[pair].downward.p < LEVEL for pair in leading)
    found, corrected = {}, 0.0
    for rejected, (a, b) in enumerate(sorted(pairs, key=alone.__getitem__)):
        factor = max(n for n in _equal_pairs(len(models)) if n <= len(pairs) - rejected)
        p = corrected = min(max(corrected, factor * alone[a, b]), 1.0)
        gap, difference = gaps[a, b], mean(models[a], models[b]).score
        if (a, b) in leading and wins and (corrected > lead or factor * gap.downward.p >= LEVEL):
            p, factor = lead, 1
        if not gap.measurable:
            found[a, b] = Difference(difference, None, 1.0, alone[a, b])
            continue
        p, least = _reconciled(gap, 1.0 if too_few else p, factor)
        most = gap.most(level_for(cheaper) if b in cheaper else LEVEL / factor)
        side = math.copysign(1, difference) if difference else scale.direction
        found[a, b] = Difference(difference, sorted([side * least, side * most]), p, alone[a, b])
    return {pair: found[pair] for pair in pairs}


def level_for(cheaper: Collection[str]) -> float:
    """Return the level of each cheaper candidate's interval, by Bonferroni's correction."""
    return LEVEL / len(cheaper)


def _reconciled(gap: Gap, p: float, factor: int) -> tuple[float, float]:
    """Return p and the interval's end towards zero, made to agree.

    They come from different methods. A difference counts only where both of them find it.
    """
    level = LEVEL / factor
    least = gap.least(level)
    if p < LEVEL and least <= 0:
        return min(max(factor * gap.downward.p, LEVEL), 1.0), least
    if p >= LEVEL and least > 0:
        # A p of 1 would imply endless noise, so no more than a half is believed.
        return p, min(gap.with_p(min(p / factor, 0.5)).least(level), 0.0)
    return p, least


def _p(scorer: Scorer, a: Seeds, b: Seeds, comparisons: int) -> float:
    """Return a pair's uncorrected p: with one seed each, that of the metric's own test.

    That cannot go below one over its draws, which would not survive a correction for many pairs.
    It also takes the examples for independent, so seeds and folds get Student's t instead.
    """
    difference = mean(a, b)
    if not math.isfinite(difference.score):
        return 1.0
    if len(a) > 1 or len(b) > 1 or a[0].is_cross_validated:
        return difference.p
    p = p_value(scorer, a[0], b[0])
    return min(p, difference.p) if comparisons > 1 and p == 1 / (RESAMPLES + 1) else p


@functools.cache
def _equal_pairs(models: int) -> frozenset[int]:
    """How many pairs can be equal at once: of three models none, one or all, but not two."""
    groups = range(1, models + 1)
    return frozenset(
        {0} | {math.comb(n, 2) + rest for n in groups for rest in _equal_pairs(models - n)}
    )
