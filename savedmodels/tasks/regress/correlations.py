"""Correlations of predicted and true values, as sums of per-example statistics."""

from collections.abc import Sequence

import numpy as np
import scipy

from savedmodels.metrics.base import Metric, Scale, Scorer, Statistics

SCALE = Scale(-100.0, 100.0, 1)
PEARSON = Metric("pearson", "Pearson correlation", SCALE, capitalised=True)
SPEARMAN = Metric("spearman", "Spearman correlation", SCALE, capitalised=True)
ROUNDING = 1e-12  # A variance below this share of the mean square is that of a constant.


class Pearson(Scorer):
    """100 × covariance / √(variance × variance). A constant, such as the mean, scores 0.

    Two models' values may be on different scales, so they are resampled and never swapped.
    """

    paired_test = "bootstrap"

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        # Centring keeps the sums of squares exact for large values that vary little.
        x, y = (values - np.median(values) for values in np.array([outputs, references], float))
        return _moments(x, y)

    def score(self, totals: np.ndarray) -> float:
        return _correlation(totals)

    def signature(self) -> str:
        return "constant:0"


class Spearman(Scorer):
    """Pearson's correlation of the ranks, in which equal values share their mean rank.

    A rank depends on all examples, so each resample must be ranked anew. An example's statistics
    therefore have three columns of their own: a 1, and the place of each of its two values among
    the different ones. Their sums say how often it was drawn, and where it stands.
    """

    paired_test = "bootstrap"

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> Statistics:
        places = (
            np.unique(np.array(side, float), return_inverse=True)[1]
            for side in (outputs, references)
        )
        diagonals = (np.ones(len(outputs)), *places)
        blocks = [scipy.sparse.diags_array(diagonal.astype(float)) for diagonal in diagonals]
        return scipy.sparse.hstack(blocks, format="csr")

    def score(self, totals: np.ndarray) -> float:
        by_example = totals.reshape(3, -1)
        times, *summed_places = by_example[:, by_example[0] > 0]
        x, y = (_mean_ranks(np.rint(summed / times).astype(int), times) for summed in summed_places)
        return _correlation(times @ _moments(x, y))

    def signature(self) -> str:
        return "ties:mean-rank|constant:0"


def _mean_ranks(places: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Rank examples that are each drawn `times` times, with the middle rank at zero."""
    counts = np.bincount(places, times)
    return (np.cumsum(counts) - counts / 2 - times.sum() / 2)[places]


def _moments(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y])


def _correlation(totals: np.ndarray) -> float:
    x, y, xx, yy, xy = totals[1:] / totals[0]
    variance_x, variance_y = xx - x * x, yy - y * y
    if variance_x <= ROUNDING * xx or variance_y <= ROUNDING * yy:
        return 0.0
    return float(100 * np.clip((xy - x * y) / np.sqrt(variance_x * variance_y), -1, 1))
