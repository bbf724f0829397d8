"""Examples whose answer is a number, from a table."""

import logging
import math
from collections.abc import Sequence
from typing import Literal

import pydantic

from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.features import LARGEST
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import read_answered
from zoo_io.tables.numbers import read_numbers
from zoo_io.tables.table import FileSettings, Table
from zoo_io.text.lines import PathLike
from zoo_io.text.numbers import read_number, shown_marks
from zoo_io.wording import listed

FEWEST_SUMMED = 5  # With fewer values, the last may be their sum by chance.

log = logging.getLogger(__name__)


class RegressColumns(Columns):
    # What `1,200` and `1.200` mean in a table that does not show it. Training learns it.
    decimal_mark: Literal[".", ","] | None = None

    @pydantic.field_validator("value")
    @classmethod
    def _one_value(cls, names: list[str]) -> list[str]:
        if len(names) > 1:
            raise ValueError("a model predicts one number. Name one column.")
        return names


def value_column(columns: Columns) -> str:
    return (columns.value or ["value"])[0]


def read_values(path: PathLike, columns: Columns, settings: FileSettings) -> list[Example]:
    """Return the rows with their values spelt as Python does. A row without one is left out."""
    name = value_column(columns)
    mark = columns.decimal_mark if isinstance(columns, RegressColumns) else None

    def values(table: Table) -> list[str]:
        numbers = read_numbers(table, {name: mark})[name]
        cells = zip(table.rows, table.column(name), numbers, strict=True)
        faults = {row: cell for (row, _), cell, number in cells if cell and not _is_usable(number)}
        if faults:
            raise InputError(
                f"{path}, {listed('row', list(faults))}: '{name}' holds "
                f"{next(iter(faults.values()))[:40]!r}, which is not a number up to {LARGEST:g} in "
                "the unit of the other rows. Correct it, or empty the cell to leave the row out."
            )
        if _ends_in_a_total(numbers):
            log.warning(
                f"{path}, row {table.rows[-1][0]}: '{name}' is the sum of all rows above it."
            )
            numbers[-1] = None
        return ["" if number is None else repr(number) for number in numbers]

    return read_answered(path, columns, settings, [name], values)


def values_of_lines(lines: Sequence[str], path: PathLike) -> list[str]:
    """Return another tool's answers, one number in each line, spelt as Python does."""
    cells = [line.strip() for line in lines]
    shown = shown_marks(cells)
    numbers = [read_number(cell, min(shown) if len(shown) == 1 else None) for cell in cells]
    values = [None if number is None else float(number) for number in numbers]
    for line, (cell, value) in enumerate(zip(cells, values, strict=True), 1):
        if not _is_usable(value):
            raise InputError(
                f"{path}, line {line}: {cell[:40]!r} is not a number. Each line needs one."
            )
    return list(map(repr, values))


def _ends_in_a_total(numbers: Sequence[float | None]) -> bool:
    """Return whether the last row is a spreadsheet's total, which would be a vast outlier."""
    above, last = [number for number in numbers[:-1] if number], numbers[-1]
    if last is None or len(above) < FEWEST_SUMMED or abs(last) <= max(map(abs, above)):
        return False
    return math.isclose(last, math.fsum(above), rel_tol=1e-4)


def _is_usable(number: float | None) -> bool:
    return number is not None and abs(number) <= LARGEST
