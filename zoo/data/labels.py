"""Finding a label among a model's."""

import numbers
from collections.abc import Sequence
from typing import Any

from zoo_io.options import unknown


def label_id(labels: Sequence[str], label: Any) -> int:
    """Return the label's place among a model's `labels`.

    A whole number is taken for that place, as in Keras, unless some label is a number itself.
    """
    if str(label) in labels:
        return labels.index(str(label))
    is_place = isinstance(label, numbers.Integral) and 0 <= int(label) < len(labels)
    if is_place and not are_numbers(labels):
        return int(label)
    raise unknown("label", label, labels)


def are_numbers(labels: Sequence[str]) -> bool:
    """Return whether any of these names is a whole number."""
    return any(label.lstrip("-").isdecimal() for label in labels)
