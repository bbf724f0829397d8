"""`zoo train`"""

import typer

from zoo_cli.arguments import (
    Only,
    Out,
    Recipe,
    Replicas,
    Set,
    Workers,
    WorkerTimeout,
    recipe_options,
    strategy,
)


def command(
    recipe: Recipe,
    out: Out,
    set_: Set = None,
    only: Only = None,
    replicas: Replicas = None,
    workers: Workers = None,
    worker_timeout: WorkerTimeout = 60,
) -> None:
    """The same as compare, stopping after export."""
    options = recipe_options(recipe, set_, only)
    chosen = strategy(replicas, workers, worker_timeout)
    import training

    runs = training.train(recipe, out, strategy=chosen, **options)
    for run in runs:
        seed = "" if run.seed is None else f", seed {run.seed}"
        print(f"{run.name}{seed}: {run.savedmodel or f'failed. {run.error}'}")
    if any(run.error for run in runs):
        raise typer.Exit(1)
