"""Tables as people save them: CSV, TSV, JSON Lines, Parquet and workbooks."""

import collections
import dataclasses
import functools
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import python_calamine

from zoo_io.errors import InputError
from zoo_io.tables.cells import as_text, has_value, name_key
from zoo_io.tables.delimited import read_delimited
from zoo_io.tables.headers import Header, find_header, missing_column
from zoo_io.tables.json_lines import read_json_lines
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile

Rows = list[tuple[int, list[Any]]]  # each with its number, as a spreadsheet shows it

log = logging.getLogger(__name__)


class FileSettings(NamedTuple):
    """What a user may have to say about a file before it can be read."""

    sheet: str | int | None = None
    encoding: str | None = None
    languages: Sequence[str] = ()  # the source and the target in a TMX, XLIFF or PO file


@dataclasses.dataclass(frozen=True)
class Table:
    """A header, and rows that are as wide as it is."""

    path: PathLike
    header: list[str]
    rows: Rows
    delimiter: str | None  # None for JSON Lines

    def places(self, name: str) -> list[int]:
        """Return the indexes of the columns with this name, in any letter case."""
        places = self._places_by_key.get(name_key(name), [])
        exact = [place for place in places if self.header[place] == name]
        return exact if exact and self.delimiter is None else places  # JSON tells `ID` from `id`.

    def cells(self, name: str) -> list[Any]:
        """Return a column's cells with the types that the file gave them."""
        places = self.places(name)
        if len(places) > 1:
            raise InputError(f"{self.path} has {len(places)} columns named '{name}'. Rename one.")
        return [cells[places[0]] for _, cells in self.rows]

    def column(self, name: str) -> list[str]:
        """Return a column's cells as text, which is empty for those without a value."""
        return [as_text(cell).strip() if has_value(cell) else "" for cell in self.cells(name)]

    def text(self, names: Sequence[str]) -> list[str]:
        """Return several columns, joined by spaces."""
        columns = zip(*map(self.column, names), strict=True)
        return [" ".join(filter(None, cells)) for cells in columns]

    @functools.cached_property
    def _places_by_key(self) -> dict[str, list[int]]:
        places = collections.defaultdict(list)
        for place, name in enumerate(self.header):
            places[name_key(name)].append(place)
        return places


def suffix(path: PathLike) -> str:
    """Return a file's suffix in lower case, without that of a compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", str(path).lower())).suffix


def read_table(
    path: PathLike,
    columns: Sequence[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a table whose header is the first row that has all of `columns`, in any letter case.

    That also settles the sheet, if none is named. Without `columns`, the header is the first row
    that looks like one.
    """
    known = TABLES.get(suffix(path), TABLES[".csv"])
    table = known.read(path, columns, FileSettings(sheet, encoding))
    if not table.rows:
        raise InputError(f"{path} has a header but no rows. It needs one example in each row.")
    return table


def _with_columns(table: Table, columns: Sequence[str]) -> Table:
    if not find_header([table.header], columns):
        raise missing_column(table.path, [[table.header]], columns)
    return table


def _read_delimited(
    path: PathLike, columns: Sequence[str], settings: FileSettings, usual_delimiter: str = ","
) -> Table:
    lines = LineFile.rows(path, settings.encoding)
    return _table(path, *read_delimited(path, lines, columns, usual_delimiter))


def _read_json_lines(path: PathLike, columns: Sequence[str], settings: FileSettings) -> Table:
    names, rows = read_json_lines(path, LineFile.rows(path, settings.encoding))
    return _with_columns(Table(path, names, rows, None), columns)


def _read_parquet(path: PathLike, columns: Sequence[str], settings: FileSettings) -> Table:
    from zoo_io.tables.parquet import read_parquet  # Its libraries take a second to import.

    names, by_column = read_parquet(path)
    rows = [(number, list(cells)) for number, cells in enumerate(zip(*by_column, strict=True), 1)]
    return _with_columns(Table(path, names, rows, ","), columns)


def _read_workbook(path: PathLike, columns: Sequence[str], settings: FileSettings) -> Table:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in _sheet_names(path, book.sheet_names, settings.sheet)
            }
    except (python_calamine.CalamineError, OSError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Check the path, or save it again "
            "without a password."
        ) from error
    found = {name: head for name, rows in sheets.items() if (head := find_header(rows, columns))}
    if not found:
        raise missing_column(path, list(sheets.values()), columns)
    if columns and len(found) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(found)} all have these columns. Name one with the "
            "recipe's `sheet` key or --sheet."
        )
    name = max(found, key=lambda name: (len(found[name].names) > 1, len(sheets[name])))
    return _table(path, found[name], sheets[name][found[name].end :], ",")


def _sheet_names(path: PathLike, names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    by_name = [name for name in names if name_key(name) == name_key(sheet)]
    by_number = [name for number, name in enumerate(names, 1) if str(number) == str(sheet)]
    if not (by_name or by_number):
        raise InputError(f"{path} has no sheet '{sheet}'. Choose from: {', '.join(names)}.")
    return by_name or by_number


def _table(path: PathLike, header: Header, rows: Sequence[list[Any]], delimiter: str) -> Table:
    """Leave out empty rows, and the header where it recurs in files that were joined.

    In a table of one column, those are rows like any other: an empty cell, or a word.
    """
    if header.end > header.start + 1:
        log.warning(f"{path}: rows {header.start + 1} to {header.end} were read as the header.")
    width, kept = len(header.names), []
    one_column = sum(map(has_value, header.names)) == 1
    end = len(rows)
    while end and rows[end - 1] != [""] and not any(map(has_value, rows[end - 1])):
        end -= 1
    for number, cells in enumerate(rows[:end], header.end + 1):
        if width == 1 and len(cells) > 1:  # Nothing needs quotes where nothing is to be separated.
            cells = [delimiter.join(cells)]
        if any(map(has_value, cells[width:])):
            raise InputError(
                f"{path}, row {number}: {len(cells)} cells under a header of {width}. "
                f"Put a text that has {delimiter!r} in quotes."
            )
        if one_column or (cells != header.names and any(map(has_value, cells))):
            kept.append((number, (cells + [""] * width)[:width]))
    return Table(path, header.names, kept, delimiter)


class TableFormat(NamedTuple):
    """How one kind of file is read. `read` takes a path, the columns to find, and settings."""

    read: Callable[[PathLike, Sequence[str], FileSettings], Table]
    is_text: bool = True  # whether the file could also be read as plain lines


# By suffix. A file with any other suffix is read as delimited text, if it is to be a table.
TABLES = {
    ".csv": TableFormat(_read_delimited),
    ".tsv": TableFormat(functools.partial(_read_delimited, usual_delimiter="\t")),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), TableFormat(_read_json_lines)),
    **dict.fromkeys((".parquet", ".pq"), TableFormat(_read_parquet, is_text=False)),
    **dict.fromkeys(
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), TableFormat(_read_workbook, is_text=False)
    ),
}
