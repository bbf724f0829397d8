"""Numbers as people and spreadsheets write them, such as `1,200.50`, `1 200,5`, `(3)` or `1.2e3`.

This is the one grammar of numbers. Python reads by it here, and an export by the same patterns in
`zoo.text.records`, so they use only what both `re` and TensorFlow's RE2 understand. Babel's
`parse_decimal` cannot stand in: it reads `1,5` as 15, or in strict mode refuses `1 200`.
"""

import functools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal

from zoo_io.errors import InputError

# Each column of numbers, with its decimal mark, or None if nothing has shown which that is.
Marks = Mapping[str, str | None]

OTHER_MARK = {".": ",", ",": "."}
SEPARATORS = {mark: f"{other} '" for mark, other in OTHER_MARK.items()}  # between thousands
NEGATIVE = r"^[-(]|-$"
SIGNS = "-+()"


def _pattern(mark: str) -> str:
    grouped = "|".join(
        f"[1-9][0-9]{{0,2}}(?:[{separator}][0-9]{{2,3}})*[{separator}][0-9]{{3}}"
        for separator in SEPARATORS[mark]
    )
    unsigned = (
        f"(?:(?:[0-9]+|(?:[0-9]*|{grouped})[{mark}][0-9]+)(?:[eE][-+]?[0-9]{{1,2}})?|{grouped})"
    )
    return rf"[-+]?{unsigned}|{unsigned}-|\({unsigned}\)"


NUMBER = {mark: re.compile(_pattern(mark)) for mark in OTHER_MARK}  # by decimal mark
AMBIGUOUS = re.compile(r"[-+(]?[1-9][0-9]{0,2}[.,][0-9]{3}[-)]?")  # a number with either mark
_THREE_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}0*")
_UNGROUPED = {mark: str.maketrans(mark, ".", SEPARATORS[mark]) for mark in OTHER_MARK}


@functools.cache
def lookalikes() -> dict[str, str]:
    """Map each ASCII character of a number to the other characters that stand for it."""
    found = {"-": "−－", "+": "＋", ".": "．", ",": "，", "'": "’", "(": "（", ")": "）"}
    for character in filter(str.isdecimal, map(chr, range(128, sys.maxunicode))):
        digit = str(unicodedata.decimal(character))
        found[digit] = found.get(digit, "") + character
    return found


@functools.cache
def _to_ascii() -> dict[int, str]:
    return {ord(other): plain for plain, others in lookalikes().items() for other in others}


def _in_ascii(cell: str) -> str:
    """Make every kind of space a plain one, and every kind of digit or sign an ASCII one."""
    cell = " ".join(cell.split())
    return cell if cell.isascii() else cell.translate(_to_ascii())


def possible_marks(cell: str) -> list[str]:
    """Return the decimal marks with which the cell is a number: none, one or both."""
    if cell.isdecimal():
        return [*NUMBER]
    cell = _in_ascii(cell)
    return [mark for mark, pattern in NUMBER.items() if pattern.fullmatch(cell)]


def read_number(cell: str, mark: str | None) -> Decimal | None:
    """Read a cell with this decimal mark, or with the other if only that makes it a number.

    The mark is a point by default. Return None if the cell is no number.
    """
    if cell.isdecimal():
        return Decimal(cell)
    cell = _in_ascii(cell)
    for tried in ",." if mark == "," else ".,":
        if NUMBER[tried].fullmatch(cell):
            sign = "-" if re.search(NEGATIVE, cell) else ""
            return Decimal(sign + cell.strip(SIGNS).translate(_UNGROUPED[tried]))
    return None


def mostly_numbers(cells: Iterable[str]) -> bool:
    """Say whether more than half of a column's filled cells are numbers."""
    is_number = [bool(possible_marks(cell)) for cell in cells if cell]
    return 2 * sum(is_number) > len(is_number)


def shown_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that some cell proves, as `12,5` and `1.200.000` prove a comma."""
    return {marks[0] for marks in map(possible_marks, set(cells)) if len(marks) == 1}


def decimal_marks_of(
    columns: Mapping[str, Sequence[str]],
    place: Callable[[str, int], str],
    trained: Marks | None = None,
    delimiter: str | None = None,
) -> dict[str, str | None]:
    """Find each column's decimal mark, which says what `1,200` and `1.200` mean in it.

    The column's other cells decide; else the mark that a model was `trained` with; else the other
    columns. Without any of these `1.200` is 1.2, unless there is reason to doubt that, which is an
    error. `place` names a cell by its column and index, and `delimiter` is the table's.
    """
    shown = {name: shown_marks(cells) for name, cells in columns.items()}
    in_table = set().union(*shown.values())
    known = {name: {mark} for name, mark in (trained or {}).items() if mark and name in columns}
    if any(shown[name] and known[name].isdisjoint(shown[name]) for name in known):
        known = {}  # This table is written by another convention than the training data.
    found = {}
    for name, cells in columns.items():
        # Semicolons usually go with decimal commas, so they put a point in doubt.
        point_in_doubt = delimiter == ";" and "." not in in_table and "." in "".join(cells)
        from_training = known.get(name, set()) - ({"."} if point_in_doubt else set())
        settled = [marks for marks in (shown[name], from_training, in_table) if len(marks) == 1]
        if not settled:
            doubtful = bool(shown[name]) or delimiter == ";"
            _refuse_ambiguous(cells, functools.partial(place, name), doubtful)
        found[name] = min(settled[0]) if settled else None
    return found


def _refuse_ambiguous(cells: Sequence[str], place: Callable[[int], str], doubtful: bool) -> None:
    """Raise an error at the first cell like `1,200`, or like `1.200` if a point is in doubt.

    It is also in doubt beside `927`: what writes three decimals would have written `927.000`.
    """
    if not re.search("[.,．，]", "".join(cells)):
        return
    whole = [len(digits) for cell in cells if (digits := cell.strip(SIGNS)).isdecimal()]
    doubtful = doubtful or 0 < max(whole, default=0) <= 3
    for index, cell in enumerate(map(_in_ascii, cells)):
        if not AMBIGUOUS.fullmatch(cell) or not (doubtful or "," in cell):
            continue
        if values := [number for mark in NUMBER if (number := read_number(cell, mark))]:
            first, second = (f"{value.normalize():f}" for value in values)
            raise InputError(
                f"{place(index)}: '{cells[index]}' may be {first} or {second}. Write this column "
                "with nothing between the thousands or, for decimals, add a 0 to this cell."
            )


def padded(number: str) -> str:
    """Give a plain number such as `1.250` another zero, so that no model takes it for 1250.

    `1.2500` gets one too, so that `unpadded` can tell how any number was written.
    """
    return f"{number}0" if _THREE_DECIMALS.fullmatch(number) else number


def unpadded(number: str) -> str:
    """Undo `padded`."""
    return number[:-1] if _THREE_DECIMALS.fullmatch(number) else number
