"""A table's rows as records: the cells of some columns, with tabs between them."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Self
from unicodedata import normalize

from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.numbers import trained_marks, with_exact_numbers
from zoo_io.tables.table import Table, read_table
from zoo_io.text.lines import PathLike
from zoo_io.text.numbers import (
    Marks,
    decimal_marks_of,
    mostly_numbers,
    padded,
    read_number,
    shown_marks,
)
from zoo_io.wording import listed

log = logging.getLogger(__name__)

Description = Mapping[str, Any]  # an export's `zoo.json`


class _Cells:
    """Some columns of a table or of lines, and where their cells stand."""

    def __init__(
        self,
        columns: Mapping[str, Sequence[str]],
        rows: Sequence[int],
        source: PathLike,
        unit: str,
        delimiter: str | None = None,
    ) -> None:
        self.columns = {
            name: [" ".join(cell.split()) for cell in cells] for name, cells in columns.items()
        }
        self.rows, self.source, self.unit, self.delimiter = rows, source, unit, delimiter

    @classmethod
    def of(cls, table: Table, names: Sequence[str], numeric: Marks) -> Self:
        exact = with_exact_numbers(table)
        columns = {name: (exact if name in numeric else table).column(name) for name in names}
        return cls(columns, [row for row, _ in table.rows], table.path, "row", table.delimiter)

    def decimal_marks(self, trained: Marks) -> dict[str, str | None]:
        """Return the decimal marks in these cells of the columns that `trained` names."""

        def place(name: str, index: int) -> str:
            return f"{self.source}, {self.unit} {self.rows[index]}, '{name}'"

        numeric = {name: self.columns[name] for name in trained}
        return decimal_marks_of(numeric, place, trained, self.delimiter)

    def records(self, names: Sequence[str], marks: Marks) -> list[str]:
        """Join each row's cells, with numbers as plain as `-1200.5`. A note names missing ones."""
        columns = dict(self.columns)
        is_filled = [any(cells) for cells in zip(*columns.values(), strict=True)]
        for name, mark in marks.items():
            numbers = [read_number(cell, mark) for cell in columns[name]]
            columns[name] = [
                cell if number is None else padded(f"{number:f}")
                for cell, number in zip(columns[name], numbers, strict=True)
            ]
            rows = zip(self.rows, numbers, is_filled, strict=True)
            if lacking := [row for row, number, filled in rows if filled and number is None]:
                self._note(lacking, f"'{name}' has no number, so it is missing.")
        return ["\t".join(cells) for cells in zip(*(columns[name] for name in names), strict=True)]

    def note_unknown_categories(self, description: Description, names: Sequence[str]) -> None:
        for name, categories in zip(names, description["record"].values(), strict=True):
            if categories is not None:
                seen, cells = {"", *categories}, zip(self.rows, self.columns[name], strict=True)
                folded = ((row, normalize("NFKC", cell).casefold()) for row, cell in cells)
                if new := [row for row, cell in folded if cell not in seen]:
                    self._note(new, f"the model does not know this '{name}'.")

    def _note(self, rows: Sequence[int], text: str) -> None:
        log.warning(f"{self.source}, {listed(self.unit, rows)}: {text}")


def records_of_table(description: Description, table: Table, names: Sequence[str]) -> list[str]:
    """Return an export's input for each row, from the columns `names`."""
    trained = trained_marks(description, names)
    cells = _Cells.of(table, names, trained)
    cells.note_unknown_categories(description, names)
    records = cells.records(names, cells.decimal_marks(trained))
    return [record if record.strip() else "" for record in records]


def record_of_line(description: Description, line: str, source: str, number: int) -> str:
    """Return an export's input for one line. Each cell is read alone, as the export reads it."""
    names, texts = list(description["record"]), line.split("\t")
    if not line.strip():
        return ""
    if len(texts) != len(names):
        raise InputError(
            f"{source}, line {number}: this model reads {', '.join(names)}. Put one tab between "
            "each two, or give a table."
        )
    columns = {name: [text] for name, text in zip(names, texts, strict=True)}
    cells = _Cells(columns, [number], source, "line")
    cells.note_unknown_categories(description, names)
    trained = trained_marks(description, names)
    marks = {name: cells.decimal_marks({name: mark})[name] for name, mark in trained.items()}
    return cells.records(names, marks)[0]


def learn_marks(tables: Sequence[Table], names: Sequence[str]) -> Marks:
    """Find the columns that hold numbers in the training tables, and their decimal marks."""
    shown: dict[str, str | None] = {}
    exact_tables = [with_exact_numbers(table) for table in tables]
    for name in names:
        columns = [table.column(name) for table in exact_tables]
        if mostly_numbers(cell for cells in columns for cell in cells):
            by_table = (min(marks) for marks in map(shown_marks, columns) if len(marks) == 1)
            shown[name] = next(by_table, None)
    return _Cells.of(tables[0], names, shown).decimal_marks(shown)


def read_records(
    path: PathLike,
    names: Sequence[str],
    target: Sequence[str],
    sheet: str | int | None,
    encoding: str | None,
    trained: Marks | None = None,
) -> list[Example]:
    """Return each row's (record, target). A row without a target is left out, with a note.

    `trained` has the training data's columns of numbers; by default this table is that data.
    """
    table = read_table(path, [*names, *target], sheet=sheet, encoding=encoding)
    trained = learn_marks([table], names) if trained is None else trained
    cells = _Cells.of(table, names, trained)
    records = cells.records(names, cells.decimal_marks(trained))
    rows = list(zip(cells.rows, records, table.text(target), strict=True))
    if empty := [number for number, _, text in rows if not text]:
        if len(empty) == len(rows):
            raise InputError(f"{path}: no row has a '{target[0]}'. Fill them in.")
        log.warning(f"{path}: left out {listed('row', empty)}, with no '{target[0]}'.")
    return [(record, text) for _, record, text in rows if text]
