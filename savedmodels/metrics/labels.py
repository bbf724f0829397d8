"""Metrics of labels and tags, as sums of per-example statistics."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy.sparse
from seqeval.metrics.sequence_labeling import get_entities


class Share:
    """100 x the sum of one column over the sum of the next."""

    test = "randomization"

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals[0] / totals[1]) if totals[1] else 0.0


class Accuracy(Share):
    test = "mcnemar"

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.array([(a == b, 1) for a, b in zip(outputs, references, strict=True)], float)

    def signature(self) -> str:
        return "unit:example"


class TagAccuracy(Share):
    """Over words. A sentence's words are not independent, so sentences are what is resampled."""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        pairs = [(a.split(), b.split()) for a, b in zip(outputs, references, strict=True)]
        return np.array([(sum(map(str.__eq__, a, b)), len(b)) for a, b in pairs], float)

    def signature(self) -> str:
        return "unit:word"


class EntityF1(Share):
    """Micro-averaged over whole entities, as CoNLL's scorer and seqeval's default mode have it."""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        pairs = [(entities(a), entities(b)) for a, b in zip(outputs, references, strict=True)]
        return np.array([(2 * len(a & b), len(a) + len(b)) for a, b in pairs], float)

    def signature(self) -> str:
        return "unit:entity|average:micro|seqeval:default"


class Counted(Share):
    """Two of the counts that each output line holds, from column `first` on."""

    def __init__(self, first: int, signature: str) -> None:
        self._first, self._signature = first, signature

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.array([line.split()[self._first :][:2] for line in outputs], float)

    def signature(self) -> str:
        return self._signature


class MacroF1:
    """The mean F1 of the labels that are right or predicted anywhere, as scikit-learn has it."""

    test = "randomization"

    def __init__(self, labels: Iterable[str]) -> None:
        self._column = {label: number for number, label in enumerate(sorted(set(labels)))}

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """For each label whether it was hit, and then how often it was right or predicted."""
        one_hot = scipy.sparse.eye_array(len(self._column), format="csr")
        a, b = (one_hot[[self._column[one] for one in side]] for side in (outputs, references))
        return scipy.sparse.hstack([a * b, a + b], format="csr")

    def score(self, totals: np.ndarray) -> float:
        hits, both = totals.reshape(2, -1)
        return float(100 * np.mean(2 * hits[both > 0] / both[both > 0]))

    def signature(self) -> str:
        return "unit:example|average:macro"


def entities(tags: str) -> set[tuple[str, int, int]]:
    """(type, first word, last word) of each."""
    return set(get_entities(tags.split()))
