"""What a metric is, and how it is computed from sums of per-example statistics."""

import abc
import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

DEFAULT_POINTS = 1.0  # the default margin of a score that runs to 100
DEFAULT_SHARE = 0.02  # the default margin of any other score, as a share of the best one
SIGNIFICANT_DIGITS = 4  # of a score in the data's units

Statistics = Any  # [example, statistic], as a NumPy array or a sparse one of SciPy


class Scale(NamedTuple):
    """The range of a metric's scores, and which end of it is the good one."""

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
ERRORS = Scale(0.0, math.inf, -1)


@dataclasses.dataclass(frozen=True)
class Metric:
    """A metric as recipes and reports know it. A `Scorer` computes it on one test set."""

    name: str
    label: str  # in a heading
    scale: Scale
    decimals: int | None = 1  # None for a score in the data's units, which may be of any size
    percent: bool = False  # whether a sentence writes % after the score
    capitalised: bool = False  # whether the label keeps its capital within a sentence
    decides: bool = True  # whether a verdict can go by it

    @property
    def in_words(self) -> str:
        """The label as it is written within a sentence."""
        keeps_capital = self.capitalised or self.label.isupper()
        return self.label if keeps_capital else self.label[0].lower() + self.label[1:]

    def merit(self, score: float) -> float:
        """Return the score, negated if lower is better."""
        return self.scale.direction * score

    def spelt(self, score: float) -> str:
        """Write a score within a sentence, as in `93.1% accuracy`."""
        return f"{score:.{self.decimals_for(score)}f}{'%' * self.percent} {self.in_words}"

    def decimals_for(self, score: float) -> int:
        if self.decimals is not None:
            return self.decimals
        if not 0 < score < math.inf:
            return 1
        return max(SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(score)), 0)


class Scorer(abc.ABC):
    """Computes a metric from a row of statistics for each example. Rows can be resampled."""

    paired_test: Literal["randomization", "bootstrap", "mcnemar"] = "randomization"
    inflated = False  # whether the repeats in a resample bias its score

    @abc.abstractmethod
    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> Statistics:
        """Return one row for each example."""

    @abc.abstractmethod
    def score(self, totals: np.ndarray) -> float:
        """Return the score of the examples whose rows were summed to `totals`."""

    @abc.abstractmethod
    def signature(self) -> str:
        """Return the settings that are needed to get the same score again."""

    def example_weight(self, statistics: Statistics) -> float:
        """Return the share of the score that rests on one example: 1 / their number, or more."""
        return 1 / int(statistics.shape[0])

    def corpus_score(self, outputs: Sequence[str], references: Sequence[str]) -> float:
        return self.score(self.statistics(outputs, references).sum(axis=0))


class Share(Scorer):
    """100 × the sum of the first statistic over the sum of the second."""

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals[0] / totals[1]) if totals[1] else 0.0

    def example_weight(self, statistics: Statistics) -> float:
        """Use Kish's effective sample size, since a few sentences may hold all the entities."""
        sizes = statistics[:, 1]
        return float(np.square(sizes / sizes.sum()).sum()) if sizes.any() else 1 / len(sizes)
