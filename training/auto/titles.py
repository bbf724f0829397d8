"""Telling a table's header from a title above it that has as many cells."""

import dataclasses

from training.auto.column_kinds import SAMPLED_CELLS, columns_of, is_a_cell, usual_names
from zoo_io.tables.cells import has_value
from zoo_io.tables.headers import HEADER_WITHIN
from zoo_io.tables.table import Table

TELLING_KINDS = ("label", "several labels", "grade", "number", "time")


def header_among_rows(table: Table) -> list[str] | None:
    """Return the row that is the real header, if `table.header` is only a title.

    Such a row is unlike those below it in every column. It also has more of the usual names than
    the title has or, where neither has any, it comes next or after an empty row.
    """
    if table.delimiter is None:
        return None
    header, usual_above = None, usual_names(table.header)
    for index, (number, cells) in enumerate(table.rows):
        if number > HEADER_WITHIN:
            break
        if not all(isinstance(cell, str) for cell in filter(has_value, cells)):
            continue
        names = [cell or "" for cell in cells]
        starts_a_block = index == 0 or table.rows[index - 1][0] < number - 1
        if usual_names(names) > usual_above or (starts_a_block and not usual_above):
            below = table.rows[index + 1 :][:SAMPLED_CELLS]
            if _is_unlike_its_rows(dataclasses.replace(table, header=names, rows=below)):
                header, usual_above = [name for name in names if name.strip()], usual_names(names)
    return header


def _is_unlike_its_rows(table: Table) -> bool:
    columns = [column for column in columns_of(table) if column.name.strip()]
    # Among texts alone, only its names can show that a row is a header.
    is_telling = usual_names(table.header) or any(one.kind in TELLING_KINDS for one in columns)
    return len(columns) > 1 and bool(is_telling) and not any(map(is_a_cell, columns))
