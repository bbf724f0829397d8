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


FORMATS = {"Markdown": as_markdown, "LaTeX": as_latex, "CSV": as_csv}
