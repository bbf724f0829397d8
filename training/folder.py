"""A comparison's output folder, and the rule that one recipe never overwrites another's work."""

import contextlib
import logging
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import pooch
import yaml

from savedmodels.scoring import WRITTEN
from training.recipe import Recipe
from training.run import Run
from zoo.errors import InputError
from zoo.files import make_folder, remove_drafts, write_text
from zoo.registry import ATTENTION, DECODERS, ENCODERS

MARK = "runs/_comparison"  # Model names do not begin with an underscore.
DATA = "runs/_data"

log = logging.getLogger(__name__)


def run_of(out: Path, name: str, seed: int) -> Run:
    return Run(out / "runs" / name / f"seed-{seed}")


def trial_of(out: Path, name: str, number: int) -> Run:
    return Run(out / "runs" / name / f"trial-{number}")


def run_settings(recipe: Recipe, name: str, data: Mapping[str, str]) -> dict[str, Any]:
    """All that decides a model's result. Files count by their content and not by their path."""
    model, settings = recipe.models[name], recipe.models[name].dump()
    del settings["training"]["micro_batch_tokens"]  # It suits the machine, like the workers.
    if model.origin is not None:
        settings["from"] = pooch.file_hash(str(model.origin))
    if model.pretrained is not None and (source := Path(model.pretrained)).exists():
        files = [source] if source.is_file() else sorted(source.glob("model*"))
        settings["pretrained"] = [pooch.file_hash(str(file)) for file in files if file.is_file()]
    if model.tokenizer is not None and model.tokenizer.model is not None:
        settings["tokenizer"]["model"] = pooch.file_hash(str(model.tokenizer.model))
    words = {str(value) for side in model.sides.values() for value in side.values()}
    used = {r[word].__module__ for r in (ATTENTION, ENCODERS, DECODERS) for word in words & set(r)}
    plugins = [pooch.file_hash(str(path)) for path in recipe.shared.plugins if str(path) in used]
    keys = {"task", "metric", "budget", "export", *(["forecast"] if recipe.shared.forecast else [])}
    shared = recipe.shared.model_dump(mode="json", include=keys)
    shared.get("forecast", {}).pop("season", None)  # Only a baseline depends on it.
    del shared["export"]["also"]  # More exports may be asked of a finished run.
    trials = [values for values, _ in recipe.trials.get(name, ())]
    tried = {"seed": recipe.shared.seeds[0], "trials": trials} if trials else None
    return {"data": dict(data), **shared, **settings, "plugins": plugins, "tune": tried}


def write_recipe(out: Path, recipe: Recipe) -> None:
    """Write `recipe.yaml`. If the user has edited the one that is there, a copy is kept."""
    path, last_written = out / "recipe.yaml", out / MARK / "recipe.yaml"
    if last_written.exists() and path.exists() and path.read_bytes() != last_written.read_bytes():
        kept = shutil.copy(path, out / f"recipe.{pooch.file_hash(str(path))[:8]}.yaml")
        log.warning(f"{path} is written anew; your edited one is kept as {kept}.")
    text = yaml.safe_dump(recipe.dump(), sort_keys=False, allow_unicode=True)
    write_text(last_written, text)
    write_text(path, text)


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
        remove_drafts(out)
        yield
    finally:
        lock.release()


def _check_runs(out: Path, settings: Mapping[str, dict[str, Any]], seeds: list[int]) -> None:
    ours = {run_of(out, name, seed).folder: settings[name] for name in settings for seed in seeds}
    tried = [path for path in out.glob("runs/*/trial-*") if path.parent.name in settings]
    ours |= {path: settings[path.parent.name] for path in tried}
    for run in map(Run, sorted([*out.glob("runs/*/seed-*"), *out.glob("runs/*/trial-*")])):
        if not run.holds_work:
            continue
        name, seed = run.folder.parent.name, run.folder.name.replace("-", " ")
        foreign = f"{out} holds another recipe's results"
        if run.folder not in ours:
            raise InputError(
                f"{foreign}: this one has no {name} with {seed}. Choose another --out, or keep it "
                "in the recipe; --only picks what is trained."
            )
        if change := first_change({"tune": None} | run.settings(), ours[run.folder]):
            key, before, now = change
            if key.startswith("data."):
                raise InputError(
                    f"{foreign}: the text of `{key}`, or what is split off it, has changed. "
                    "Choose another --out, or score the exports on new data with `zoo evaluate`."
                )
            if key in ("export.precision", "export.xla"):
                raise InputError(
                    f"{foreign}: {name} was exported with `{key}` {before}, not {now}. "
                    f"For another export without training, run `zoo export {run.keras}`."
                )
            raise InputError(
                f"{foreign}: {name} was trained with `{key}` {before}, not {now}. "
                "Choose another --out, or add the changed model under a new name."
            )


def first_change(
    stored: Mapping[str, Any], current: Mapping[str, Any], where: str = ""
) -> tuple[str, Any, Any] | None:
    """Only stored keys count, so a release that adds a setting still resumes older runs."""
    for key, value in stored.items():
        if isinstance(value, Mapping) and isinstance(current.get(key), Mapping):
            if inner := first_change(value, current[key], f"{where}{key}."):
                return inner
        elif value != current.get(key):
            return where + key, value, current.get(key)
    return None
