"""What a run stores while it trains: the state to go on from, and the weights it may keep."""

import dataclasses
import json
import logging
import shutil
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from training.store.progress import Progress, parse_stored, to_store
from zoo_io.files import atomically

log = logging.getLogger(__name__)


def training_state(model: keras.Model) -> list[keras.Variable]:
    """Weights, dropout's random state and the optimizers."""
    optimizers = [objective.optimizer for objective in model.objectives()]
    return [*model.variables, *(one for optimizer in optimizers for one in optimizer.variables)]


def save_weights(weights: Sequence[np.ndarray], path: Path) -> None:
    with atomically(path) as draft:
        np.savez(draft, *weights)


def load_weights(model: keras.Model, path: Path) -> None:
    """Load what `save_weights` wrote. If the file is damaged, the model keeps its weights."""
    if not _is_whole(path):
        log.warning(f"The weights in {path} are damaged, so those of the model's file are used.")
        return
    with np.load(path) as saved:
        model.set_weights([saved[f"arr_{index}"] for index in range(len(saved))])


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._latest, self._previous = folder / "latest.npz", folder / "previous.npz"

    def exist(self) -> bool:
        return self._latest.exists() or self._previous.exists()

    def save(self, model: keras.Model, progress: Progress) -> None:
        """The steps and seconds in `progress` also say where the data and the schedule are."""
        arrays = [variable.numpy() for variable in training_state(model)]
        with atomically(self._latest, backup=self._previous) as draft:
            np.savez(draft, *arrays, progress=json.dumps(to_store(dataclasses.asdict(progress))))

    def restore(self, model: keras.Model) -> Progress:
        """From the newest one that is whole. A damaged one is set aside."""
        for path in filter(Path.exists, (self._latest, self._previous)):
            if _is_whole(path):
                with np.load(path) as saved:
                    progress = Progress(**parse_stored(str(saved["progress"]), path))
                    for index, variable in enumerate(training_state(model)):
                        variable.assign(saved[f"arr_{index}"])
                return progress
            path.replace(path.with_suffix(".damaged"))
            instead = "the checkpoint before it" if self.exist() else "the start"
            log.warning(f"{path} is damaged, so training goes on from {instead}.")
        return Progress()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def save_weights(self, model: keras.Model, step: int) -> None:
        save_weights(model.get_weights(), self._weights(step))

    def keep_weights(self, steps: Collection[int]) -> None:
        for path in set(self._folder.glob("step-*.npz")) - set(map(self._weights, steps)):
            path.unlink()

    def load_mean_weights(self, model: keras.Model, steps: Sequence[int]) -> list[int]:
        """Returns the steps whose files were whole. With none, the model is left as it is."""
        whole = [step for step in steps if _is_whole(self._weights(step))]
        for step in sorted(set(steps) - set(whole)):
            instead = "the others" if whole else "those of the last step"
            log.warning(f"The weights in {self._weights(step)} are damaged, so {instead} are used.")
        files: list[Any] = [np.load(self._weights(step)) for step in whole]
        for index, weight in enumerate(model.weights if files else ()):
            weight.assign(np.mean([file[f"arr_{index}"] for file in files], axis=0))
        for file in files:
            file.close()
        return whole

    def _weights(self, step: int) -> Path:
        return self._folder / f"step-{step}.npz"


def _is_whole(path: Path) -> bool:
    """An `.npz` file is a zip archive, with a checksum for each array."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist()) - {"progress.npy"}
            numbered = names == {f"arr_{index}.npy" for index in range(len(names))}
            return numbered and archive.testzip() is None
    except PermissionError:
        raise
    except Exception:  # Each kind of damage has an exception of its own.
        return False
