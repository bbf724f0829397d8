"""The numbers in a table's cells. `zoo_io.text.numbers` has the forms that they may take."""

import dataclasses
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import regex

from zoo_io.tables.cells import as_text, has_value
from zoo_io.tables.table import Table
from zoo_io.text.numbers import AMBIGUOUS, Marks, decimal_marks_of, possible_marks, read_number

CURRENCY_SIGN = regex.compile(r"\s*(\p{Sc})\s*")


def readings(cell: str) -> dict[str, Decimal | None]:
    """Return a cell's value with each decimal mark that makes it a number."""
    return {mark: read_number(cell, mark) for mark in possible_marks(cell)}


def without_currency(cells: Sequence[str]) -> list[str]:
    """Return a column without its currency sign, unless it has several different ones."""
    is_one_currency = len(set(CURRENCY_SIGN.findall(" ".join(cells)))) == 1
    return [CURRENCY_SIGN.sub("", cell) for cell in cells] if is_one_currency else list(cells)


def trained_marks(description: Mapping[str, Any], names: Sequence[str]) -> Marks:
    """Return the columns of numbers in an export's `zoo.json`, with their decimal marks.

    `names` are those that a table has for the export's series, or for its record's columns.
    """
    if description.get("series"):
        return dict.fromkeys(names, description.get("decimal_mark"))
    marks = description.get("decimal_marks") or {}
    columns = zip(names, (description.get("record") or {}).items(), strict=True)
    return {name: marks.get(own) for name, (own, categories) in columns if categories is None}


def with_exact_numbers(table: Table) -> Table:
    """Return the table with the numbers that it stores as numbers spelt in only one possible way.

    In a workbook or in JSON, the number 1.026 is never a thousand, so it becomes `1.026e0`.
    """
    rows = [(number, [*map(_exact, cells)]) for number, cells in table.rows]
    return dataclasses.replace(table, rows=rows)


def number_cells(table: Table, name: str) -> list[str]:
    """Return a column's cells without the unit that they share: a currency sign, or percent."""
    exact = [as_text(_exact(cell)).strip() if has_value(cell) else "" for cell in table.cells(name)]
    cells = without_currency(exact)
    if all(cell.endswith("%") for cell in cells if readings(cell.removesuffix("%"))):
        return [cell.removesuffix("%").strip() if readings(cell[:-1]) else cell for cell in cells]
    return cells


def table_marks(table: Table, trained: Marks) -> dict[str, str | None]:
    """Return this table's decimal mark for each column of numbers that `trained` names."""

    def place(name: str, index: int) -> str:
        return f"{table.path}, row {table.rows[index][0]}, '{name}'"

    columns = {name: number_cells(table, name) for name in trained}
    return decimal_marks_of(columns, place, trained, table.delimiter)


def read_numbers(table: Table, trained: Marks) -> dict[str, list[float | None]]:
    """Return the columns that `trained` names, with None where a cell holds no number."""
    return {
        name: [
            None if (number := read_number(cell, mark)) is None else float(number)
            for cell in number_cells(table, name)
        ]
        for name, mark in table_marks(table, trained).items()
    }


def _exact(cell: Any) -> Any:
    is_number = isinstance(cell, float | Decimal)
    return f"{cell}e0" if is_number and AMBIGUOUS.fullmatch(as_text(cell)) else cell
