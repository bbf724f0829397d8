"""The verdict: which model scored best, and whether its lead is more than noise."""

import math
from collections.abc import Mapping, Sequence

from savedmodels.metrics.base import Metric, Scale
from savedmodels.results import Comparison
from savedmodels.stats.figures import decimals_where, spelt_p
from savedmodels.stats.intervals import LEVEL
from zoo_io.wording import joined

FEWEST_LINES = 20  # A bootstrap of fewer lines understates the noise; of one line it finds none.


def is_clear(comparison: Comparison) -> bool:
    """Return whether a difference is more than noise. Its interval then leaves out zero."""
    return comparison.p < LEVEL


def reading(comparison: Comparison) -> str:
    """Return the words that stand beside a difference in a table."""
    if comparison.interval is None:
        return "cannot be tested"
    return "clear" if is_clear(comparison) else "within the noise"


def find_pair(comparisons: Sequence[Comparison], name: str, other: str) -> Comparison | None:
    """Return the comparison of two models, in either order, if they were compared."""
    return next((pair for pair in comparisons if {pair.a, pair.b} == {name, other}), None)


def loss_interval(comparison: Comparison, name: str, scale: Scale) -> tuple[float, float]:
    """Return the least and the most that one model of a pair may lose to the other."""
    sign = scale.direction * (1 if name == comparison.b else -1)
    least, most = sorted(sign * end for end in comparison.interval or (-math.inf, math.inf))
    return least, most


def shortfall(lines: int, unit: str, too_few: str | None = None) -> str | None:
    """Return a test set's size in words, if it is too small for any comparison."""
    if too_few or lines >= FEWEST_LINES:
        return too_few
    return f"{lines} {unit} (a verdict needs {FEWEST_LINES})"


def cross_validation_note(folds: int, examples: int, unit: str) -> str | None:
    """Return the sentence that ends the verdict of a cross-validation."""
    if not folds:
        return None
    return (
        f"The scores are from {folds}-fold cross-validation, and what ships was trained on all "
        f"{examples:,} {unit}."
    )


def verdict(
    scores: Mapping[str, float],
    comparisons: Sequence[Comparison],
    metric: Metric,
    lines: int,
    unit: str,
    seeds: bool = False,
    too_few: str | None = None,
) -> str:
    """Say which model is best on one test set. In each comparison, `a` scored better.

    With `seeds`, scores are means over several.
    """
    if not scores:
        return "No model finished, so there is nothing to compare."
    best = metric.scale.ranked(scores)[0]
    places = metric.decimals_for(scores[best])
    scored = metric.spelt(scores[best])
    scored += " as the mean of its seeds" * seeds
    noise = "the noise of seeds and test set" if seeds else "the test set's noise"
    rivals = [comparison for comparison in comparisons if comparison.a == best]
    if not rivals:
        return f"{best} scores {scored}. There is no other model to compare it with."
    if size := shortfall(lines, unit, too_few):
        return (
            f"{best} has the top score, {scored}, but a test set of {size} cannot tell "
            "models apart. Give more data, or a larger test set of your own."
        )
    beaten = [rival.b for rival in rivals if is_clear(rival)]
    if len(beaten) == len(rivals):
        second = min(rivals, key=lambda rival: abs(rival.difference))
        lead, p = abs(second.difference), spelt_p(second.p)
        return (
            f"{best} is best, with {scored}: {lead:.{decimals_where(bool, [lead], places)}f} ahead "
            f"of {second.b}, which is more than {noise} (p {p if p.startswith('<') else f'= {p}'})."
        )
    tied = [rival.b for rival in rivals if scores[rival.b] == scores[best]]
    unclear: dict[str, list[str]] = {}
    for rival in rivals:
        if not is_clear(rival) and rival.b not in tied:
            words = "cannot be tested" if rival.interval is None else "is within the noise"
            unclear.setdefault(words, []).append(rival.b)
    doubts = [f"its difference from {joined(names)} {words}" for words, names in unclear.items()]
    ahead = f" It is clearly ahead of {joined(beaten)}." if beaten else ""
    top = f"shares the top score with {joined(tied)}" if tied else "has the top score"
    but = f", but {', and '.join(doubts)}" if doubts else ""
    return f"{best} {top}, {scored}{but}.{ahead}"
