"""A table of text cells as Markdown, LaTeX and CSV, in each of which a cell stays text."""

import re
from collections.abc import Sequence

from zoo_io.tables.writing import as_csv

LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After \\ it would open a length, and a star would change the break.
    "*": "{*}",
}

WITH_INTERVAL = " [95%]"
GROUPED = re.compile(r"\d{1,3}(,\d{3})*(\.\d+)?")
DURATION, SECONDS = re.compile(r"([\d.]+) (s|min|h)"), {"s": 1, "min": 60, "h": 3600}

Rows = Sequence[Sequence[str]]  # the first is the header


def as_markdown(rows: Rows) -> str:
    def escaped(cell: str) -> str:
        return re.sub(r"[\\`*_|<>&$~]|\](?=[(\[])", r"\\\g<0>", " ".join(cell.split()))

    header, *lines = (f"| {' | '.join(map(escaped, row))} |\n" for row in rows)
    return "".join([header, "| --- |" + " ---: |" * (len(rows[0]) - 1) + "\n", *lines])


def as_latex(rows: Rows) -> str:
    def escaped(cell: str) -> str:
        return " ".join(cell.split()).translate(str.maketrans(LATEX))

    header, *lines = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([begin, header, r"\hline", *lines, "\\end{tabular}\n"])


def as_plain_csv(rows: Rows) -> str:
    """Each figure is a bare number in a cell of its own, so that a spreadsheet can work with it."""
    names, *figures = zip(*rows, strict=True)
    columns = [names, *(plain for column in figures for plain in _plain_columns(*column))]
    return as_csv(zip(*columns, strict=True))


def _plain_columns(heading: str, *cells: str) -> list[list[str]]:
    filled = [cell for cell in cells if cell]
    if heading.endswith(WITH_INTERVAL):
        name = heading.removesuffix(WITH_INTERVAL)
        parts = ([*re.findall(r"[-+]?\d[\d.]*", cell), "", "", ""][:3] for cell in cells)
        return [*map(list, zip([name, f"{name} low", f"{name} high"], *parts, strict=True))]
    if filled and all(DURATION.fullmatch(cell) for cell in filled):
        found = map(DURATION.fullmatch, cells)
        seconds = (f"{float(one[1]) * SECONDS[one[2]]:.0f}" if one else "" for one in found)
        return [[f"{heading}, s", *seconds]]
    if filled and all(" of " in cell and GROUPED.match(cell) for cell in filled):
        counts = (cell.replace(",", "").partition(" of ")[::2] for cell in cells)
        return [*map(list, zip([heading, "Of"], *counts, strict=True))]
    return [
        [heading, *(cell.replace(",", "") if GROUPED.fullmatch(cell) else cell for cell in cells)]
    ]


FORMATS = {"Markdown": as_markdown, "LaTeX": as_latex, "CSV": as_plain_csv}
