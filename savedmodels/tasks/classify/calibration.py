"""Whether a classifier is right as often as it says."""

from typing import Any

import numpy as np

CALIBRATION_BINS = 10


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
