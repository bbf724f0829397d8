"""The cells of a table's feature columns, as text that every model reads in the same way."""

import logging
from collections.abc import Sequence

from zoo_io.columns import Columns
from zoo_io.tables.numbers import number_cells, read_numbers, table_marks
from zoo_io.tables.table import Table
from zoo_io.text.numbers import mostly_numbers, shown_marks
from zoo_io.wording import listed

UNKNOWN = (
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "-",
    "?",
)  # A column of numbers may be full of these.

log = logging.getLogger(__name__)


def number_columns(tables: Sequence[Table], names: Sequence[str]) -> dict[str, str | None]:
    """Return those of these columns that hold numbers in the training tables, with their marks."""
    shown: dict[str, str | None] = {}
    for name in names:
        columns = [number_cells(table, name) for table in tables]
        known = (cell for cells in columns for cell in cells if cell.casefold() not in UNKNOWN)
        if mostly_numbers(known):
            by_table = (min(marks) for marks in map(shown_marks, columns) if len(marks) == 1)
            shown[name] = next(by_table, None)
    return table_marks(tables[0], shown)


def feature_cells(table: Table, columns: Columns) -> list[list[str]]:
    """Return each feature column. A number is spelt as Python does, and a missing cell is empty."""
    marks = columns.decimal_marks or {}
    numbers = read_numbers(table, {name: marks[name] for name in columns.features if name in marks})
    for name, values in numbers.items():
        cells = zip(table.rows, table.column(name), values, strict=True)
        if rows := [row for (row, _), cell, value in cells if cell and value is None]:
            log.warning(
                f"{table.path}, {listed('row', rows)}: '{name}' has no number in the usual unit, "
                "so it is missing."
            )
    return [
        ["" if value is None else repr(value) for value in numbers[name]]
        if name in numbers
        else table.column(name)
        for name in columns.features
    ]
