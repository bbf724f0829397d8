"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

from zoo.errors import InputError

NEGATIVE = re.compile(r"[-−](.*)|(.*)[-−]|\((.*)\)")
GROUPING = {".": "[, '’]", ",": "[. '’]"}  # what may stand between thousands, by decimal mark
UNSIGNED = {
    mark: re.compile(
        rf"(?=[.,]?\d)(\d*|(?!0)\d{{1,3}}(?:{gap}\d{{2,3}})*{gap}\d{{3}})"
        rf"(?:[{mark}](\d+))?([eE][-+]?\d\d?)?"
    )
    for mark, gap in GROUPING.items()
}


def readings(cell: str) -> dict[str, Decimal]:
    """Its value with each decimal mark that makes it a number."""
    negative = NEGATIVE.fullmatch(cell)
    sign, digits = ("-", "".join(negative.groups(""))) if negative else ("", cell.removeprefix("+"))
    found = {}
    for mark, pattern in UNSIGNED.items():
        if match := pattern.fullmatch(digits):
            whole, fraction, power = match.groups("")
            found[mark] = Decimal(f"{sign}{re.sub(GROUPING[mark], '', whole)}.{fraction}{power}")
    return found


def numbers_of(cells: Sequence[str], place: Callable[[int], str]) -> list[Decimal | None]:
    """A column's numbers, and None for any other cell. `place` names a cell by its index.

    The other cells say what `1,200` and `1.200` mean. Where they do not, a point is decimal.
    """
    each = [readings(cell) for cell in cells]
    marks = {mark for found in each if len(found) == 1 for mark in found}

    def chosen(index: int, found: dict[str, Decimal]) -> Decimal | None:
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if len(marks) == 1:
            return found[min(marks)]
        if not marks and "." in cells[index]:
            return found["."]
        one, other = (f"{value.normalize():f}" for value in found.values())
        raise InputError(
            f"{place(index)}: '{cells[index]}' may be {one} or {other}. "
            "Write this column with decimal points, and nothing between the thousands."
        )

    return [chosen(*one) for one in enumerate(each)]
