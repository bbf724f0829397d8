"""`zoo train`"""

import typer

from zoo_cli.arguments import Only, Out, Recipe, Set, recipe_options


def command(recipe: Recipe, out: Out, set_: Set = None, only: Only = None) -> None:
    """The same as compare, stopping after export."""
    import training

    runs = training.train(recipe, out, **recipe_options(set_, only))
    for run in runs:
        seed = "" if run.seed is None else f", seed {run.seed}"
        print(f"{run.name}{seed}: {run.savedmodel or f'failed. {run.error}'}")
    if any(run.error for run in runs):
        raise typer.Exit(1)
