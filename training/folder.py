"""A comparison's output folder, and the rule that one recipe never overwrites another's work."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import pooch

from savedmodels.scoring import WRITTEN
from training.recipe import Recipe
from training.run import Run
from zoo.errors import InputError
from zoo.files import make_folder
from zoo.registry import ATTENTION, DECODERS, ENCODERS

MARK = "runs/_comparison"  # Model names do not begin with an underscore.
DATA = "runs/_data"
REMEDY = "Choose another --out, or remove that folder to start again."


def run_of(out: Path, name: str, seed: int) -> Run:
    return Run(out / "runs" / name / f"seed-{seed}")


def run_settings(recipe: Recipe, name: str, data: Mapping[str, str]) -> dict[str, Any]:
    """All that decides a model's result. Files count by their content and not by their path."""
    model, settings = recipe.models[name], recipe.models[name].dump()
    if model.origin is not None:
        settings["from"] = pooch.file_hash(str(model.origin))
    if model.tokenizer is not None and model.tokenizer.model is not None:
        settings["tokenizer"]["model"] = pooch.file_hash(str(model.tokenizer.model))
    words = {str(value) for side in model.sides.values() for value in side.values()}
    used = {r[word].__module__ for r in (ATTENTION, ENCODERS, DECODERS) for word in words & set(r)}
    plugins = [pooch.file_hash(str(path)) for path in recipe.shared.plugins if str(path) in used]
    shared = recipe.shared.model_dump(mode="json", include={"task", "metric", "budget", "export"})
    return {"data": dict(data), **shared, **settings, "plugins": plugins}


@contextlib.contextmanager
def claimed(out: Path, settings: Mapping[str, dict[str, Any]], seeds: list[int]) -> Iterator[None]:
    """Hold `out`, if all the work in it belongs to these models with these settings.

    So a recipe may gain models and seeds, and one that never got anywhere may be corrected.
    """
    if not (out / MARK).exists():
        for name in (*WRITTEN, "recipe.yaml", "savedmodels", "runs"):
            if (out / name).exists():
                raise InputError(
                    f"{out / name} exists, and a comparison would overwrite it. "
                    "Choose another --out."
                )
    make_folder(out / MARK)
    lock = filelock.FileLock(out / MARK / "lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"{out} is in use by another run. Wait for it, or stop it.") from None
    try:
        _check_runs(out, settings, seeds)
        yield
    finally:
        lock.release()


def _check_runs(out: Path, settings: Mapping[str, dict[str, Any]], seeds: list[int]) -> None:
    ours = {run_of(out, name, seed).folder: settings[name] for name in settings for seed in seeds}
    for run in map(Run, sorted(out.glob("runs/*/seed-*"))):
        if not run.holds_work:
            continue
        if run.folder not in ours:
            raise InputError(
                f"{out} holds another recipe's results: this one has no "
                f"{run.folder.parent.name} with {run.folder.name.replace('-', ' ')}. {REMEDY}"
            )
        if key := _first_difference(run.settings(), ours[run.folder]):
            raise InputError(
                f"{out} holds another recipe's results: {run.folder.parent.name} was trained with "
                f"other `{key}`. {REMEDY}"
            )


def _first_difference(stored: Mapping[str, Any], current: Mapping[str, Any]) -> str | None:
    """Only stored keys count, so a release that adds a setting still resumes older runs."""
    for key, value in stored.items():
        if isinstance(value, Mapping) and isinstance(current.get(key), Mapping):
            if inner := _first_difference(value, current[key]):
                return f"{key}.{inner}"
        elif value != current.get(key):
            return key
    return None
