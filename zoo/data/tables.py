"""Tables as people save them: CSV, TSV, JSON Lines and workbooks."""

import csv
import dataclasses
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import python_calamine

from zoo.data.lines import MAX_LINE_CHARACTERS, PathLike
from zoo.data.parallel import LineFile
from zoo.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", *JSON_LINES, *WORKBOOKS)
DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # rows
QUOTED = re.compile(r'"(?:[^"]|"")*"')

Rows = list[tuple[int, list[Any]]]  # each with its number, as a spreadsheet shows it


@dataclasses.dataclass(frozen=True)
class Table:
    """Every row is as wide as the header, and none is empty."""

    path: PathLike
    header: list[str]
    rows: Rows
    delimiter: str | None  # None for JSON Lines, whose cells keep their types

    def column(self, name: str) -> list[str]:
        places = [place for place, one in enumerate(self.header) if _key(one) == _key(name)]
        if len(places) > 1:
            raise InputError(f"{self.path} has {len(places)} columns named '{name}'. Rename one.")
        return [as_text(cells[places[0]]).strip() for _, cells in self.rows]

    def text(self, names: Sequence[str]) -> list[str]:
        """Several columns, joined by spaces."""
        columns = zip(*map(self.column, names), strict=True)
        return [" ".join(filter(None, cells)) for cells in columns]


