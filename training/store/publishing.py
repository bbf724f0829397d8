"""From finished runs to the exports in `savedmodels/`."""

import dataclasses
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from savedmodels.systems import System
from training.recipe.loading import Recipe
from training.store.folder import set_results_aside
from training.store.progress import rank
from training.store.run import Run
from zoo.engine.exporting import check_holds, weights_digest
from zoo.engine.task import Task
from zoo.export.loading import is_whole
from zoo.keras_file import load_task
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.exports.folder import copy_export, read_description, stored_description
from zoo_io.exports.formats import SAVEDMODEL, split_variant

NEVER_PATHS = ("columns", "protect", "sheet")  # Text under these keys may begin with a slash.

log = logging.getLogger(__name__)


def recorded_recipe(recipe: Recipe, columns: Columns) -> dict[str, Any]:
    """Return the recipe for an export's `zoo.json`, from which `zoo predict` takes the columns."""
    dumped, named = recipe.dump(), columns.model_dump(exclude_defaults=True)
    if named:  # A catalogue set brings its columns, and a task may have learnt more of them.
        data = {"name": dumped["data"]} if isinstance(dumped["data"], str) else dumped["data"]
        dumped["data"] = data | {"columns": named}
    return dict(without_folders(dumped))


def without_folders(value: Any) -> Any:
    """Shorten each path in a recipe to its last name, since an export leaves the user's machine."""
    if isinstance(value, Mapping):
        return {
            key: inner if key in NEVER_PATHS else without_folders(inner)
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return list(map(without_folders, value))
    is_path = isinstance(value, str) and value.startswith((os.sep, "~"))
    return Path(value).name if is_path else value


class Publisher:
    """Writes `savedmodels/`, and leaves alone each export there that is whole and up to date."""

    def __init__(self, out: Path, recipe: Recipe, recorded: Mapping[str, Any]) -> None:
        self.out, self.recipe, self.recorded = out, recipe, recorded
        self._origins: set[Path] = set()

    def publish(self, name: str, seeds: list[System], runs: Mapping[int, Run]) -> list[System]:
        """Return a model's seeds, followed by its other precisions and its starting model.

        The export of the seed that is best on validation is copied to `savedmodels/NAME`.
        """
        usable = {system.seed for system in seeds if system.error is None}
        finished = [
            seed for seed, run in runs.items() if seed in usable and run.savedmodel.exists()
        ]
        if not finished:
            return seeds
        seed = max(finished, key=lambda seed: rank(runs[seed].summary()["validation"]))
        source, export = runs[seed].savedmodel, self.recipe.shared.export
        if self._is_outdated(name, read_description(source).get("weights"), export.precision):
            copy_export(source, self._path(name))
        seeds = [
            dataclasses.replace(system, chosen=True, savedmodel=self._path(name))
            if system.seed == seed
            else system
            for system in seeds
        ]
        best = next(system for system in seeds if system.chosen)
        return [*seeds, *self._other_precisions(best), *self._starting_model(name)]

    def _other_precisions(self, best: System) -> Iterator[System]:
        """Export those of `export.also`, as `savedmodels/NAME-VARIANT`."""
        assert best.keras and best.savedmodel
        described, export = read_description(best.savedmodel), self.recipe.shared.export
        for variant in dict.fromkeys(one for one in export.also if one != export.precision):
            name, (format, precision) = f"{best.name}-{variant}", split_variant(variant)
            if self._is_outdated(name, described.get("weights"), precision):
                model = load_task(best.keras)
                try:
                    check_holds(format, model)
                except InputError as error:  # `auto` chose this model, and the user could not know.
                    log.warning(f"{name} is left out. {error}")
                    continue
                self._export(model, name, variant, described["recipe"], described.get("teacher"))
            yield dataclasses.replace(
                best,
                name=name,
                savedmodel=self._path(name),
                curve=(),
                variant=None,
                trials=None,
                extended_from=None,
                teacher=None,
            )

    def _starting_model(self, continued: str) -> Iterator[System]:
        """Export the file that a model continues `from`, once, as `savedmodels/NAME-start`."""
        origin = self.recipe.models[continued].origin
        # Nobody knows which of a cross-validation's examples that model has seen.
        if origin is None or origin in self._origins or self.recipe.shared.folds:
            return
        self._origins.add(origin)
        name, precision = f"{continued}-start", self.recipe.shared.export.precision
        while name in self.recipe.models:
            name += "-start"
        model = load_task(origin)
        if self._is_outdated(name, weights_digest(model), precision):
            self._export(model, name, precision, self.recorded)
        yield System(name=name, savedmodel=self._path(name), start_of=continued)

    def _is_outdated(self, name: str, weights: str | None, precision: str) -> bool:
        """Return whether the export must be written. If it will differ, its results move aside."""
        stored = stored_description(self._path(name))
        if (stored.get("weights"), stored.get("precision")) == (weights, precision):
            return not is_whole(self._path(name))
        set_results_aside(self.out, name)
        return True

    def _export(
        self, model: Task, name: str, variant: str, recipe: Any, teacher: Any = None
    ) -> None:
        log.info(f"{name}: exporting")
        format, precision = split_variant(variant)
        xla = self.recipe.shared.export.xla and format == SAVEDMODEL
        recorded = {"recipe": without_folders(recipe), "teacher": teacher}
        model.export(self._path(name), format, precision=precision, xla=xla, **recorded)

    def _path(self, name: str) -> Path:
        return self.out / "savedmodels" / name
