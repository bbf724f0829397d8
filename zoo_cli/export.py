"""`zoo export`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zoo_cli.arguments import Out, Plugin, run_plugins
from zoo_io.exports.formats import FormatName, check_format


def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A .keras file, or a Hugging Face name or folder. Several make an ensemble.",
        ),
    ],
    out: Out,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Its own by default; or another, such as fill-mask or embed."
        ),
    ] = None,
    pairs: Annotated[
        bool, typer.Option("--pairs", help="A Hugging Face head reads pairs of texts.")
    ] = False,
    prompt: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            help="What a T5 or a sentence encoder puts before each text, or that prompt's name.",
        ),
    ] = None,
    format: Annotated[
        FormatName,
        typer.Option(help="All but a SavedModel run without TensorFlow, and need their extra."),
    ] = "savedmodel",
    precision: Annotated[
        Literal["float32", "bfloat16", "int8"],
        typer.Option(help="Of its matrices. An int8 SavedModel needs XLA."),
    ] = "float32",
    xla: Annotated[
        bool, typer.Option("--xla", help="Compile it: faster, once it has met each shape.")
    ] = False,
    plugin: Plugin = None,
) -> None:
    """Write a SavedModel that takes raw text, or a model and its tokenizer in another format."""
    check_format(format, precision, xla)
    from training.loop.signals import Signals
    from zoo import Ensemble, InputError
    from zoo.tasks.loading import load_as
    from zoo_io.exports.folder import stored_description
    from zoo_io.files import is_empty

    # An export may be the only copy of a model, and a command is easily run twice.
    if not is_empty(out):
        raise InputError(f"{out} is not empty. Choose another --out, or remove it.")
    if exports := [source for source in sources if stored_description(Path(source))]:
        raise InputError(
            f"{exports[0]} is an export already. Give what it was made from: a Hugging Face name, "
            "or a comparison's runs/NAME/seed-N/model.keras."
        )
    run_plugins(plugin)
    first, *others = models = [load_as(source, task, pairs, prompt) for source in sources]
    model = Ensemble(models) if others else first
    with Signals():  # SIGTERM then unwinds the stack, which removes the draft.
        model.export(out, format, precision=precision, xla=xla)
        print(out, flush=True)
        if precision != "float32" or xla:
            from zoo_cli.export_timing import compare_with_float32

            compare_with_float32(model, out)
