"""Examples with any number of labels, from a table."""

import itertools
from collections.abc import Sequence

from savedmodels.tasks.multi_label.label_lists import as_line, labels_of_cell, learn_separators
from zoo_io.columns import Columns, Names
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example, as_text, has_value
from zoo_io.tables.labelled import label_key, read_answered
from zoo_io.tables.table import FileSettings, Table
from zoo_io.text.lines import PathLike
from zoo_io.wording import listed

MARKED = {"1", "true", "yes", "y", "x"}
UNMARKED = {"0", "false", "no", "n", ""}


class MultiLabelColumns(Columns):
    labels: Names = []
    # Training learns these two from its tables, unless they are given.
    separators: str | None = None  # the characters between the labels in a cell
    flags: bool | None = None  # whether each column is one label, and its cells say yes or no


def label_columns(columns: Columns) -> list[str]:
    return (columns.labels if isinstance(columns, MultiLabelColumns) else []) or ["labels"]


def with_learnt_form(columns: Columns, tables: Sequence[Table]) -> MultiLabelColumns:
    """Return the columns with `flags` and `separators` as these tables show them."""
    assert isinstance(columns, MultiLabelColumns)
    cells = [
        cell for table in tables for name in label_columns(columns) for cell in table.cells(name)
    ]
    flags = columns.flags
    if flags is None:
        filled = [label_key(as_text(cell)) for cell in cells if has_value(cell)]
        marks = sum(cell in MARKED | UNMARKED for cell in filled)
        # In one column of labels that are numbers, 0 and 1 may well be the commonest.
        flags = 2 * marks > len(filled) if len(columns.labels) > 1 else marks == len(filled) > 0
        flags = flags and bool(columns.labels)
    separators = columns.separators
    if separators is None and not flags:
        separators = learn_separators(cells)
    return columns.model_copy(update={"flags": flags, "separators": separators})


def read_label_lists(path: PathLike, columns: Columns, settings: FileSettings) -> list[Example]:
    """Return the rows with their labels `as_line`, spelt as in the file. A row may have none."""
    names = label_columns(columns)

    def label_lists(table: Table) -> list[str]:
        form = with_learnt_form(columns, [table])
        by_column = [
            _marked(table, name) if form.flags else _listed(table, name, form.separators or "")
            for name in names
        ]
        return [as_line(itertools.chain(*lists)) for lists in zip(*by_column, strict=True)]

    return read_answered(path, columns, settings, names, label_lists)


def _marked(table: Table, name: str) -> list[list[str]]:
    """Return the column's name for each row that says yes."""
    marks = {
        row: label_key(cell) for (row, _), cell in zip(table.rows, table.column(name), strict=True)
    }
    if faults := [row for row, mark in marks.items() if mark not in MARKED | UNMARKED]:
        raise InputError(
            f"{table.path}, {listed('row', faults)}: '{name}' holds {marks[faults[0]][:40]!r}. In "
            "a column for each label, write 1 or 0, true or false, or yes or no."
        )
    return [[name] * (mark in MARKED) for mark in marks.values()]


def _listed(table: Table, name: str, separators: str) -> list[list[str]]:
    cells = table.cells(name)
    for (row, _), cell in zip(table.rows, cells, strict=True):
        # A spreadsheet with decimal commas turns the labels `4,27` into one number.
        if isinstance(cell, float) and has_value(cell) and not cell.is_integer():
            raise InputError(
                f"{table.path}, row {row}: '{name}' holds the number {cell}. If that was a list of "
                "labels, format the column as text and enter it again."
            )
    return [labels_of_cell(cell, separators) for cell in cells]
