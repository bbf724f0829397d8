"""Metrics of numbers, in the data's own units."""

from collections.abc import Sequence

import numpy as np

from savedmodels.metrics.base import ERRORS, Metric, Scorer

MAE = Metric("mae", "MAE", ERRORS, decimals=None)
RMSE = Metric("rmse", "RMSE", ERRORS, decimals=None)


class MeanError(Scorer):
    """(mean |error|ᵖ)^(1/p), which is MAE for a `power` of 1 and RMSE for a `power` of 2."""

    def __init__(self, power: int) -> None:
        self.power = power

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        errors = np.abs(np.array(outputs, float) - np.array(references, float))
        return np.column_stack([errors**self.power, np.ones(len(errors))])

    def score(self, totals: np.ndarray) -> float:
        return float((max(totals[0], 0) / totals[1]) ** (1 / self.power))

    def signature(self) -> str:
        return "unit:data"
