"""`zoo init`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from zoo_cli.arguments import Answer, Encoding, Plugin, Sheet, Task, run_plugins


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Your data; a source before its target.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The recipe to write.")] = Path(
        "recipe.yaml"
    ),
    task: Task = None,
    answer: Answer = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    plugin: Plugin = None,
) -> None:
    """Look at your files, and write a commented recipe for them."""
    from training.auto.drafting import draft_recipe
    from zoo_io.errors import InputError
    from zoo_io.files import write_text

    if out.exists():
        raise InputError(f"{out} exists. Choose another --out, or remove it.")
    run_plugins(plugin)
    text = draft_recipe(files, out.parent, task, sheet, encoding, plugin or (), answer or ())
    write_text(out, text)
    recipe = shlex.quote(str(out))
    print(f"{text}\nWrote {out}. Next: zoo compare {recipe} --out out/mine")
