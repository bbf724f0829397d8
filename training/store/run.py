"""One model trained with one seed: its folder, and what has been done in it so far."""

import dataclasses
import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from savedmodels.systems import Output
from training.recipe.schema import Budget
from training.store.checkpoints import Checkpoints
from training.store.folds import stored_answers
from training.store.progress import Point, Progress, parse_stored, to_store
from zoo_io.errors import InputError
from zoo_io.exports.folder import check_destination, copy_export
from zoo_io.files import atomically, write_text


class Run:
    def __init__(self, folder: Path, extends: "Run | None" = None) -> None:
        self.folder, self.extends = folder, extends
        self.keras = folder / "model.keras"
        self.savedmodel = folder / "savedmodel"
        self.last_weights = folder / "last-weights.npz"  # only if `keras` holds others
        self.logs: Path = extends.logs if extends else folder / "logs"
        self.checkpoints = Checkpoints(folder / "checkpoints")
        self._folds = folder / "folds"
        self._held_out = folder / "held-out.json"
        self._settings = folder / "settings.json"
        self._summary = folder / "summary.json"

    @property
    def trained(self) -> bool:
        return self._summary.exists()

    @property
    def holds_work(self) -> bool:
        return self.trained or self.checkpoints.exist() or any(self._folds.glob("*.json"))

    @property
    def format_1(self) -> bool:
        """Whether it was begun in format 1, whose defaults it keeps."""
        return self.holds_work and json.loads(self._settings.read_bytes())["format"] == 1

    @property
    def budget(self) -> Budget:
        return Budget(**self.settings()["budget"])

    @property
    def extension(self) -> "Run":
        """The run that continues this one to a larger budget, until this one adopts its result."""
        return Run(self.folder / "extension", self)

    def settings(self) -> dict[str, Any]:
        """Return all that decided this run's result."""
        return _read(self._settings)

    def summary(self) -> dict[str, Any]:
        """Return a trained run's `Progress`, and under `validation` that of the weights it kept."""
        return _read(self._summary)

    def fold(self, number: int) -> Path:
        """Return the file of a finished fold's `FoldRecord`."""
        return self._folds / f"{number + 1}.json"

    def held_out(self) -> dict[str, Any]:
        """Return what its folds found, if it had any: their `answers`, `curve` and `seconds`."""
        return _read(self._held_out) if self._held_out.exists() else {}

    def record_held_out(
        self, answers: Output | None, curve: Sequence[Point] = (), seconds: float = 0.0
    ) -> None:
        found = {"answers": stored_answers(answers), "curve": list(curve), "seconds": seconds}
        _write(self._held_out, found)

    def discard_unfinished(self) -> None:
        """Remove what only serves to resume the training."""
        self.checkpoints.discard()
        shutil.rmtree(self._folds, ignore_errors=True)

    def begin(self, settings: dict[str, Any]) -> None:
        if not self.holds_work:
            shutil.rmtree(self.folder / "logs", ignore_errors=True)
            _write(self._settings, settings)

    def finish(self, model: keras.Model, progress: Progress, validation: Point) -> None:
        with atomically(self.keras) as draft:
            model.save(draft)
        _write(self._summary, {**dataclasses.asdict(progress), "validation": validation})

    @property
    def kept_start(self) -> bool:
        """Whether no weights that it trained validated better than those that it started from."""
        summary = self.summary()
        return bool(summary["validation"] == summary.get("start"))

    def adopt_extension(self) -> None:
        """Take over the result of the finished extension, which is then removed.

        Each step can be repeated and the budget changes last, so a killed process does no harm.
        """
        extension = self.extension
        if self.budget != extension.budget:
            if not extension.kept_start:
                _copy(extension.keras, self.keras)
                copy_export(extension.savedmodel, self.savedmodel)
            if extension.last_weights.exists():
                _copy(extension.last_weights, self.last_weights)
            else:
                self.last_weights.unlink(missing_ok=True)
            _write(self._summary, self._extended_summary())
            stored = json.loads(self._settings.read_bytes())  # It keeps its format.
            _write(self._settings, stored | {"budget": extension.budget.model_dump()})
        extension.discard()

    def clear_damaged_export(self) -> None:
        """Move the export aside if so much of it is lost that it could be taken for a user's."""
        try:
            check_destination(self.savedmodel)
        except InputError:
            self.savedmodel.rename(tempfile.mkdtemp(".damaged", "savedmodel.", self.folder))

    def discard(self) -> None:
        """Remove the folder, and first the files that say that it holds work."""
        self.checkpoints.discard()
        self._summary.unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _extended_summary(self) -> dict[str, Any]:
        earlier, later = self.summary(), self.extension.summary()
        curve = [point for point in earlier["curve"] if point["step"] <= later["start"]["step"]]
        kept_earlier = self.extension.kept_start
        return earlier | {
            "steps": later["steps"],
            "seconds": later["seconds"],
            "curve": curve + later["curve"],
            "validation": (earlier if kept_earlier else later)["validation"],
            "extended_from": str(self.budget),
            "kept_earlier": kept_earlier,
        }


def _copy(source: Path, path: Path) -> None:
    with atomically(path) as draft:
        shutil.copy2(source, draft)


def _read(path: Path) -> dict[str, Any]:
    return parse_stored(path.read_bytes(), path)


def _write(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps(to_store(content), indent=2) + "\n")
