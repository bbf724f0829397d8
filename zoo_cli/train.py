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
    chosen = strategy(replicas, workers, worker_timeout)
    import training

    runs = training.train(recipe, out, strategy=chosen, **recipe_options(set_, only))
    for run in runs:
        seed = "" if run.seed is None else f", seed {run.seed}"
        print(f"{run.name}{seed}: {run.savedmodel or f'failed. {run.error}'}")
    if any(run.error for run in runs):
        raise typer.Exit(1)
