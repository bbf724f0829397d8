"""A table of text cells as Markdown, LaTeX and CSV, in each of which a cell stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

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


def as_csv(rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(inert, row) for row in rows)
    return written.getvalue()


def inert(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet could run, which makes it text."""
    return f"'{cell}" if FORMULA.match(cell) else cell


FORMATS = {"Markdown": as_markdown, "LaTeX": as_latex, "CSV": as_csv}
