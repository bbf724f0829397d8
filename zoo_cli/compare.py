"""`zoo compare`"""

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
from zoo_cli.printing import print_results


def command(
    recipe: Recipe,
    out: Out,
    set_: Set = None,
    only: Only = None,
    replicas: Replicas = None,
    workers: Workers = None,
    worker_timeout: WorkerTimeout = 60,
) -> None:
    """Train, export and score a recipe's models. Run again, it resumes."""
    chosen = strategy(replicas, workers, worker_timeout)
    import training

    results = training.compare(recipe, out, strategy=chosen, **recipe_options(set_, only))
    if results.rows:  # Only the chief reports.
        print_results(results, out)
