"""`zoo evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.arguments import (
    Column,
    Encoding,
    Out,
    Plugin,
    Sheet,
    assignments,
    columns,
    run_plugins,
)
from zoo_cli.printing import print_results


def command(
    test: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="Lines to translate, a table, tagged words, trees or text."
        ),
    ],
    out: Out,
    models: Annotated[list[Path] | None, typer.Argument(metavar="SAVEDMODEL")] = None,
    reference: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The right answer to each line; may be repeated."),
    ] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help="Another tool's answers.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For the verdict, such as chrf. By default the recipe's."
        ),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help="The most that a cheaper model, or one that is held against --baseline, may "
            "lose, in the metric's units. By default the recipe's.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Exit with 4 if another model is clearly worse than this one by more than the "
            "margin. An export's path will do as its name.",
        ),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed only if the zoo wrote no SAVEDMODEL.")
    ] = None,
    labels: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="What the outputs of a model that the zoo did not write stand for."
        ),
    ] = None,
    column: Column = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    links: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Word alignments, for the alignment error rate."),
    ] = None,
    languages: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Source and target in a TMX, XLIFF or PO file."),
    ] = None,
    plugin: Plugin = None,
) -> None:
    """Compare models that already exist."""
    import savedmodels

    if any(path.suffix == ".keras" for path in models or ()):
        import zoo  # noqa: F401 (it registers the layers that such a file holds)

    run_plugins(plugin)
    results = savedmodels.evaluate(
        models or [],
        test=test,
        reference=reference,
        out=out,
        systems=assignments("--system", system),
        metric=metric,
        margin=margin,
        encoding=encoding,
        task=task,
        columns=columns(column),
        sheet=sheet,
        links=links,
        languages=languages.split(",") if languages else (),
        baseline=baseline,
        labels=[label.strip() for label in labels.split(",")] if labels else (),
    )
    print_results(results, out)
