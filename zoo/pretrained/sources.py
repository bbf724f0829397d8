"""What `pretrained:` can name."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from zoo.keras_file import load_task, read_config
from zoo.pretrained import hub
from zoo.pretrained.checkpoint import Checkpoint
from zoo.pretrained.encoder_decoder import EncoderDecoderCheckpoint
from zoo.pretrained.families import FAMILIES
from zoo.pretrained.gpt2 import GPT2Checkpoint
from zoo.pretrained.presets import Preset, preset_in
from zoo.pretrained.tokenizer_files import read_json
from zoo_io.errors import InputError, at_key


class OwnModel:
    """The encoder of a `.keras` file, whatever its task was."""

    side = "encoder"

    def __init__(self, path: Path, changes: Mapping[str, Any]) -> None:
        self.path, self.changes, config = path, changes, read_config(path)
        if "encoder" not in config:
            raise InputError(
                f"{path} has no encoder to bring. A language model has one only if it is `elmo`; "
                "to go on training it as it is, write `from:`."
            )
        self.layers: int = config["encoder"]["config"].get("layers", 1)

    def load(self) -> Any:
        task = load_task(self.path)
        with at_key(self.path):
            config = {**task.encoder.get_config(), "trainable": True, **self.changes}
            encoder = type(task.encoder).from_config(config)
        encoder.brought = task.as_pretrained(str(self.path))
        if not encoder.shows_layers:  # Its embedder stands for a part of the new encoder.
            own = encoder.make_embedder(encoder.brought.tokenizer.size)
            encoder.brought = dataclasses.replace(encoder.brought, embedder=own)
        encoder.brought.embedder.trainable = True
        encoder(tf.zeros([1, 1, encoder.embedding_width]))
        encoder.set_weights(task.encoder.get_weights())
        return encoder


def open_source(
    source: str | os.PathLike[str], changes: Mapping[str, Any]
) -> Checkpoint | EncoderDecoderCheckpoint | GPT2Checkpoint | OwnModel | Preset:
    """Check a Hugging Face `NAME` or `NAME@REVISION`, a folder in that layout, or a `.keras` file.

    A KerasHub preset will do too. `load()` then gives its encoder, or GPT-2's decoder, with
    `changes` to the options.
    """
    if (preset := preset_in(str(source))) is not None:
        return Preset(preset, changes)
    if (path := _keras_file(source)) is not None:
        return OwnModel(path, changes)
    origin = hub.origin_of(str(source))
    config = read_json(hub.locate(origin or str(source), hub.CONFIG) / "config.json")
    if _has_both_sides(config):
        return EncoderDecoderCheckpoint(str(source), origin, config, changes)
    layout = GPT2Checkpoint if config.get("model_type") == "gpt2" else Checkpoint
    return layout(str(source), origin, config, changes)


def is_encoder_decoder(source: str) -> bool:
    """Return whether it brings both sides of a translator. Only its config is fetched."""
    if preset_in(source) or _keras_file(source):
        return False
    return _has_both_sides(read_json(hub.locate(source, hub.CONFIG) / "config.json"))


def _has_both_sides(config: Mapping[str, Any]) -> bool:
    family = FAMILIES.get(config.get("model_type", "bert"))
    return family is not None and family.decoder is not None


def pinned(source: str) -> str:
    """Return a Hugging Face name as `NAME@COMMIT`, which always gives the same files.

    A path stays, and so does a preset, since KerasHub takes no revision.
    """
    return source if preset_in(source) or _keras_file(source) else hub.origin_of(source) or source


def _keras_file(source: str | os.PathLike[str]) -> Path | None:
    path = Path(source)
    if (path / "model.keras").is_file():
        path /= "model.keras"
    return path if path.suffix == ".keras" or path.is_file() else None
