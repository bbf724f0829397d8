"""Feature columns: numbers and categories that a model reads beside its text."""

import collections
import keyword
import math
import numbers
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from zoo_io.errors import InputError
from zoo_io.options import Options
from zoo_io.tables.cells import as_text, has_value

BINS = 8
OUTER_QUANTILE = 0.01  # The outermost edges are not the extremes, which one row could set.
EDGE_DIGITS = 3  # of the width of a bin
MOST_CATEGORIES = 200
FEWEST_OF_A_CATEGORY = 2  # An export holds categories as text, so none is a single row's.
LARGEST = 1e30  # A number must fit the float32 of a signature.
SMALLEST_DECIMAL = 30  # TensorFlow takes a much narrower bin's width for zero.
TEXT_INPUTS = ("text", "text_pair")


class FeatureColumn(Options):
    """One column, and what the training data has shown of it."""

    column: str  # its name in a table
    input: str  # its name in a signature
    categories: tuple[str, ...] | None = None  # None for a column of numbers
    edges: tuple[float, ...] = ()  # between the bins of a column of numbers
    decimal_mark: str | None = None  # of the training table, if that showed one

    @property
    def is_number(self) -> bool:
        return self.categories is None

    @property
    def graph_input(self) -> str:
        """Its name in an ONNX or LiteRT model, beside `ids` and `segments`."""
        return f"column_{self.input}"

    @property
    def width(self) -> int:
        """The length of its vector: an entry for each bin or category, and one for neither."""
        return max(len(self.edges), 1) if self.categories is None else len(self.categories) + 1


def learn_feature_columns(
    columns: Mapping[str, Iterable[Any]], decimal_marks: Mapping[str, str | None] | None = None
) -> tuple[FeatureColumn, ...]:
    """Learn each column's bins or categories from its training cells. A DataFrame will do.

    A column holds numbers if all its cells are Python or NumPy numbers, or missing. If
    `decimal_marks` is given, the columns of numbers are those that it names.
    """
    learnt = []
    for column, name in _input_names(list(columns)).items():
        cells = list(columns[column])
        if decimal_marks is None:
            is_number = all(map(_is_number, filter(has_value, cells)))
        else:
            is_number = column in decimal_marks
        found: dict[str, Any] = (
            {"edges": _edges(as_numbers(cells, column))}
            if is_number
            else {"categories": _common_categories(cells)}
        )
        mark = (decimal_marks or {}).get(column)
        learnt.append(FeatureColumn(column=str(column), input=name, decimal_mark=mark, **found))
    return tuple(learnt)


def feature_inputs(
    features: Sequence[FeatureColumn], columns: Sequence[Sequence[Any]]
) -> dict[str, np.ndarray]:
    """Return a signature's inputs: float32 with NaN for a missing number, and text for the rest."""
    return {
        feature.input: as_numbers(cells, feature.column).astype(np.float32)
        if feature.is_number
        else np.array([as_text(cell) for cell in cells], object)
        for feature, cells in zip(features, columns, strict=True)
    }


def as_numbers(cells: Iterable[Any], column: str) -> np.ndarray:
    """Return numbers, or text that spells them as Python does, with NaN for a missing one."""

    def number(cell: Any) -> float:
        try:
            value = float(cell) if has_value(cell) else math.nan
        except (TypeError, ValueError):
            value = math.inf
        if abs(value) > LARGEST:
            raise InputError(f"'{column}' takes numbers up to {LARGEST:g}, and not {cell!r}.")
        return value

    return np.array([number(cell) for cell in cells], float)


def category_key(cell: Any) -> str:
    """Return a key that is equal for categories that differ only in letter case or spaces."""
    return " ".join(unicodedata.normalize("NFKC", as_text(cell)).casefold().split())


def _is_number(cell: Any) -> bool:
    return isinstance(cell, numbers.Real) and not isinstance(cell, bool)


def _input_names(columns: Sequence[str]) -> dict[str, str]:
    """Name each column's input: `Price (€)` is `price`, and `価格` is `feature_1`."""
    names: dict[str, str] = {}
    for number, column in enumerate(columns, 1):
        letters = unicodedata.normalize("NFKD", str(column).lower()).encode("ascii", "ignore")
        name = "_".join(re.findall(r"[a-z0-9]+", letters.decode()))
        name += "_" * (keyword.iskeyword(name) or name == "self")  # An input is an argument.
        while not name[:1].isalpha() or name in (*TEXT_INPUTS, *names.values()):
            name, number = f"feature_{number}", number + 1
        names[column] = name
    return names


def _edges(values: np.ndarray) -> tuple[float, ...]:
    """Return quantiles, so that each bin holds about equally many training rows."""
    known = values[~np.isnan(values)].round(SMALLEST_DECIMAL)
    if len(np.unique(known)) < 2:
        return ()
    edges = np.quantile(known, np.linspace(OUTER_QUANTILE, 1 - OUTER_QUANTILE, BINS + 1))
    if edges[0] == edges[-1]:  # Nearly all rows have one value, as in a rare flag.
        edges = np.array([known.min(), edges[0], known.max()])
    # Each edge is rounded by the width of the bins beside it, since skewed bins differ widely.
    edges = np.unique(edges)
    gaps = np.minimum(np.diff(edges, prepend=-math.inf), np.diff(edges, append=math.inf))
    rounded = [
        round(float(edge), EDGE_DIGITS - 1 - math.floor(math.log10(gap)))
        for edge, gap in zip(edges, gaps, strict=True)
    ]
    _, distinct = np.unique(np.array(rounded, np.float32), return_index=True)
    return tuple(rounded[index] for index in distinct) if len(distinct) > 1 else ()


def _common_categories(cells: Sequence[Any]) -> tuple[str, ...]:
    counts = collections.Counter(filter(None, map(category_key, cells)))
    common = counts.most_common(MOST_CATEGORIES)
    return tuple(sorted(key for key, count in common if count >= FEWEST_OF_A_CATEGORY))
