"""`zoo predict`"""

import itertools
import sys
from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.arguments import Encoding

LINES_AT_ONCE = 2048


def command(
    savedmodel: Annotated[Path, typer.Argument(metavar="SAVEDMODEL")],
    file: Annotated[
        str, typer.Argument(metavar="[FILE]", help="A file of lines; standard input by default.")
    ] = "-",
    encoding: Encoding = None,
) -> None:
    """Write exactly one line of UTF-8 for each input line, in order."""
    from savedmodels.exported import Exported
    from zoo.data.lines import decode_lines
    from zoo.data.parallel import LineFile

    if file == "-":
        name, typed = "standard input", sys.stdin.isatty()
        lines = decode_lines(sys.stdin.buffer, name, encoding or "utf-8")
    else:
        name, typed, lines = file, False, iter(LineFile.check(file, encoding))
    model = Exported(savedmodel)
    number = 1
    while texts := list(itertools.islice(lines, 1 if typed else LINES_AT_ONCE)):
        model.warn_of_cuts(texts, name, number)
        sys.stdout.buffer.write("".join(f"{line}\n" for line in model.translate(texts)).encode())
        sys.stdout.buffer.flush()
        number += len(texts)
