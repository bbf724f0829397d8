"""The labels and probabilities of a classifier that the zoo did not export."""

from collections.abc import Sequence

import numpy as np
import scipy

from savedmodels.runtime.foreign import (
    Outputs,
    as_probabilities,
    check_width,
    find_output,
    missing_output,
)


def adapt(outputs: Outputs, labels: Sequence[str], references: Sequence[str]) -> Outputs:
    """Take a `label`, or scores in the order of `labels`, or both.

    As in Keras, a single score is that of the second label, and without names output k is k.
    """
    named = find_output(outputs, "label", is_text=True)
    scores = find_output(outputs, "probabilities", is_text=False)
    if named is not None and named.shape[1] == 1:
        if scores is None or scores.shape[1] == 1:
            return {"label": named[:, 0]}
        return {"label": named[:, 0], "probabilities": _normalized(scores)}
    if scores is None or scores.dtype.kind != "f":
        raise missing_output(outputs, "a string `label` or `probabilities`")
    if scores.shape[1] == 1:
        second = as_probabilities(scores)
        scores = np.hstack([1 - second, second])
    numbers = list(map(str, range(scores.shape[1])))
    labels = labels or (numbers if set(references) <= set(numbers) else [])
    check_width(scores, labels)
    names = np.array([label.encode() for label in labels], object)
    return {"label": names[scores.argmax(1)], "probabilities": _normalized(scores)}


def _normalized(scores: np.ndarray) -> np.ndarray:
    are_probabilities = scores.min() >= 0 and np.allclose(scores.sum(1), 1, atol=0.02)
    return scores if are_probabilities else scipy.special.softmax(scores, axis=1)
