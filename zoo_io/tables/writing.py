"""Writing tables in which every cell stays text, also in a spreadsheet."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from zoo_io.tables.cells import as_text
from zoo_io.tables.table import Table
from zoo_io.wording import counted

# A sign alone runs nothing: a phone number, `-5%` and `@name hello` are left as they are.
FORMULA = re.compile(
    r"""\s*(?:
        =.*\w
        | (?=[-+@]) (?:
            .*?[^\W\d][\d.]{0,9}\s*\(                             # a function: @SUM(
            | [^|]*\|.*!                                          # another program: -cmd|'…'!
            | .*?[-+@*/&^(!:\#]\s*\$?[A-Za-z]{1,3}\$?\d{1,7}      # a cell: +A1
              \s*(?:[-+*/&^):]|$)
            | [-+@][-+\s.,(]*\d[-\d\s.,()%/]*[+*^&][\W\d]*$       # arithmetic: -2+3
        )
    )""",
    re.VERBOSE | re.DOTALL,
)

log = logging.getLogger(__name__)


def as_csv(rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(inert, row) for row in rows)
    return written.getvalue()


def inert(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet could run, which makes it text."""
    return f"'{cell}" if FORMULA.match(cell) else cell


def with_new_columns(table: Table, numbers: Sequence[int], new: Mapping[str, Sequence[Any]]) -> str:
    """Write the table with more columns, which have a cell for each row in `numbers`.

    JSON Lines stay JSON Lines, and any other table becomes delimited text.
    """
    header = list(table.header)
    for name in new:
        while name in header:  # The table may hold another model's answers already.
            name += "_2"
        header.append(name)
    answers = dict(zip(numbers, zip(*new.values(), strict=True), strict=True))
    rows = [[*cells, *answers.get(number, [None] * len(new))] for number, cells in table.rows]
    if table.delimiter is None:
        records = (dict(zip(header, row, strict=True)) for row in rows)
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    written = [[as_text(cell) for cell in row] for row in [header, *rows]]
    if escaped := sum(inert(cell) != cell for row in written for cell in row):
        log.warning(
            f"{table.path}: an apostrophe was put before {counted(escaped, 'cells')} "
            "that a spreadsheet could run as a formula."
        )
    return as_csv(written, table.delimiter)
