"""Metrics of labels and tags, as sums of per-example statistics."""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy

from savedmodels.metrics.base import POINTS, Metric, Scorer, Share, Statistics

ACCURACY = Metric("accuracy", "Accuracy", POINTS, percent=True)
MACRO_F1 = Metric("f1", "Macro-F1", POINTS)


class Accuracy(Share):
    paired_test = "mcnemar"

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


class MacroF1(Scorer):
    """The mean F1 of the labels that are right or predicted anywhere, as scikit-learn has it."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._column = {label: number for number, label in enumerate(sorted(set(labels)))}

    def marks(self, answers: Sequence[str]) -> Statistics:
        """Return a sparse [example, label] array, with a 1 for each label that is given."""
        one_hot = scipy.sparse.eye_array(len(self._column), format="csr")
        return one_hot[[self._column[answer] for answer in answers]]

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> Statistics:
        """For each label whether it was hit, and then how often it was right or predicted."""
        predicted, right = self.marks(outputs), self.marks(references)
        return scipy.sparse.hstack([predicted * right, predicted + right], format="csr")

    def score(self, totals: np.ndarray) -> float:
        hits, both = totals.reshape(2, -1)
        return float(100 * np.mean(2 * hits[both > 0] / both[both > 0])) if both.any() else 0.0

    def signature(self) -> str:
        return "unit:example|average:macro"

    def example_weight(self, statistics: Statistics) -> float:
        """A rare label counts as much as a common one, so each of its examples weighs more."""
        weight = super().example_weight(statistics)
        hits, right_or_predicted = statistics.sum(axis=0).reshape(2, -1)
        if not hits.any():
            return weight
        # One miss costs a label about 1 / right_or_predicted of its F1. The 4 is Agresti and
        # Coull's, and keeps a label with one example from counting for more than it can lose.
        rarest = right_or_predicted[hits > 0].min() + 4
        return max(weight, float(1 / (np.count_nonzero(right_or_predicted) * rarest)))


def entities(tags: str) -> set[tuple[str, int, int]]:
    """Return the type, the first word and the last word of each entity."""
    from seqeval.metrics.sequence_labeling import get_entities  # It takes a second to import.

    return set(get_entities(tags.split()))
