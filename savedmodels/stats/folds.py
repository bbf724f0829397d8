"""What a cross-validation adds to a score's noise.

Out-of-fold answers are not independent: the fold models share most of their training examples, and
all the answers in one fold share the luck of one training.
"""

from collections.abc import Sequence

import numpy as np

from savedmodels.metrics.base import Scorer
from savedmodels.stats.significance import ResampledScore


def overlap_factor(folds: int) -> float:
    """Return how many times as large the variance is as that of independent examples.

    Nadeau and Bengio (2003) replace 1 / k by 1 / k + (test size) / (training size).
    """
    return 1 + folds / (folds - 1)


def cross_validated(
    run: ResampledScore, scorer: Scorer, folds: int, fold_numbers: Sequence[int] = ()
) -> ResampledScore:
    """Return the score of out-of-fold answers, whose examples count for less than their number.

    `fold_numbers` has each example's fold. Without it, the fold models' luck cannot be measured.
    """
    factor = overlap_factor(folds)
    return run._replace(
        units=run.units / factor,
        weight=run.weight * factor,
        overlap=factor,
        by_fold=_scores_by_fold(run, scorer, np.array(fold_numbers)),
    )


def _scores_by_fold(run: ResampledScore, scorer: Scorer, fold_numbers: np.ndarray) -> np.ndarray:
    """Return the jackknife's pseudo-values, since one fold alone may lack most of the labels."""
    folds = np.unique(fold_numbers)
    without = [scorer.score((fold_numbers != fold).astype(int) @ run.statistics) for fold in folds]
    return len(folds) * run.score - (len(folds) - 1) * np.array(without)
