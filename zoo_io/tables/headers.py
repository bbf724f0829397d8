"""Finding a table's header, which may stand below a title and may take several rows."""

import collections
import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from zoo_io.errors import InputError
from zoo_io.tables.cells import as_text, has_value, name_key
from zoo_io.text.lines import PathLike

HEADER_WITHIN = 30  # rows
MOST_HEADER_ROWS = 3  # as pandas writes for two levels of columns and a named index
MOST_NAMES_SHOWN = 40
NAME_THE_COLUMNS = (
    "Name the ones to read with the recipe's `data.columns` or --column, or add a header."
)
SAMPLED_COLUMNS = 100
MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?"}
# How wordy a cell is: `1,200` and `2024-03-31`; `Mar 2024` and `A-7`; anything else.
DIGITS, DIGITS_AND_LETTERS, WORDS = range(3)

Row = Sequence[Any]


class Header(NamedTuple):
    names: list[str]
    start: int  # the index of its first row
    end: int  # the index of the first row of data


def find_header(rows: Sequence[Row], columns: Sequence[str]) -> Header | None:
    """Return the first header that has all of `columns`; without any, the likeliest header."""
    if not columns:
        return _likeliest_header(rows)
    wanted = set(map(name_key, columns))
    for start, row in enumerate(rows[:HEADER_WITHIN]):
        if wanted.issubset(map(name_key, row)):
            return Header([as_text(cell) for cell in row], start, _end_of_header(rows, start))
    header = _likeliest_header(rows)  # Its names may be joined from several rows.
    return header if header and wanted.issubset(map(name_key, header.names)) else None


def missing_column(
    path: PathLike, sheets: Sequence[Sequence[Row]], columns: Sequence[str]
) -> InputError:
    """Return the error for a file in which `find_header` found nothing."""
    wanted = set(map(name_key, columns))
    likeliest = [header.names for rows in sheets if (header := _likeliest_header(rows))]
    if not likeliest:
        return InputError(f"{path} is empty. It needs a header, and one example in each row.")
    candidates = [*likeliest, *(row for rows in sheets for row in rows[:HEADER_WITHIN])]
    closest = max(candidates, key=lambda row: len(wanted.intersection(map(name_key, row))))
    names = [" ".join(as_text(cell)[:40].split()) for cell in closest if has_value(cell)]
    shown = ", ".join(names[:MOST_NAMES_SHOWN]) + ", …" * (len(names) > MOST_NAMES_SHOWN)
    present = set(map(name_key, closest))
    missing = next(name for name in columns if name_key(name) not in present)
    return InputError(
        f"{path} has no column '{missing}'. Its columns are: {shown}. {NAME_THE_COLUMNS}"
    )


def _likeliest_header(rows: Sequence[Row]) -> Header | None:
    """A title is narrower than the table, or has an empty row below it."""
    filled = [sum(map(has_value, row)) for row in rows[: 2 * HEADER_WITHIN]]
    starts = [index for index, count in enumerate(filled[:HEADER_WITHIN]) if count]
    if not starts:
        return None
    counts = collections.Counter(filter(None, filled))
    width = max(counts, key=lambda count: (counts[count], count))
    wide = [index for index in starts if 2 * filled[index] >= width]
    # One name is enough above two columns, if it is the last: pandas leaves its index unnamed.
    wide = [index for index in wide if filled[index] > 1 or has_value(rows[index][-1])]
    wide = [index for index in wide if len(rows[index]) >= width]
    above_data = [index for index in wide if any(filled[index + 1 : index + 2])]
    start = (above_data or wide or starts)[0]
    end = _end_of_header(rows, start)
    return Header(_names(rows[start:end]), start, end)


def _end_of_header(rows: Sequence[Row], start: int) -> int:
    """Return the index of the first row of data, below the header that begins at `start`."""
    end = start + 1
    below = [row for row in rows[start + MOST_HEADER_ROWS :][:HEADER_WITHIN] if any(row)]
    columns = itertools.islice(itertools.zip_longest(*below), SAMPLED_COLUMNS)
    usual = [max(map(_wordiness, filter(has_value, cells)), default=None) for cells in columns]
    last = start + MOST_HEADER_ROWS
    while below and end < last and _continues_header(rows[end - 1], rows[end], usual):
        end += 1
    return end


def _continues_header(above: Row, row: Row, usual: Sequence[int | None]) -> bool:
    """Return whether a row has only words where the rows below it have numbers and dates."""
    above_numbers = [
        (cell, wordiness)
        for cell, wordiness in zip(row, usual, strict=False)
        if wordiness in (DIGITS, DIGITS_AND_LETTERS) and has_value(cell)
    ]
    if any(_wordiness(cell) <= wordiness for cell, wordiness in above_numbers):
        return False
    words = {name_key(cell) for cell, _ in above_numbers} - MISSING
    # Beside a text, one word such as `unknown` is more likely a missing number than a heading,
    # unless the row above has the gaps that merged cells leave.
    fills_gaps = sum(map(has_value, above[1:])) < sum(map(has_value, row[1:]))
    return len(usual) > 1 and len(words) >= (2 if WORDS in usual and not fills_gaps else 1)


def _wordiness(cell: Any) -> int:
    text = as_text(cell)
    letters = sum(map(str.isalpha, text))
    if letters > len("September") or not re.search(r"\d", text):
        return WORDS
    return DIGITS_AND_LETTERS if letters else DIGITS


def _names(rows: Sequence[Row]) -> list[str]:
    """Take the lowest row that tells all columns apart, or else join each column's cells."""
    levels = [[as_text(cell) for cell in row] for row in rows]
    if len(levels) == 1:
        return levels[0]
    for names in reversed(levels):
        if len(set(map(name_key, names)) - {""}) == max(map(len, levels)):
            return names
    # A cell that is merged over several columns has its text in the first of them.
    top = levels[0]
    for place in range(1, len(top)):
        top[place] = top[place] or top[place - 1]
    columns = itertools.zip_longest(*levels, fillvalue="")
    return [" ".join(" ".join(cells).split()) for cells in columns]
