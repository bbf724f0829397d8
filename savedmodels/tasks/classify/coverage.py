"""Accuracy against coverage, for a classifier that answers only when it is sure enough."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# For each target accuracy in percent, the fewest answers that its threshold may rest on.
FEWEST_ANSWERS = {95: 50, 99: 100}
FEWEST_ON_CURVE = 20  # answers
CURVE_POINTS = 50
# A threshold keeps this far from every probability. Those vary in float32's last digits with the
# batch, and `zoo predict` rounds them to six decimals.
CLEARANCE = 1e-6
DECIMALS = 6

Point = dict[str, Any]  # `threshold`, `answered`, and in percent `coverage` and `accuracy`


def coverage(confidence: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    """Return the curve, and for each target accuracy the lowest threshold that reaches it."""
    order = np.argsort(-confidence)
    ranked, hits = confidence[order].astype(float), np.cumsum(right[order])
    # A threshold cannot part equal probabilities, so only these numbers of answers are possible.
    counts = np.append(np.flatnonzero(-np.diff(ranked) > 4 * CLEARANCE) + 1, len(ranked))

    def point(answered: int) -> Point:
        is_all = answered == len(ranked)
        return {
            "threshold": 0.0 if is_all else _between(ranked[answered], ranked[answered - 1]),
            "answered": int(answered),
            "coverage": float(100 * answered / len(ranked)),
            "accuracy": float(100 * hits[answered - 1] / answered),
        }

    thresholds = {}
    for target, fewest in FEWEST_ANSWERS.items():
        reaching = counts[(counts >= fewest) & (100 * hits[counts - 1] >= target * counts)]
        thresholds[str(target)] = point(reaching[-1]) if len(reaching) else None
    steps = np.linspace(min(FEWEST_ON_CURVE, len(ranked)), len(ranked), CURVE_POINTS)
    drawn = np.unique(counts[np.searchsorted(counts, steps)])
    return {"coverage": [point(answered) for answered in drawn], "thresholds": thresholds}


def _between(refused: float, answered: float) -> float:
    """Return the shortest decimal number that lies clearly between two probabilities."""
    for decimals in range(1, DECIMALS + 1):
        threshold = math.ceil((refused + CLEARANCE) * 10**decimals) / 10**decimals
        if threshold <= answered - CLEARANCE:
            break
    return float(threshold)


def spelt_threshold(point: Point) -> str:
    """Write a threshold with all its decimals, as it is to be typed."""
    return np.format_float_positional(point["threshold"], trim="-")


def threshold_table(
    details: Mapping[str, Mapping[str, Any]],
) -> tuple[list[str], Sequence[Sequence[str]]]:
    """Return the headings, and for each model the threshold and coverage of each target."""
    headings, lines = ["Model"], [[name] for name in details]
    for target in FEWEST_ANSWERS:
        headings += [f"Threshold for {target}%", "Coverage"]
        for line, found in zip(lines, details.values(), strict=True):
            point = found["thresholds"][str(target)]
            line += [spelt_threshold(point), f"{point['coverage']:.1f}%"] if point else ["none", ""]
    return headings, lines


def threshold_sentences(thresholds: Mapping[str, Point | None]) -> list[str]:
    """Say for each target how it is reached, as a model card does."""
    return [
        f"With `--threshold {spelt_threshold(point)}` it answers {point['coverage']:.1f}% of these "
        f"examples, with at least {target}% accuracy. That was read off this test set, so new data "
        "may fall short of it."
        if point
        else f"No threshold reaches {target}% accuracy on {FEWEST_ANSWERS[int(target)]} or more of "
        "these examples."
        for target, point in thresholds.items()
    ]
