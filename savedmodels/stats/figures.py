"""Figures as text, rounded so that they still say what the exact ones say."""

import itertools
from collections.abc import Callable, Sequence

from savedmodels.stats.intervals import LEVEL

MOST_DECIMALS = 20


def decimals_where(holds: Callable[..., object], values: Sequence[float], fewest: int) -> int:
    """Return the fewest decimals, from `fewest` on, with which `holds` is as for exact values."""
    return next(
        decimals
        for decimals in itertools.count(fewest)
        if decimals >= MOST_DECIMALS
        or holds(*(round(value, decimals) for value in values)) == holds(*values)
    )


def spelt_score(score: float, interval: Sequence[float] | None, decimals: int) -> str:
    """Write a score and its interval, whose ends are never rounded into one."""
    if interval is None:
        return f"{score:.{decimals}f}"
    form = f".{decimals_where(lambda low, high: low < high, interval, decimals)}f"
    return f"{score:{form}} [{interval[0]:{form}}, {interval[1]:{form}}]"


def difference_decimals(interval: Sequence[float], fewest: int) -> int:
    """Return enough decimals to show an interval's width, and whether it leaves out zero."""

    def reading(low: float, high: float) -> bool:
        return low < high and (low <= 0 <= high) == (interval[0] <= 0 <= interval[1])

    return decimals_where(reading, interval, fewest)


def spelt_difference(
    difference: float, interval: Sequence[float] | None, decimals: int, sign: int = 1
) -> str:
    """Write a difference and its interval with their signs. A `sign` of -1 turns the pair round."""
    if interval is None:
        return f"{sign * difference:+z.{decimals}f}"
    low, high = sorted(sign * end for end in interval)
    form = f"+z.{difference_decimals(interval, decimals)}f"
    return f"{sign * difference:{form}} [{low:{form}}, {high:{form}}]"


def spelt_p(p: float) -> str:
    """Write a p-value, which is never rounded to zero, or up to 0.05."""
    if p < 0.001:
        return "< 0.001"
    return f"{min(p, LEVEL - 0.001) if p < LEVEL else p:.3f}"
