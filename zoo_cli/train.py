"""`zoo train`"""

import time

import typer

from zoo_cli.arguments import (
    Minutes,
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
    minutes: Minutes = None,
    set_: Set = None,
    only: Only = None,
    replicas: Replicas = None,
    workers: Workers = None,
    worker_timeout: WorkerTimeout = 60,
) -> None:
    """The same as compare, stopping after export."""
    started, options = time.monotonic(), recipe_options(recipe, set_, only, minutes)
    chosen = strategy(replicas, workers, worker_timeout)
    import training

    runs = training.train(recipe, out, strategy=chosen, started=started, **options)
    for run in runs:
        seed = "" if run.seed is None else f", seed {run.seed}"
        print(f"{run.name}{seed}: {run.savedmodel or f'failed. {run.error}'}")
    if any(run.error for run in runs):
        raise typer.Exit(1)
