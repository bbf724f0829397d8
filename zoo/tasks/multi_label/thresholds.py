"""Choosing, on validation data, the probability from which each label is given."""

from typing import Literal, get_args

import numpy as np
import numpy.typing as npt

from zoo_io.errors import InputError
from zoo_io.options import unknown

ThresholdMetric = Literal["f1", "micro_f1", "exact_match"]

DEFAULT_THRESHOLD = 0.5
CANDIDATES = 400  # thresholds, evenly spaced over the range of the logits
SMOOTHING = 3  # the deviation, in candidates, of the Gaussian that smooths a curve of scores
HALF_TRUST = 10  # the positive examples at which a label's own curve counts as much as the shared
MOST_CERTAIN = 1e-6  # Probabilities are taken to be no closer to 0 or 1.


def choose_thresholds(
    probabilities: npt.ArrayLike, truth: npt.ArrayLike, metric: ThresholdMetric = "f1"
) -> np.ndarray:
    """Return a threshold for each label, from probabilities and booleans [example, label].

    A label is given if its probability is at least its threshold. For `micro_f1` and `exact_match`
    all labels share one, as is best for calibrated probabilities (Lipton et al. 2014).

    For macro `f1`, a label with n positive examples maximises w F1(own) + (1 - w) F1(all labels),
    with w = n / (n + 10). A few examples then move its threshold little, and a label with none
    gets the one that is best for all.
    """
    if metric not in get_args(ThresholdMetric):
        raise unknown("metric", metric, get_args(ThresholdMetric))
    clipped = np.clip(np.asarray(probabilities, float), MOST_CERTAIN, 1 - MOST_CERTAIN)
    logits, is_true = np.log(clipped / (1 - clipped)), np.asarray(truth, bool)
    if logits.ndim != 2 or logits.shape != is_true.shape:
        raise InputError(
            f"probabilities {logits.shape} and truth {is_true.shape} must have the same two sizes: "
            "a row for each example, and a column for each label."
        )
    if not is_true.any() or np.isnan(logits).any():
        return np.full(logits.shape[1], DEFAULT_THRESHOLD, np.float32)

    margin = 0.1 * np.ptp(logits) or 1.0
    candidates = np.linspace(logits.min() - margin, logits.max() + margin, CANDIDATES)
    if metric == "exact_match":
        curves = _exact_matches(logits, is_true, candidates)[None]
    elif metric == "micro_f1":
        curves = _f1(logits.ravel(), is_true.ravel(), candidates)[None]
    else:
        own = np.array([_f1(*label, candidates) for label in zip(logits.T, is_true.T, strict=True)])
        trust = is_true.sum(0) / (is_true.sum(0) + HALF_TRUST)
        curves = trust[:, None] * own + (1 - trust[:, None]) * np.average(own, 0, trust)
    best = np.broadcast_to(candidates[[_peak(curve) for curve in curves]], logits.shape[1])
    return (1 / (1 + np.exp(-best))).astype(np.float32)


def _count_at_least(values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    return len(values) - np.searchsorted(np.sort(values), candidates)


def _f1(logits: np.ndarray, is_true: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the F1 at each candidate threshold. It is 0 without a positive example."""
    hits, given = (_count_at_least(values, candidates) for values in (logits[is_true], logits))
    return 2 * hits / np.maximum(given + is_true.sum(), 1)


def _exact_matches(logits: np.ndarray, is_true: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Return the share of examples whose true and false labels each candidate separates."""
    lowest_true = np.where(is_true, logits, np.inf).min(1)
    highest_false = np.where(is_true, -np.inf, logits).max(1)
    separable = highest_false < lowest_true
    complete = _count_at_least(lowest_true[separable], candidates)
    return (complete - _count_at_least(highest_false[separable], candidates)) / len(logits)


def _peak(curve: np.ndarray) -> int:
    """Return the middle one of the places where the smoothed curve is highest."""
    reach = 4 * SMOOTHING
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / SMOOTHING) ** 2)
    smoothed = np.convolve(np.pad(curve, reach, "edge"), bell / bell.sum(), "valid")
    highest = np.flatnonzero(smoothed >= smoothed.max() - 1e-9)
    return int(highest[len(highest) // 2])
