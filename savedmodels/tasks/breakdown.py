"""Where a model goes wrong: the `details` of a row of results."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from savedmodels.metrics.labels import entities
from savedmodels.metrics.text import perplexity_unit
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.forecast import windows as forecasts
from savedmodels.tasks.generate_images.references import References
from savedmodels.tasks.translate.faults import translation_faults
from zoo_io.annotations.tagged import are_entities

CALIBRATION_BINS = 10


def details(task: str, test: TestSet, output: Output) -> dict[str, Any] | None:
    if isinstance(test, forecasts.Windows):
        return forecasts.breakdown(test, output.lines)
    if isinstance(test, References):
        return {"shares": test.shares(output.lines)}
    if task == "translate":
        return translation_faults(test, output.lines)
    if task == "language-model":
        return {"perplexity_unit": perplexity_unit(test.references)}
    if task == "classify":
        found = _by_label(output.lines, test.references)
        if output.confidence is not None:
            right = np.array(output.lines) == np.array(test.references)
            found |= calibration(output.confidence, right)
        return found
    if task == "tag":
        given, right_tags = (" ".join(side).split() for side in (output.lines, test.references))
        by_type = _entity_f1(output.lines, test.references) if are_entities(right_tags) else {}
        return _by_label(given, right_tags) | by_type
    return None


def _by_label(outputs: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
    """`confusion` maps each right label, commonest first, to the counts of what was said."""
    counts = collections.Counter(references)
    confusion = {label: collections.Counter[str]() for label, _ in counts.most_common()}
    for said, right in zip(outputs, references, strict=True):
        confusion[right][said] += 1
    return {
        "recall": {label: 100 * row[label] / counts[label] for label, row in confusion.items()},
        "confusion": {label: dict(row) for label, row in confusion.items()},
    }


def _entity_f1(outputs: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
    said, right = (entities(" O ".join(side)) for side in (outputs, references))
    hits = collections.Counter(kind for kind, _, _ in said & right)
    both = collections.Counter(kind for kind, _, _ in [*said, *right])
    return {"entity_f1": {kind: 200 * hits[kind] / both[kind] for kind in sorted(both)}}


def calibration(confidence: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    """The expected calibration error in points (Guo et al. 2017), and the bins behind it."""
    bin_of = np.ceil(confidence * CALIBRATION_BINS)
    bins = [
        {
            "confidence": float(100 * confidence[bin_of == one].mean()),
            "accuracy": float(100 * right[bin_of == one].mean()),
            "count": int((bin_of == one).sum()),
        }
        for one in np.unique(bin_of)
    ]
    gaps = sum(one["count"] * abs(one["confidence"] - one["accuracy"]) for one in bins)
    return {"calibration_error": gaps / len(right), "calibration": bins}
