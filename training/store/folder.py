"""A comparison's output folder, and the rule that one recipe never overwrites another's work."""

import contextlib
import itertools
import logging
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import pooch
import yaml

from savedmodels.scoring import WRITTEN
from training.recipe.loading import Recipe
from training.store.run import Run
from training.store.run_settings import check_unchanged, first_change, other_data
from zoo_io.errors import InputError
from zoo_io.exports.folder import check_destination, stored_description
from zoo_io.files import is_empty, make_folder, remove_drafts, write_text

MARK = "runs/_comparison"  # Model names do not begin with an underscore.
DATA = "runs/_data"
BASELINES = f"{MARK}/baselines"
OUTDATED = f"{MARK}/outdated"

log = logging.getLogger(__name__)


def run_of(out: Path, name: str, seed: int) -> Run:
    return Run(out / "runs" / name / f"seed-{seed}")


def trial_of(out: Path, name: str, number: int) -> Run:
    return Run(out / "runs" / name / f"trial-{number}")


def runs_with_work(out: Path) -> list[Run]:
    folders = sorted([*out.glob("runs/*/seed-*"), *out.glob("runs/*/trial-*")])
    return [run for run in map(Run, folders) if run.holds_work]


def format_1_models(out: Path) -> dict[str, str]:
    """Return the models that have a run which was begun in format 1, each with its metric."""
    runs = runs_with_work(out) if (out / MARK).exists() else []
    return {run.folder.parent.name: run.settings()["metric"] for run in runs if run.format_1}


def set_results_aside(out: Path, name: str) -> None:
    """Move the results and the report away if they describe an export that is to be replaced."""
    results = out / "results.json"
    if not results.exists() or f'"savedmodels/{name}"'.encode() not in results.read_bytes():
        return
    numbered = (out / OUTDATED / str(number) for number in itertools.count(1))
    aside = next(folder for folder in numbered if not folder.exists())
    make_folder(aside)
    for written in sorted(WRITTEN, key=results.name.__eq__):  # results.json goes last.
        if (out / written).exists():
            (out / written).rename(aside / written)
    log.info(f"The results describe an earlier export of {name}, so they move to {aside}.")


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
def claimed(out: Path) -> Iterator[None]:
    """Hold `out`, if it is a comparison's folder or holds nothing that one would overwrite."""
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
        remove_drafts(out, recursive=True)
        yield
    finally:
        lock.release()


def check_work(
    out: Path,
    recipe: Recipe,
    settings: Mapping[str, dict[str, Any]],
    picked: Collection[str],
    digests: Mapping[str, str],
) -> None:
    """Refuse the folder unless all the work in it belongs to these models with these settings.

    So a recipe may gain models, seeds and budget, and one that never got anywhere may be corrected.
    """
    _check_runs(out, settings, recipe.shared.seeds)
    for name in recipe.models:
        _check_exports(out, name, recipe, name in picked)
    _check_baselines(out, recipe.task.scoring.baselines, digests)


def _check_runs(out: Path, settings: Mapping[str, dict[str, Any]], seeds: list[int]) -> None:
    for run in runs_with_work(out):
        name, (kind, _, number) = run.folder.parent.name, run.folder.name.partition("-")
        if name not in settings or (kind == "seed" and number not in map(str, seeds)):
            raise InputError(
                f"{out} holds another recipe's results: this one has no {name} with {kind} "
                f"{number}. Choose another --out, or keep it in the recipe; --only picks what is "
                "trained."
            )
        check_unchanged(run, settings[name], out)


def _check_exports(out: Path, name: str, recipe: Recipe, picked: bool) -> None:
    """Refuse to replace an export that no run could give again."""
    runs = {seed: run_of(out, name, seed) for seed in recipe.shared.seeds}
    trained = {seed: run for seed, run in runs.items() if run.trained}
    if not picked and not trained:
        return
    weights = {stored_description(run.savedmodel).get("weights") for run in trained.values()}
    for own in [name, *(f"{name}-{precision}" for precision in recipe.shared.export.also)]:
        path = out / "savedmodels" / own
        check_destination(path)
        described = stored_description(path)
        seeds = (described.get("recipe") or {}).get("seeds", ())
        backed = described.get("weights") in weights or trained.keys() & set(seeds)
        if not is_empty(path) and not (backed if described else trained):
            raise InputError(
                f"{path} may be the only copy of its model, since {out / 'runs' / name} does not "
                f"hold the run that made it. To train {name} anew, move that export elsewhere or "
                "remove it, or choose another --out."
            )


def _check_baselines(out: Path, names: Sequence[str], data: Mapping[str, str]) -> None:
    """Refuse other data for baselines that a report has described, and a user may have shipped."""
    for name in names if (out / "results.json").exists() else ():
        stored = stored_description(out / "savedmodels" / name).get("settings", {})
        if change := first_change(stored.get("data", {}), data, "data."):
            raise other_data(out, change[0])
