"""`zoo compare`"""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo_cli.arguments import (
    Answer,
    Encoding,
    Minutes,
    Only,
    Plugin,
    Replicas,
    Set,
    Sheet,
    Task,
    Workers,
    WorkerTimeout,
    recipe_options,
    run_plugins,
    strategy,
)
from zoo_cli.printing import print_estimates, print_results

RECIPE_SUFFIXES = (".yaml", ".yml")


def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Your data, as for `zoo init`; or a recipe: a YAML file, or a shipped one's name.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The folder to write to. Default: out/ and the file's name."
        ),
    ] = None,
    minutes: Minutes = None,
    task: Task = None,
    answer: Answer = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    plugin: Plugin = None,
    set_: Set = None,
    only: Only = None,
    replicas: Replicas = None,
    workers: Workers = None,
    worker_timeout: WorkerTimeout = 60,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only check it, and estimate time and memory.")
    ] = False,
) -> None:
    """Train, export and score models, and say which to ship. Run again, it resumes."""
    started = time.monotonic()
    recipe: Any = files[0]
    if _are_data(files):
        run_plugins(plugin)
        recipe = _drafted([*map(Path, files)], task, sheet, encoding, plugin or [], answer or [])
    else:
        flags = dict(task=task, answer=answer, sheet=sheet, encoding=encoding, plugin=plugin)
        for flag in (flag for flag, value in flags.items() if value):
            raise typer.BadParameter("a recipe says this itself.", param_hint=f"--{flag}")
    options = recipe_options(recipe, set_, only, minutes)
    if dry_run:
        alone = strategy(replicas, 1, worker_timeout)
        from training.loop.dry_run import dry_run as estimate

        print_estimates(estimate(recipe, alone, **options))
        return
    out = out or Path("out", Path(files[0]).resolve().stem)
    chosen = strategy(replicas, workers, worker_timeout)
    import training

    results = training.compare(recipe, out, strategy=chosen, started=started, **options)
    if results.rows:  # Only the chief reports.
        print_results(results, out)


def _are_data(files: list[str]) -> bool:
    """Return False for a recipe: a YAML file, a shipped one, or any file that names a task."""
    from training.recipe.reading import SHIPPED, names_a_task
    from zoo_io.errors import InputError

    recipes = [
        name
        for name in files
        if (path := Path(name)).suffix.lower() in RECIPE_SUFFIXES
        or (names_a_task(path) if path.is_file() else name in SHIPPED)
        or not (path.suffix or path.exists())
    ]
    if recipes and len(files) > 1:
        raise InputError(f"give one recipe or some data files, and not {recipes[0]} beside others.")
    return not recipes


def _drafted(
    files: list[Path],
    task: str | None,
    sheet: str | None,
    encoding: str | None,
    plugins: list[Path],
    answers: list[str],
) -> dict[str, Any]:
    """Return the recipe that `zoo init` would write, with a total, and show its guesses."""
    from training.auto.drafting import draft_recipe
    from training.recipe.reading import read_yaml
    from training.recipe.top_level import TOTAL_MINUTES
    from training.tasks.drafting import as_flow

    text = draft_recipe(files, Path(), task, sheet, encoding, plugins, answers)
    recipe = read_yaml(text) | {"budget": {"total_minutes": TOTAL_MINUTES}}
    columns = recipe["data"].get("columns")
    reading = f", with the columns {as_flow(columns)}" if columns else ""
    own = recipe.keys() - {"task", "data", "budget", "seeds", "models", "plugins"}
    reading += "".join(f", {key}: {as_flow(recipe[key])}" for key in sorted(own))
    flags = "--task or --answer" if columns else "--task"
    print(
        f"{text.splitlines()[0].removeprefix('# ')}\n"
        f"The task is {recipe['task']}{reading}. If that is wrong, give {flags}, or edit what "
        "`zoo init` drafts.",
        file=sys.stderr,
    )
    return dict(recipe)
