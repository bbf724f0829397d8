"""Opening a `.keras` file that a user names."""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras

from zoo_io.errors import InputError

REMEDY = "Give a .keras file from `model.save`, or a comparison's runs/NAME/seed-N/model.keras."


def read_config(path: Path) -> dict[str, Any]:
    """Return what the model's `get_config` gave, and its class under `class`. No weight is read."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file. {REMEDY}")
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not a Keras file, or is cut off. {REMEDY}")
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("config.json"))
        ours = str(saved["registered_name"]).startswith("zoo>")
    except (ValueError, LookupError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be opened. {REMEDY}") from error
    if not ours:
        raise InputError(f"{path} holds another kind of model than the zoo's. {REMEDY}")
    return {**saved["config"], "class": saved["class_name"]}


def load_task(path: Path) -> Any:
    """Return the model, without its optimizer."""
    read_config(path)
    try:
        return keras.saving.load_model(path, compile=False)
    except (TypeError, ValueError, LookupError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} cannot be opened. If it has layers of your own, name the file that registers "
            "them with the recipe's `plugins` key or --plugin."
        ) from error
