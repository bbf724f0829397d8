"""Finding a label among a model's."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo_io.errors import InputError
from zoo_io.options import unknown


def label_id(labels: Sequence[str], label: Any) -> int:
    """Return the label's place among a model's `labels`.

    A whole number is taken for that place, as in Keras, unless some label is a number itself.
    """
    if str(label) in labels:
        return labels.index(str(label))
    if isinstance(label, np.ndarray | list | tuple):
        raise InputError(f"{label} is not one label. For one-hot labels, give y.argmax(axis=1).")
    if isinstance(label, numbers.Real | np.bool_) and float(label).is_integer():
        whole = int(float(label))  # pandas turns a column with a gap into floats.
        for spelling in (str(whole), str(float(whole))):
            if spelling in labels:
                return labels.index(spelling)
        is_truth_value = isinstance(label, bool | np.bool_)
        if 0 <= whole < len(labels) and not are_numbers(labels) and not is_truth_value:
            return whole
        raise InputError(f"unknown label '{label}'. Choose from: {', '.join(labels)}.")
    raise unknown("label", label, labels)


def are_numbers(labels: Sequence[str]) -> bool:
    """Return whether any of these names is a whole number."""
    return any(label.lstrip("-").removesuffix(".0").isdecimal() for label in labels)
