"""One model trained with one seed: its folder, and what has been done in it so far."""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import Any

import keras

from training.checkpoints import Checkpoints
from training.progress import Progress, parse_stored, to_store
from zoo.files import atomically, write_text


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.keras = folder / "model.keras"
        self.savedmodel = folder / "savedmodel"
        self.logs = folder / "logs"
        self.checkpoints = Checkpoints(folder / "checkpoints")
        self._settings = folder / "settings.json"
        self._summary = folder / "summary.json"

    @property
    def trained(self) -> bool:
        return self._summary.exists()

    @property
    def holds_work(self) -> bool:
        return self.trained or self.checkpoints.exist()

    def settings(self) -> dict[str, Any]:
        """All that decided this run's result."""
        return _read(self._settings)

    def summary(self) -> dict[str, Any]:
        """A trained run's `Progress`, and under `validation` that of the weights it kept."""
        return _read(self._summary)

    def begin(self, settings: dict[str, Any]) -> None:
        if not self.holds_work:
            shutil.rmtree(self.logs, ignore_errors=True)
            _write(self._settings, settings)

    def finish(self, model: keras.Model, progress: Progress, validation: dict[str, float]) -> None:
        with atomically(self.keras) as draft:
            model.save(draft)
        _write(self._summary, {**dataclasses.asdict(progress), "validation": validation})


def _read(path: Path) -> dict[str, Any]:
    return parse_stored(path.read_bytes(), path)


def _write(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps(to_store(content), indent=2) + "\n")
