"""`zoo predict`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.arguments import Column, Encoding, Plugin, Sheet, columns, run_plugins
from zoo_io.exports.kernels import suit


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
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help="A classifier gives no label below this probability."),
    ] = None,
    align: Annotated[
        bool, typer.Option("--align", help="Word alignments for lines of `source ||| translation`.")
    ] = False,
    entities: Annotated[
        bool, typer.Option("--entities", help="A tagger's entities in raw text, as JSON.")
    ] = False,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each seed's image there, as PNG.")
    ] = None,
    plugin: Plugin = None,
) -> None:
    """Write one line of UTF-8 for each input line, in order, or a table with new columns.

    A PO, XLIFF or TMX file is written with its empty targets filled in and marked for review.
    """
    suit([savedmodel])
    from savedmodels.runtime.decoding import Decoding
    from savedmodels.runtime.prediction_job import PredictionJob
    from savedmodels.tasks.registry import PREDICTION
    from zoo_io.tables.table import FileSettings

    run_plugins(plugin)
    sampling = dict(temperature=temperature, top_k=top_k, top_p=top_p, seed=seed)
    job = PredictionJob(
        savedmodel=savedmodel,
        file=file,
        given_columns=columns(column),
        settings=FileSettings(sheet, encoding, languages.split(",") if languages else ()),
        decoding=Decoding.of(n_best, sampling),
        align=align,
        images=images,
    )
    task = PREDICTION[job.description["task"]]
    if threshold is not None:
        task = task.abstaining(threshold)
    if entities:
        task = task.finding_entities()
    for output in task.predict(job):
        sys.stdout.buffer.write(output)
        sys.stdout.buffer.flush()
