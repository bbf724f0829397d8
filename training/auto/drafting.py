"""A first recipe for a user's files."""

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from training.auto.guessing import guess_task
from training.auto.user_files import UserFiles
from training.data.loading import load_data
from training.recipe.reading import RawRecipe, parse_top_level, read_yaml
from training.recipe.top_level import TOTAL_MINUTES
from training.tasks.drafting import as_flow
from training.tasks.registry import TRAINING
from zoo_io.errors import InputError
from zoo_io.wording import joined, listed

PARTS = {"valid": "valid|validation|val|dev", "test": "test"}

log = logging.getLogger(__name__)


def draft_recipe(
    files: Sequence[Path],
    folder: Path,
    task: str | None,
    sheet: str | None,
    encoding: str | None,
    plugins: Sequence[Path] = (),
    answers: Sequence[str] = (),
) -> str:
    """Return a recipe to be saved in `folder`, whose data has been read without a fault."""
    given = UserFiles(files, sheet, encoding, answers)
    chosen, guess, unread = guess_task(given, TRAINING[task] if task else None)
    lines = [f"# Guessed from {guess.why}."]
    if unread:
        note = (
            f"This recipe does not read the {listed('column', [*map(repr, unread)], len(unread))}."
        )
        log.warning(f"{files[0]}: {note}")
        lines.append(f"# {note}")
    if guess.answers and not answers and (unread or "features" in guess.data["columns"]):
        predicted = joined([*map(repr, guess.answers)])
        lines.append(f"# It predicts {predicted}. For another column, give --answer NAME.")
    lines += [f"task: {chosen.name}", *chosen.drafting.required_lines(given, guess)]

    def with_data(start: Path) -> list[str]:
        data = {
            **_parts(files, guess.paired, start),
            **guess.data,
            "sheet": sheet,
            "encoding": encoding,
        }
        keys = (f"  {key}: {as_flow(value)}" for key, value in data.items() if value)
        return [*lines, "data:  # What is missing (valid, test) is held out of train.", *keys]

    drafting, values = chosen.drafting, read_yaml("\n".join(with_data(Path())))
    values |= {} if drafting.is_automatic else {"models": {"any": {}}}
    corpus = load_data(parse_top_level(RawRecipe(values, Path.cwd())))
    total = f"budget: {{total_minutes: {TOTAL_MINUTES:g}}}  # for the whole comparison"
    rest = drafting.lines_for(corpus)
    rest.append(total if drafting.is_automatic else drafting.budget_line(corpus))
    if plugins:
        rest.append(f"plugins: {as_flow([_relative(path, folder) for path in plugins])}")
    rest.append("seeds: [1]  # With [1, 2, 3] the verdict covers the luck of training too.")
    models = ["models:", *(f"  {line}" for line in drafting.model_lines(corpus))]
    if drafting.is_automatic:
        own = (f"# {line}" for line in models)
        models = ["models: auto  # It chooses what fits the time. Or name your own:", *own]
    return "\n".join([*with_data(folder), *rest, *models, ""])


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()


def _parts(files: Sequence[Path], paired: bool, start: Path) -> dict[str, Any]:
    """Sort files into `train`, `valid` and `test` by their names, with paths from `start` on."""
    paths = [_relative(path, start) for path in files]
    parts: dict[str, list[Any]] = {"train": [], "valid": [], "test": []}
    for number in range(0, len(files), 1 + paired):
        words = re.split(r"[^a-z]+", files[number].name.lower())
        named = (part for part, names in PARTS.items() if {*names.split("|")} & {*words})
        pair = dict(zip(("source", "target"), paths[number : number + 2], strict=False))
        parts[next(named, "train") if len(files) > 1 + paired else "train"].append(
            pair if paired else paths[number]
        )
    if not parts["train"]:
        raise InputError(
            "by their names, these are all validation or test files. Add one to train on."
        )
    return {part: one[0] if len(one) == 1 else one for part, one in parts.items() if one}
