"""The rows of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterator, Sequence

from zoo_io.errors import InputError
from zoo_io.tables.headers import HEADER_WITHIN, Header, find_header, missing_column
from zoo_io.text.lines import MAX_LINE_CHARACTERS, PathLike

DELIMITERS = ",;\t|"
SAMPLED_LINES, SAMPLED_CHARACTERS = 200, 5000  # what clevercsv sees of a file, and of each line
QUOTED = re.compile(r'"([^"]*+(?:""[^"]*+)*+)"')
QUOTED_TSV_CELL = re.compile(rf"(?<![^\t\n]){QUOTED.pattern}(?![^\t\n])")


def read_delimited(
    path: PathLike, lines: Sequence[str], columns: Sequence[str], usual_delimiter: str
) -> tuple[Header, list[list[str]], str]:
    """Return the header that has `columns`, the rows below it, and the delimiter.

    `usual_delimiter` is that of the file's suffix, for a table of one column.
    """
    top = [line.replace("\r", " ") + "\n" for line in lines[: 2 * HEADER_WITHIN]]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS, sum(map(len, top))))
    delimiter = _delimiter_between(columns, top, usual_delimiter) if columns else None
    delimiter = delimiter or _detected_delimiter(lines) or usual_delimiter
    top_rows = _row_on_each_line(top, delimiter)
    if not (found := find_header(top_rows, columns)):
        raise missing_column(path, [top_rows], columns)
    if len(found.names) == 1:
        delimiter = usual_delimiter
    body = lines[found.start :]  # A title need not follow the rules for quotes.
    if delimiter == "\t" and _is_unquoted(body):
        rows = [line.split("\t") if line else [] for line in body]
    else:
        rows = list(_parse(path, body, found.start, delimiter))
    own = find_header(rows, columns) or Header(rows[0], 0, 1)
    header = Header(own.names, found.start + own.start, found.start + own.end)
    return header, rows[own.end :], delimiter


def _delimiter_between(columns: Sequence[str], top: Sequence[str], usual: str) -> str | None:
    """Return the delimiter of the first row that has `columns`, if there is such a row."""
    starts = {
        delimiter: header.start
        for delimiter in dict.fromkeys(usual + DELIMITERS)
        if (header := find_header(_row_on_each_line(top, delimiter), columns))
    }
    return min(starts, key=starts.__getitem__, default=None)


def _detected_delimiter(lines: Sequence[str]) -> str | None:
    """Return the delimiter that clevercsv finds.

    Its quote character is not used, because it depends on the sample: for the STS benchmark's
    CSV it finds none, and for GoEmotions' unquoted TSV it finds one.
    """
    import clevercsv  # It is slow to import, and most commands read no such file.

    sample = "\n".join(line[:SAMPLED_CHARACTERS] for line in lines[:SAMPLED_LINES])
    dialect = clevercsv.Detector().detect(sample.replace("\r", " "), delimiters=list(DELIMITERS))
    return dialect.delimiter if dialect else None


def _row_on_each_line(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """Return the row that would start on each line; a cell in quotes may go on below it."""
    return [
        next(csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True))
        for start in range(len(lines))
    ]


def _is_unquoted(lines: Sequence[str]) -> bool:
    """Return whether a TSV's quotes are text, as its standard has it, and not a spreadsheet's.

    clevercsv cannot tell: if one line opens a quote and a later one closes it, it prefers the
    reading that swallows the rows between them.
    """
    text, rows = "\n".join(lines), [line.split("\t") for line in lines if line.strip("\t")]
    if QUOTED_TSV_CELL.match(text) or any(any(cells[len(rows[0]) :]) for cells in rows):
        return False
    if all(len(cells) == len(rows[0]) for cells in rows):
        return any('"' in cell and not QUOTED.fullmatch(cell) for cells in rows for cell in cells)
    # A short line is a row that lacks its last cells, or part of a quoted cell with a line break.
    # Count the signs of each: a "cell" with both a tab and a line break has swallowed rows.
    quoted = [cell for cell in QUOTED_TSV_CELL.findall(text) if re.search('["\t\n]', cell)]
    swallowing = sum("\t" in cell and "\n" in cell for cell in quoted)
    stray = swallowing + QUOTED_TSV_CELL.sub("", text).count('"')
    return stray > len(quoted) - swallowing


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
