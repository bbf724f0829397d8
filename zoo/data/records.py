"""A table's rows as records: the cells of some columns, with tabs between them."""

import logging
from collections.abc import Mapping, Sequence
from unicodedata import normalize

from zoo.data.labelled import Example, listed
from zoo.data.lines import PathLike
from zoo.data.numbers import numbers_of, readings
from zoo.data.tables import Table, read_table
from zoo.errors import InputError

log = logging.getLogger(__name__)

Cells = dict[int, str]  # a column's, by the number of their row or line


def _columns(rows: Mapping[int, Sequence[str]], count: int) -> list[Cells]:
    return [{row: " ".join(cells[n].split()) for row, cells in rows.items()} for n in range(count)]


def _joined(columns: Sequence[Cells]) -> dict[int, str]:
    return {row: "\t".join(cells[row] for cells in columns) for row in columns[0]}


def _plain_numbers(cells: Cells, name: str, source: PathLike, unit: str) -> Cells:
    """Any other cell is a missing number, and a note names it."""
    rows = list(cells)
    found = numbers_of([*cells.values()], lambda n: f"{source}, {unit} {rows[n]}, '{name}'")
    numbers = {row: f"{one:f}" for row, one in zip(rows, found, strict=True) if one is not None}
    if lacking := [row for row in rows if row not in numbers]:
        log.warning(f"{source}, {listed(unit, lacking)}: '{name}' has no number, so it is missing.")
    return cells | numbers


def cells_of(table: Table, names: Sequence[str]) -> dict[int, Sequence[str]]:
    rows = zip(table.rows, *map(table.column, names), strict=True)
    return {number: cells for (number, _), *cells in rows}


def records_for(
    known: Mapping[str, Sequence[str] | None],
    rows: Mapping[int, Sequence[str]],
    source: PathLike,
    unit: str,
) -> list[str]:
    """For a trained model, which knows each column's categories, or None for numbers."""
    filled = {row: cells for row, cells in rows.items() if "".join(cells).strip()}
    columns = _columns(filled, len(known))
    for place, (name, categories) in enumerate(known.items()):
        if categories is None:
            columns[place] = _plain_numbers(columns[place], name, source, unit)
            continue
        seen, cells = {"", *categories}, columns[place].items()
        if new := [row for row, cell in cells if normalize("NFKC", cell).casefold() not in seen]:
            log.warning(f"{source}, {listed(unit, new)}: the model does not know this '{name}'.")
    records = _joined(columns)
    return [records.get(row, "") for row in rows]


def read_records(
    path: PathLike,
    names: Sequence[str],
    target: Sequence[str],
    sheet: str | int | None,
    encoding: str | None,
) -> list[Example]:
    """Each row's (record, target). A row without a target is left out, with a note."""
    table = read_table(path, [*names, *target], sheet=sheet, encoding=encoding)
    columns = _columns(cells_of(table, names), len(names))
    for place, cells in enumerate(columns):
        if 2 * sum(bool(readings(one)) for one in cells.values()) > sum(map(bool, cells.values())):
            columns[place] = _plain_numbers(cells, names[place], path, "row")
    rows = list(zip(_joined(columns).items(), table.text(target), strict=True))
    if empty := [number for (number, _), text in rows if not text]:
        if len(empty) == len(rows):
            raise InputError(f"{path}: no row has a '{target[0]}'. Fill them in.")
        log.warning(f"{path}: left out {listed('row', empty)}, with no '{target[0]}'.")
    return [(record, text) for (_, record), text in rows if text]
