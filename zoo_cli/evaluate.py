"""`zoo evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.arguments import Encoding, Out, assignments
from zoo_cli.printing import print_results


def command(
    test: Annotated[Path, typer.Option(metavar="FILE", help="The lines to translate.")],
    reference: Annotated[Path, typer.Option(metavar="FILE", help="Their right translations.")],
    out: Out,
    models: Annotated[list[Path] | None, typer.Argument(metavar="SAVEDMODEL")] = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help="Another tool's translations.")
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="For the verdict: bleu, chrf or exact_match.")
    ] = "bleu",
    encoding: Encoding = None,
) -> None:
    """Compare models that already exist."""
    import savedmodels

    results = savedmodels.evaluate(
        models or [],
        test=test,
        reference=reference,
        out=out,
        systems=assignments("--system", system),
        metric=metric,
        encoding=encoding,
    )
    print_results(results, out)
