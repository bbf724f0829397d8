"""Saying in words what the scores allow one to say."""

from collections.abc import Mapping, Sequence

from savedmodels.metrics import LABELS, decimals, merit
from savedmodels.results import Comparison

FEWEST_LINES = 20  # A bootstrap of fewer lines understates the noise; of one line it finds none.


def is_clear(comparison: Comparison, lines: int) -> bool:
    """Whether the test and the interval agree that a difference is more than noise."""
    low, high = comparison.interval
    return lines >= FEWEST_LINES and comparison.p < 0.05 and not low <= 0 <= high


def verdict(
    scores: Mapping[str, float],
    comparisons: Sequence[Comparison],
    metric: str,
    lines: int,
    task: str = "translate",
) -> str:
    """For one test set. In each comparison, `a` is the model that scored better."""
    if not scores:
        return "No model finished, so there is nothing to compare."
    best = max(scores, key=lambda name: merit(metric, scores[name]))
    label = LABELS[task][metric]
    label = label if label.isupper() or metric == "frechet" else label[0].lower() + label[1:]
    form = f".{decimals(metric, scores[best])}f"
    sign = "%" if metric in ("exact_match", "accuracy") else ""
    scored = f"{scores[best]:{form}}{sign} {label}"
    rivals = [comparison for comparison in comparisons if comparison.a == best]
    if not rivals:
        return f"{best} scores {scored}. There is no other model to compare it with."
    if lines < FEWEST_LINES:
        size = f"under {FEWEST_LINES} passages" if task == "language-model" else lines
        return (
            f"{best} has the top score, {scored}, but a test set of {size} cannot tell models "
            "apart: every difference is within the noise."
        )
    tied = [rival.b for rival in rivals if not is_clear(rival, lines)]
    if not tied:
        second = min(rivals, key=lambda rival: abs(rival.difference))
        p = "p < 0.001" if second.p < 0.001 else f"p = {second.p:.3f}"
        return (
            f"{best} is best, with {scored}: {abs(second.difference):{form}} ahead of "
            f"{second.b}, which is more than the test set's noise ({p})."
        )
    beaten = [rival.b for rival in rivals if rival.b not in tied]
    ahead = f" It is clearly ahead of {_listed(beaten)}." if beaten else ""
    return (
        f"{best} has the top score, {scored}, but its difference from {_listed(tied)} is within "
        f"the noise.{ahead}"
    )


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
