"""The numbers in a table's cells. `zoo_io.text.numbers` has the forms that they may take."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import regex

from zoo_io.tables.cells import as_text, has_value
from zoo_io.tables.table import Table
from zoo_io.text.numbers import AMBIGUOUS, Marks, decimal_marks_of, possible_marks, read_number

CURRENCY_SIGN = regex.compile(r"\s*(\p{Sc})\s*")
# A currency's sign, or its code before a number; a percent sign, or a short word after a number.
UNIT = regex.compile(r"\p{Sc}|^[A-Z]{3}(?=\s)|(?<=[\d\s])(?:%|[\p{L}°][\p{L}²³/]{0,7}\.?)$")
CURRENCY = regex.compile(r"\p{Sc}|[A-Z]{3}")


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


def without_unit(cells: Sequence[str]) -> list[str]:
    """Return the cells' numbers without the commonest unit, and "" for those in another unit.

    A bare number passes for an amount of the column's currency. Among `50%` or `12k` it does not.
    """
    split = [_number_and_unit(cell) for cell in cells]
    counts = collections.Counter(unit for _, unit in split if unit is not None)
    usual = max(counts, key=counts.__getitem__, default="")
    currencies = [unit for unit, _ in counts.most_common() if CURRENCY.fullmatch(unit)]
    accepted = (
        {None, "", currencies[0]} if currencies and usual in ("", currencies[0]) else {None, usual}
    )
    return [number if unit in accepted or number == "0" else "" for number, unit in split]


def _number_and_unit(cell: str) -> tuple[str, str | None]:
    """A bare number has the unit "", and a cell that is no number has None."""
    if possible_marks(cell):
        return cell, ""
    if (unit := UNIT.search(cell)) and possible_marks(
        number := cell[: unit.start()].strip() + cell[unit.end() :].strip()
    ):
        return number, unit[0] if CURRENCY.fullmatch(unit[0]) else unit[0].lower().removesuffix(
            "s"
        ) or "s"
    return cell, None


def number_cells(table: Table, name: str) -> list[str]:
    """Return a column's cells `without_unit`, with stored numbers spelt in only one way."""
    return without_unit(
        [as_text(_exact(cell)).strip() if has_value(cell) else "" for cell in table.cells(name)]
    )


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
