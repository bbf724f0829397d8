"""The range and the direction of each metric's scores."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from savedmodels.metrics.base import LOWER_IS_BETTER

DEFAULT_POINTS = 1.0  # the default margin of a score that runs to 100
DEFAULT_SHARE = 0.02  # the default margin of any other score, as a share of the best one


class Scale(NamedTuple):
    lowest: float
    highest: float
    direction: int  # 1 if a higher score is better, and -1 if a lower one is

    @property
    def bounded(self) -> bool:
        return self.highest < math.inf

    def default_margin(self, best_score: float) -> float:
        """Return the most that a cheaper model may lose, unless the user says otherwise."""
        return DEFAULT_POINTS if self.bounded else float(f"{DEFAULT_SHARE * best_score:.3g}")

    def ranked(self, scores: Mapping[str, float]) -> list[str]:
        """Return the names, the best score first. A diverged model's NaN comes last."""
        return sorted(
            scores, key=lambda name: (math.isnan(scores[name]), -self.direction * scores[name])
        )


POINTS = Scale(0.0, 100.0, 1)


def scale_of(metric: str) -> Scale:
    """Errors, distances and perplexities have no upper limit. All other scores run to 100."""
    if metric not in LOWER_IS_BETTER:
        return POINTS
    if metric == "aer":
        return POINTS._replace(direction=-1)
    return Scale(1.0 if metric.startswith("perplexity") else 0.0, math.inf, -1)
