"""A KerasHub preset: a built-in name, an `hf://` or `kaggle://` name, or a folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import keras_hub

from zoo.pretrained import hub
from zoo.pretrained.tokenizer_files import read_json
from zoo_io.defaults import KERAS_HUB_PREFIX
from zoo_io.errors import InputError, at_key

SCHEMES = ("hf://", "kaggle://")


def preset_in(source: str) -> str | None:
    """Return the preset that a source names, or None if it is not for KerasHub."""
    if source.startswith(KERAS_HUB_PREFIX):
        return source.removeprefix(KERAS_HUB_PREFIX)
    if Path(source).is_dir():
        return source if "registered_name" in read_json(Path(source, "config.json")) else None
    is_named = source.startswith(SCHEMES) or source in keras_hub.models.Backbone.presets
    return source if is_named else None


class Preset:
    """Opening it fetches the config and the tokenizer, and checks them; `load` adds the weights."""

    side = "encoder"
    layers = 1  # It shows only the last.

    def __init__(self, name: str, changes: Mapping[str, Any]) -> None:
        self.name, self.changes = name, changes
        if others := changes.keys() - {"dropout"}:
            raise InputError(f"a KerasHub backbone has no `{min(others)}` to set. Remove it.")

    def check(self) -> None:
        """Raise what `load` would, without fetching the weights."""
        self._encoder(load_weights=False)

    def load(self) -> Any:
        encoder = self._encoder(load_weights=True)
        if not Path(self.name).is_dir():
            encoder.origin = self.name
        if self.name.startswith("hf://"):
            encoder.licence = hub.licence_of(self.name.removeprefix("hf://"))
        return encoder

    def _encoder(self, load_weights: bool) -> Any:
        try:
            options = {"dtype": keras.config.dtype_policy().name, **self.changes}
            backbone = keras_hub.models.Backbone.from_preset(self.name, load_weights, **options)
            tokenizer = keras_hub.tokenizers.Tokenizer.from_preset(self.name)
        except Exception as error:  # Each hub's client and each converter has its own.
            cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".:")
            raise InputError(
                f"KerasHub cannot load {self.name} ({cause}). Give a preset's name, an hf:// name "
                "that it converts, or a folder with a backbone and its tokenizer."
            ) from error
        with at_key(self.name):
            adapter = keras.saving.get_registered_object("zoo>encoder:keras_hub")
            return adapter.bringing(backbone, tokenizer, self.name)
