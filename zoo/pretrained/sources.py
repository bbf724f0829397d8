"""What `pretrained:` can name."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from zoo.errors import at_key
from zoo.keras_file import load_task, read_config
from zoo.pretrained.checkpoint import Checkpoint


class OwnModel:
    """The encoder of a `.keras` file, whatever its task was."""

    def __init__(self, path: Path, changes: Mapping[str, Any]) -> None:
        self.path, self.changes = path, changes
        self.layers: int = read_config(path)["encoder"]["config"].get("layers", 1)

    def load(self) -> Any:
        task = load_task(self.path)
        with at_key(self.path):
            config = {**task.encoder.get_config(), "trainable": True, **self.changes}
            encoder = type(task.encoder).from_config(config)
        encoder.brought = task.bequeath(str(self.path))
        encoder.brought.embedder.trainable = True
        encoder(tf.zeros([1, 1, encoder.embedding_width]))
        encoder.set_weights(task.encoder.get_weights())
        return encoder


def open_source(
    source: str | os.PathLike[str], changes: Mapping[str, Any]
) -> Checkpoint | OwnModel:
    """Check a Hugging Face name, a folder in that layout, or a `.keras` file.

    `load()` then gives its encoder, with `changes` to the options.
    """
    path = Path(source)
    if (path / "model.keras").is_file():
        path /= "model.keras"
    if path.suffix == ".keras" or path.is_file():
        return OwnModel(path, changes)
    return Checkpoint(str(source), changes)
