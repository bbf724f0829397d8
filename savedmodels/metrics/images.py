"""Metrics of generated images, from the lines of a `Judge`."""

from collections.abc import Sequence

import numpy as np

from savedmodels.metrics.base import Scorer, Share

SURE = 0.9
JUDGE_FEATURES = 32


def features_of(lines: Sequence[str]) -> np.ndarray:
    return np.array([line.partition("\t")[0].split() for line in lines], float)


def probabilities_of(lines: Sequence[str]) -> np.ndarray:
    return np.array([line.partition("\t")[2].split() for line in lines], float)


class Frechet(Scorer):
    """|μ₁ - μ₂|² + tr(Σ₁ + Σ₂ - 2 (Σ₁ Σ₂)^½) (Dowson and Landau 1982), to fixed references."""

    inflated = True

    def __init__(self, references: Sequence[str]) -> None:
        self.mean, self.covariance = self._moments(self.statistics(references, ()).sum(0))
        values, vectors = np.linalg.eigh(self.covariance)
        self.root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """The outer product of (1, features) with itself: sums of it give both moments."""
        x = np.pad(features_of(outputs), [[0, 0], [1, 0]], constant_values=1)
        return (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)

    def _moments(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = totals.reshape(round(len(totals) ** 0.5), -1)
        count, mean = sums[0, 0], sums[0, 1:] / sums[0, 0]
        return mean, (sums[1:, 1:] - count * np.outer(mean, mean)) / max(count - 1, 1)

    def score(self, totals: np.ndarray) -> float:
        mean, covariance = self._moments(totals)
        shared = np.sqrt(np.maximum(np.linalg.eigvalsh(self.root @ covariance @ self.root), 0))
        spread = np.trace(covariance + self.covariance) - 2 * shared.sum()
        return max(float(np.square(mean - self.mean).sum() + spread), 0.0)

    def signature(self) -> str:
        return f"features:own-classifier|width:{len(self.mean)}|references:fixed"


class Sure(Share):
    """The share of images to which the judge gives some label with over 90%."""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.array([(one.max() > SURE, 1) for one in probabilities_of(outputs)], float)

    def signature(self) -> str:
        return f"above:{SURE}"


class Rarest(Scorer):
    """The share of the label that the judge gives least often."""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        found = probabilities_of(outputs)
        return np.eye(found.shape[1])[found.argmax(1)]

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals.min() / totals.sum())

    def signature(self) -> str:
        return "label:likeliest"
