"""The named labels of a task's outputs."""

import numbers
from collections.abc import Iterable, Set
from typing import Any

import numpy as np
import pandas as pd

from zoo.architectures import Encoder
from zoo.data.examples import ARRAYS
from zoo.pretrained.brought import SEQUENCE_HEADS
from zoo_io.errors import InputError


def labels_for(encoder: Encoder, head: str, given: Iterable[Any] | None) -> tuple[str, ...]:
    """Return the distinct labels that are given, or else those of the encoder's own `head`.

    A list of distinct labels keeps its order. Labels that come from data are sorted, as in
    scikit-learn, so that the outputs do not depend on the order of its rows.
    """
    if given is None:
        brought = encoder.brought
        if brought is not None:
            brought.check_head(head)
        if brought is None or head not in brought.heads:
            others = [
                SEQUENCE_HEADS[kind] for kind in SEQUENCE_HEADS if brought and kind in brought.heads
            ]
            instead = f" It brings {others[0]}." if others else ""
            raise InputError(f"this encoder brings no {head} head, so give `labels`.{instead}")
        return tuple(dict.fromkeys(brought.labels))
    if isinstance(given, numbers.Number):
        raise InputError(f"`labels` names the labels. For {given} of them, give range({given}).")
    is_table = isinstance(given, pd.DataFrame | np.ndarray)
    cells = np.asarray(given).ravel().tolist() if is_table else list(given)
    if any(pd.isna(cell) is True for cell in cells):
        raise InputError("a label is missing. Leave out the rows without one, as by dropna().")
    are_numbers = all(isinstance(cell, numbers.Real) for cell in cells)
    is_column = isinstance(given, pd.Series | pd.DataFrame | Set)
    has_repeats = len(set(map(str, cells))) < len(cells)
    if is_column or has_repeats or (are_numbers and isinstance(given, ARRAYS)):
        cells.sort(key=float if are_numbers else str)
    return tuple(dict.fromkeys(map(str, cells)))
