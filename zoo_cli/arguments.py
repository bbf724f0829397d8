"""Arguments that several commands take."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo_cli.launcher import cluster_variable, launch, local_share

Recipe = Annotated[
    str, typer.Argument(metavar="RECIPE", help="A YAML file, or a shipped recipe's name.")
]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in budget.steps=500."),
]
Only = Annotated[str | None, typer.Option(metavar="A,B", help="Train only these models.")]
Minutes = Annotated[
    float | None,
    typer.Option(metavar="N", help="For the whole command, downloads aside. Default for data: 10."),
]
Task = Annotated[str | None, typer.Option(metavar="NAME", help="If its guess is wrong.")]
Answer = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN", help="What to predict from the text; repeat it for several labels."
    ),
]
Replicas = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, max=64, help="Use N GPUs, not all; without any, split the CPU in N."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=64, help="Train in N processes on this machine."),
]
WorkerTimeout = Annotated[
    int,
    typer.Option(
        metavar="SECONDS", min=5, max=86400, help="How long to wait for a late or silent worker."
    ),
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of text that is not UTF-8, such as cp1252.")
]
Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FIELD=NAME",
        help="A table's column for a field, as in text=review. By default those trained on.",
    ),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Plugin = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A Python file that registers your own layers or task."),
]

log = logging.getLogger(__name__)


def run_plugins(paths: Sequence[Path] | None) -> None:
    if paths:
        from training.recipe.plugins import load_plugins

        load_plugins(paths)


def columns(given: Sequence[str] | None) -> dict[str, Any]:
    """`--column text=title --column text=body` joins two columns."""
    fields: dict[str, Any] = {}
    for one in given or ():
        ((field, name),) = assignments("--column", [one]).items()
        fields[field] = [*fields.get(field, []), name]
    return {field: names[0] if len(names) == 1 else names for field, names in fields.items()}


def assignments(flag: str, given: Sequence[str] | None) -> dict[str, str]:
    """Each NAME=VALUE of a repeated flag."""
    from zoo_io.errors import InputError

    pairs: dict[str, str] = {}
    for one in given or ():
        name, equals, value = one.partition("=")
        if not (name and equals):
            raise InputError(f"{flag} {one}: write it as NAME=VALUE.")
        if name in pairs:
            raise InputError(f"{flag} {name} is given twice. Leave one out.")
        pairs[name] = value
    return pairs


def recipe_options(
    recipe: str | Mapping[str, Any],
    set_: Sequence[str] | None,
    only: str | None,
    minutes: float | None,
) -> dict[str, Any]:
    """Return these flags as arguments of `training.compare`, after a first check."""
    from training.recipe.reading import check_top_level, read_yaml
    from zoo_io.errors import at_key

    overrides: dict[str, Any] = {} if minutes is None else {"budget.total_minutes": minutes}
    for key, value in assignments("--set", set_).items():
        with at_key(f"--set {key}"):
            overrides[key] = read_yaml(value)
    if not cluster_variable():  # In a cluster, a worker tells the others of its fault.
        check_top_level(recipe, overrides)
    names = [name.strip() for name in (only or "").split(",") if name.strip()]
    return {"overrides": overrides, "only": names}


def strategy(replicas: int | None, workers: int | None, timeout: int) -> Any:
    """`--replicas` and `--workers`. With several workers, this process only waits for them."""
    share = local_share()
    if share is None and workers is not None and (variable := cluster_variable()):
        if workers > 1:
            from zoo_io.errors import InputError

            raise InputError(
                f"{variable} describes a cluster, and --workers {workers} would start another on "
                f"this machine. Leave out --workers to join the cluster, or unset {variable}."
            )
        log.warning(f"{variable} describes a cluster, but this process works alone.")
    if share is None and workers is not None and workers > 1:
        raise typer.Exit(launch(workers))
    from training.distributed.strategies import choose_strategy

    return choose_strategy(replicas, timeout, alone=workers == 1, share=share)
