"""`zoo predict`"""

import functools
import select
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.arguments import Column, Encoding, Sheet, columns
from zoo_cli.kernels import suit

LINES_AT_ONCE = 2048


def command(
    savedmodel: Annotated[Path, typer.Argument(metavar="SAVEDMODEL")],
    file: Annotated[
        str,
        typer.Argument(
            metavar="[FILE]", help="Lines, a table, or PO, XLIFF or TMX. Default: stdin."
        ),
    ] = "-",
    column: Column = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    languages: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The source and target in a PO, XLIFF or TMX file."),
    ] = None,
    n_best: Annotated[
        int | None, typer.Option(metavar="N", help="A JSON list of N outputs for each input.")
    ] = None,
    temperature: Annotated[
        float | None, typer.Option(metavar="T", help="Sample. Below 1 is safer, and 0 is greedy.")
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(metavar="K", help="Sample from the K likeliest tokens.")
    ] = None,
    top_p: Annotated[
        float | None, typer.Option(metavar="P", help="Sample from those that hold this share.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Sample with this seed.")] = None,
    align: Annotated[
        bool, typer.Option("--align", help="Word links for lines of `source ||| translation`.")
    ] = False,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each seed's image there, as PNG.")
    ] = None,
) -> None:
    """Write one line of UTF-8 for each input line, in order, or a table with new columns.

    A PO, XLIFF or TMX file is written with its empty targets filled in and marked for review.
    """
    suit([savedmodel])
    from savedmodels.runtime.exported import Exported, columns_to_read, trained_columns
    from savedmodels.runtime.generation import Request, align_lines
    from savedmodels.runtime.prediction import predict_images, predict_lines, predict_table
    from savedmodels.tasks.forecast.running import predict_series
    from savedmodels.tasks.translate.documents import predict_document
    from zoo_io.documents.translations import TRANSLATIONS
    from zoo_io.errors import InputError
    from zoo_io.exports.folder import read_description
    from zoo_io.tables.table import BINARY_TABLES, TABLES, read_table, suffix
    from zoo_io.text.lines import decode_lines
    from zoo_io.text.parallel import LineFile

    described = read_description(savedmodel)
    request = Request.of(n_best, dict(temperature=temperature, top_k=top_k, top_p=top_p, seed=seed))
    if align and (request or column):
        raise InputError("--align reads lines, and neither samples nor lists. Give it alone.")

    paints = described["task"] == "generate-images"
    if (images and not paints) or (paints and (column or suffix(file) in TABLES)):
        raise InputError("--images is for a model of images, and that reads lines of seeds.")

    def load() -> Exported:
        model = Exported(savedmodel)
        if request:
            request.check(model)
        return model

    if suffix(file) in TRANSLATIONS:
        if align or column:
            raise InputError(f"--align and --column do not apply to {file}. Leave them out.")
        named = languages.split(",") if languages else ()
        sys.stdout.buffer.write(predict_document(load(), file, named, encoding, request))
        sys.stdout.buffer.flush()
        return
    if languages:
        raise InputError("--languages is for a PO, XLIFF or TMX file. Leave it out.")

    # A translator reads other text as lines, unless it is told or was trained on columns.
    reads_tables = described["task"] != "translate" or trained_columns(described)
    forecasts = described["task"] == "forecast"
    needs_table = column or forecasts or "sources" in described or suffix(file) in BINARY_TABLES
    if needs_table or (reads_tables and not align and suffix(file) in TABLES):
        if file == "-":
            raise InputError("a table cannot come from standard input. Give its file.")
        wanted = columns_to_read(described, columns(column))
        if forecasts:
            _write(predict_series(load(), wanted.read_series(file, sheet, encoding), file))
            return
        inputs = wanted.inputs(described["task"])
        names = [name for one in inputs for name in one]
        table = read_table(file, names, sheet=sheet, encoding=encoding)
        _write(predict_table(load(), table, inputs, request))
        return

    if file == "-":
        name = "standard input"
        lines = decode_lines(sys.stdin.buffer, name, encoding or "utf-8")
    else:
        name, lines = file, iter(LineFile.check(file, encoding))
    model, number = load(), 1
    answer: Callable[..., list[str]] = functools.partial(predict_lines, request=request)
    if align or paints:
        answer = align_lines if align else functools.partial(predict_images, folder=images)
    for texts in _arrived(lines, from_stdin=file == "-"):
        _write("".join(f"{line}\n" for line in answer(model, texts, name, number)))
        number += len(texts)


def _arrived(lines: Iterable[str], from_stdin: bool) -> Iterator[list[str]]:
    """As many lines as there are: a person or a program may wait for the answer to each."""
    texts = []
    for line in lines:
        texts.append(line)
        waiting = from_stdin and not select.select([sys.stdin], [], [], 0)[0]
        if waiting or len(texts) == LINES_AT_ONCE:
            yield texts
            texts = []
    if texts:
        yield texts


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
