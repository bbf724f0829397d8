"""Metrics of sets of labels, as sums of per-example statistics."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy

from savedmodels.metrics.base import Share, Statistics
from savedmodels.metrics.labels import MacroF1
from savedmodels.tasks.multi_label.label_lists import all_labels, labels_of


class LabelSetMacroF1(MacroF1):
    """The mean F1 of the labels that are right or predicted anywhere. Any other has no F1."""

    def marks(self, answers: Sequence[str]) -> Statistics:
        places = [[self._column[label] for label in labels_of(line)] for line in answers]
        starts = np.cumsum([0, *map(len, places)])
        columns = np.array(list(itertools.chain(*places)), int)
        shape = len(answers), len(self._column)
        return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), shape)


class MicroF1(Share):
    """The F1 of all decisions together, so that common labels count most."""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        pairs = [
            (set(labels_of(said)), set(labels_of(right)))
            for said, right in zip(outputs, references, strict=True)
        ]
        return np.array(
            [(2 * len(said & right), len(said) + len(right)) for said, right in pairs], float
        )

    def signature(self) -> str:
        return "unit:label|average:micro"


def precision_and_recall(outputs: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
    """Return the figures of each label that is right or predicted, the commonest first.

    Precision is None for a label that is never predicted, and recall for one that is never right.
    """
    right, said = (collections.Counter(all_labels(lines)) for lines in (references, outputs))
    hits = collections.Counter(
        label
        for output, reference in zip(outputs, references, strict=True)
        for label in set(labels_of(output)).intersection(labels_of(reference))
    )
    labels = sorted(right | said, key=lambda label: (-right[label], label))

    def shares(counts: Mapping[str, int]) -> dict[str, float | None]:
        return {
            label: 100 * hits[label] / counts[label] if counts[label] else None for label in labels
        }

    return {
        "count": {label: right[label] for label in labels},
        "precision": shares(said),
        "recall": shares(right),
    }
