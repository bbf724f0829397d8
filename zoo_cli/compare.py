"""`zoo compare`"""

from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.arguments import (
    Only,
    Recipe,
    Replicas,
    Set,
    Workers,
    WorkerTimeout,
    recipe_options,
    strategy,
)
from zoo_cli.printing import print_estimates, print_results


def command(
    recipe: Recipe,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write to.")] = None,
    set_: Set = None,
    only: Only = None,
    replicas: Replicas = None,
    workers: Workers = None,
    worker_timeout: WorkerTimeout = 60,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check it, and estimate time and memory.")
    ] = False,
) -> None:
    """Train, export and score a recipe's models. Run again, it resumes."""
    if out is None and not dry_run:
        raise typer.BadParameter("name the folder to write to.", param_hint="--out")
    options = recipe_options(recipe, set_, only)
    if dry_run or out is None:
        alone = strategy(replicas, 1, worker_timeout)
        from training.loop.dry_run import dry_run as estimate

        print_estimates(estimate(recipe, alone, **options))
        return
    chosen = strategy(replicas, workers, worker_timeout)
    import training

    results = training.compare(recipe, out, strategy=chosen, **options)
    if results.rows:  # Only the chief reports.
        print_results(results, out)
