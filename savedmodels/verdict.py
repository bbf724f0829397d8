"""Saying in words what the scores allow one to say."""

from collections.abc import Mapping, Sequence

from savedmodels.metrics import LABELS, UNITS, decimals, merit
from savedmodels.results import Comparison
from savedmodels.systems import Output

ALIKE = 1.1  # Speeds or sizes within this factor are no reason to choose.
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
    seeds: bool = False,
    too_few: str | None = None,
) -> str:
    """For one test set. In each comparison, `a` is the model that scored better.

    With `seeds`, scores are means over several.
    """
    if not scores:
        return "No model finished, so there is nothing to compare."
    best = max(scores, key=lambda name: merit(metric, scores[name]))
    label = LABELS[task][metric]
    label = label if label.isupper() or metric == "frechet" else label[0].lower() + label[1:]
    form = f".{decimals(metric, scores[best])}f"
    sign = "%" if metric in ("exact_match", "accuracy") else ""
    scored = f"{scores[best]:{form}}{sign} {label}{' as the mean of its seeds' * seeds}"
    noise = "the noise of seeds and test set" if seeds else "the test set's noise"
    rivals = [comparison for comparison in comparisons if comparison.a == best]
    if not rivals:
        return f"{best} scores {scored}. There is no other model to compare it with."
    if lines < FEWEST_LINES:
        size = f"{lines} {UNITS[task]} (it takes {FEWEST_LINES})"
        return (
            f"{best} has the top score, {scored}, but a test set of {too_few or size} cannot tell "
            "models apart. Give more data, or a larger `test` of your own."
        )
    tied = [rival.b for rival in rivals if not is_clear(rival, lines)]
    if not tied:
        second = min(rivals, key=lambda rival: abs(rival.difference))
        p = "p < 0.001" if second.p < 0.001 else f"p = {second.p:.3f}"
        return (
            f"{best} is best, with {scored}: {abs(second.difference):{form}} ahead of "
            f"{second.b}, which is more than {noise} ({p})."
        )
    beaten = [rival.b for rival in rivals if rival.b not in tied]
    ahead = f" It is clearly ahead of {joined(beaten)}." if beaten else ""
    return (
        f"{best} has the top score, {scored}, but its difference from {joined(tied)} is within "
        f"the noise.{ahead}"
    )


def advice(
    ranked: Sequence[str],
    comparisons: Sequence[Comparison],
    outputs: Mapping[str, Output],
    lines: int,
) -> str | None:
    """What to ship, of several models, the best first."""
    if len(ranked) < 2 or lines < FEWEST_LINES:
        return None
    best = ranked[0]
    level = [best, *(one.b for one in comparisons if one.a == best and not is_clear(one, lines))]
    if len(level) == 1:
        return f"Ship {best}."
    among = f"The test cannot tell {joined(level)} apart"
    timed = {name: outputs[name] for name in level if outputs[name].sentences_per_second}
    if len(timed) < 2:
        return f"{among}: ship any of them."
    speeds = {name: one.sentences_per_second or 0 for name, one in timed.items()}
    sizes = {name: one.megabytes or 0 for name, one in timed.items()}
    # Of those that are about as fast or as small, the one with the best score.
    fastest = next(name for name in timed if ALIKE * speeds[name] >= max(speeds.values()))
    smallest = next(name for name in timed if sizes[name] <= ALIKE * min(sizes.values()))
    speed = f"{speeds[fastest]:,.0f} a second"
    size = f"{sizes[smallest]:{'.2g' if sizes[smallest] < 10 else '.0f'}} MB"
    if fastest == smallest:
        return f"{among}: ship {fastest}, as none is much faster ({speed}) or smaller ({size})."
    return f"{among}: ship {fastest} for speed ({speed}), or {smallest} for size ({size})."


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
