"""One model trained with one seed: its folder, and what has been done in it so far."""

import dataclasses
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from zoo.errors import InputError
from zoo.files import atomically, write_text

FORMAT = 1


@dataclasses.dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0  # in training steps, without compilation and validation
    curve: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # one point a validation
    stopped: bool = False


def rank(point: dict[str, Any]) -> tuple[float, float]:
    """Higher is better. The loss decides between equal scores, such as the zeros at the start."""
    return point["score"], -point["loss"]


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.keras = folder / "model.keras"
        self.savedmodel = folder / "savedmodel"
        self.logs = folder / "logs"
        self._settings = folder / "settings.json"
        self._summary = folder / "summary.json"
        self._checkpoints = folder / "checkpoints"
        self._latest = self._checkpoints / "latest.npz"

    @property
    def trained(self) -> bool:
        return self._summary.exists()

    @property
    def holds_work(self) -> bool:
        return self.trained or self._latest.exists()

    def settings(self) -> dict[str, Any]:
        """All that decided this run's result."""
        return self._read(self._settings)

    def summary(self) -> dict[str, Any]:
        """A trained run's `Progress`, and under `validation` that of the weights it kept."""
        return self._read(self._summary)

    def begin(self, settings: dict[str, Any]) -> None:
        if not self.holds_work:
            shutil.rmtree(self.logs, ignore_errors=True)
            self._write(self._settings, settings)

    def finish(self, model: keras.Model, progress: Progress, validation: dict[str, float]) -> None:
        with atomically(self.keras) as draft:
            model.save(draft)
        self._write(self._summary, {**dataclasses.asdict(progress), "validation": validation})
        self.discard_checkpoints()

    def save_checkpoint(self, model: keras.Model, progress: Progress) -> None:
        """Weights, dropout's random state and the optimizer. The step says where the data is."""
        note = json.dumps({"format": FORMAT, **dataclasses.asdict(progress)})
        _save(self._latest, [variable.numpy() for variable in _state(model)], progress=note)

    def restore_checkpoint(self, model: keras.Model) -> Progress:
        if not self._latest.exists():
            return Progress()
        with np.load(self._latest) as saved:
            note = self._parse(str(saved["progress"]))
            for index, variable in enumerate(_state(model)):
                variable.assign(saved[f"arr_{index}"])
        return Progress(**note)

    def discard_checkpoints(self) -> None:
        shutil.rmtree(self._checkpoints, ignore_errors=True)

    def save_weights(self, model: keras.Model, step: int) -> None:
        _save(self._checkpoints / f"step-{step}.npz", model.get_weights())

    def keep_weights(self, steps: Sequence[int]) -> None:
        for path in self._checkpoints.glob("step-*.npz"):
            if int(path.stem.removeprefix("step-")) not in steps:
                path.unlink()

    def load_mean_weights(self, model: keras.Model, steps: Sequence[int]) -> None:
        files = [np.load(self._checkpoints / f"step-{step}.npz") for step in steps]
        for index, weight in enumerate(model.weights):
            weight.assign(np.mean([file[f"arr_{index}"] for file in files], axis=0))
        for file in files:
            file.close()

    def _read(self, path: Path) -> dict[str, Any]:
        return self._parse(path.read_bytes())

    def _parse(self, stored: str | bytes) -> dict[str, Any]:
        content = json.loads(stored)
        if content.pop("format") > FORMAT:
            raise InputError(
                f"{self.folder} was written by a later release. Upgrade attention-zoo."
            )
        return content

    def _write(self, path: Path, content: dict[str, Any]) -> None:
        write_text(path, json.dumps({"format": FORMAT, **content}, indent=2) + "\n")


def _state(model: keras.Model) -> list[keras.Variable]:
    optimizers = [objective.optimizer for objective in model.objectives()]
    return [*model.variables, *(one for optimizer in optimizers for one in optimizer.variables)]


def _save(path: Path, arrays: Sequence[np.ndarray], **named: Any) -> None:
    with atomically(path) as draft:
        np.savez(draft, *arrays, **named)
