"""The named labels of a task's outputs."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from zoo.architectures import Encoder
from zoo.pretrained.brought import SEQUENCE_HEADS
from zoo_io.errors import InputError


def labels_for(encoder: Encoder, head: str, given: Iterable[Any] | None) -> tuple[str, ...]:
    """Return the distinct labels that are given, or else those of the encoder's own `head`.

    They keep their order. A column of whole numbers is sorted, so that output k stands for k.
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
        given = brought.labels
    is_table = isinstance(given, pd.DataFrame | np.ndarray)
    cells = np.asarray(given).ravel().tolist() if is_table else list(given)
    if any(pd.isna(cell) is True for cell in cells):
        raise InputError("a label is missing. Leave out the rows without one, as by dropna().")
    if len(set(map(str, cells))) < len(cells) and all(
        isinstance(n, numbers.Integral) for n in cells
    ):
        cells.sort()
    return tuple(dict.fromkeys(map(str, cells)))