def suffix(path: PathLike) -> str:
    """In lower case, and without that of a compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", str(path).lower())).suffix


def as_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():  # A workbook has no integers.
        return str(int(cell))
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)


def read_table(
    path: PathLike,
    columns: Sequence[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Table:
    """The header is the first row that has all of `columns`, in any letter case.

    That also settles the delimiter, and the sheet if none is named. Without `columns`, it is the
    first row that looks like one.
    """
    if suffix(path) in WORKBOOKS:
        table = _read_workbook(path, columns, sheet)
    else:
        lines = LineFile.rows(path, encoding)
        read = _read_json_lines if suffix(path) in JSON_LINES else _read_delimited
        table = read(path, lines, columns)
    if not table.rows:
        raise InputError(f"{path} has a header but no rows. It needs one example in each row.")
    return table


def _read_workbook(path: PathLike, columns: Sequence[str], sheet: str | int | None) -> Table:
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in _sheet_names(path, book.sheet_names, sheet)
            }
    except (python_calamine.CalamineError, OSError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Check the path, or save it again "
            "without a password."
        ) from error
    found = _find_headers(path, sheets, columns)
    if len(found) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(found)} all have these columns. Name one with the "
            "recipe's `sheet` key or --sheet."
        )
    ((name, first),) = found.items()
    return _table(path, sheets[name][first:], first, ",")


def _sheet_names(path: PathLike, names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    by_name = [name for name in names if _key(name) == _key(sheet)]
    by_number = [name for number, name in enumerate(names, 1) if str(number) == str(sheet)]
    if not (by_name or by_number):
        raise InputError(f"{path} has no sheet '{sheet}'. Choose from: {', '.join(names)}.")
    return by_name or by_number


def _read_json_lines(path: PathLike, lines: Sequence[str], columns: Sequence[str]) -> Table:
    records = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                records[number] = dict(json.loads(line).items())
            except (ValueError, AttributeError) as error:
                raise InputError(
                    f"{path}, line {number}: this is not a JSON object. Put one on each line."
                ) from error
    keys = {_key(name): name for record in records.values() for name in record}
    _find_headers(path, {"": [list(keys.values())]}, columns)
    by_key = ({_key(name): value for name, value in one.items()} for one in records.values())
    cells = ([record.get(key) for key in keys] for record in by_key)
    return Table(path, list(keys.values()), list(zip(records, cells, strict=True)), None)


def _read_delimited(path: PathLike, lines: Sequence[str], columns: Sequence[str]) -> Table:
    top = [line.replace("\r", " ") + "\n" for line in lines[:HEADER_WITHIN]]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS, sum(map(len, top))))
    tops = {  # The row that would start on each line: a cell in quotes may go on below it.
        delimiter: [
            next(csv.reader(top[start:], delimiter=delimiter, skipinitialspace=True))
            for start in range(len(top))
        ]
        for delimiter in ("\t" if suffix(path) == ".tsv" else "") + DELIMITERS
    }
    found = _find_headers(path, tops, columns)
    delimiter = min(found, key=found.__getitem__)
    first, body = found[delimiter], lines[found[delimiter] :]
    plain = [line.split(delimiter) for line in body]
    if delimiter == "\t" and _is_unquoted(plain):
        return _table(path, plain, first, delimiter)
    return _table(path, list(_parse(path, body, first, delimiter)), first, delimiter)


def _is_unquoted(rows: Sequence[Sequence[str]]) -> bool:
    """Whether each line is a whole row, and quotes occur as no writer that quotes leaves them."""
    whole = all(len(cells) == len(rows[0]) for cells in rows if any(cells))
    return whole and any('"' in cell and not QUOTED.fullmatch(cell) for r in rows for cell in r)


def _parse(path: PathLike, lines: Sequence[str], first: int, delimiter: str) -> Iterator[list[str]]:
    ended, spaced = (f"{line}\n" for line in lines), f"{delimiter} " in lines[0]
    reader = csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    read = 0
    try:
        for cells in reader:
            yield cells
            read = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{path}, line {first + read + 1}: this row cannot be read ({error}). Put a cell that "
            'has a quote or a line break in quotes, and double the quotes inside: "a ""b"" c".'
        ) from error


def _find_headers(
    path: PathLike, readings: dict[str, list[list[Any]]], columns: Sequence[str]
) -> dict[str, int]:
    """The header's row in each sheet, or with each delimiter, that has one."""
    wanted, found, guesses = set(map(_key, columns)), {}, []
    for reading, rows in readings.items():
        for number, (row, below) in enumerate(itertools.pairwise([*rows[:HEADER_WITHIN], []])):
            names = [as_text(cell).strip() for cell in row if as_text(cell).strip()]
            matches = len(wanted.intersection(map(_key, names)))
            if wanted and matches == len(wanted):
                found[reading] = number
                break
            heads_a_table = len(names) > 1 and len(below) == len(row) and any(below)
            guesses.append(
                (bool(names), matches, heads_a_table, -number, len(names), reading, names)
            )
    if found:
        return found
    names = max(guesses)[-1] if guesses else []
    if not names:
        raise InputError(f"{path} is empty. It needs a header, and one example in each row.")
    if not wanted:
        return {max(guesses)[-2]: -max(guesses)[3]}
    shown = ", ".join(" ".join(name[:40].split()) for name in names)
    missing = next(name for name in columns if _key(name) not in map(_key, names))
    raise InputError(
        f"{path} has no column '{missing}'. Its columns are: {shown}. "
        "Name the ones to read with the recipe's `data.columns` or --column, or add a header."
    )


def _table(path: PathLike, rows: Sequence[list[Any]], first: int, delimiter: str) -> Table:
    header, kept = [as_text(cell) for cell in rows[0]], []
    for number, cells in enumerate(rows[1:], first + 2):
        if len(header) == 1:  # Nothing needs quotes where there is nothing to separate.
            cells = [delimiter.join(map(as_text, cells))]
        if any(as_text(cell).strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{path}, row {number}: {len(cells)} cells under a header of {len(header)}. "
                f"Put a text that has {delimiter!r} in quotes."
            )
        if cells != rows[0] and any(as_text(cell).strip() for cell in cells):
            kept.append((number, (cells + [""] * len(header))[: len(header)]))
    return Table(path, header, kept, delimiter)


def _key(name: Any) -> str:
    return " ".join(as_text(name).casefold().split())
