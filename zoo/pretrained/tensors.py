"""The weights in a folder's safetensors files."""

import re
from pathlib import Path

import numpy as np
import safetensors

from zoo_io.errors import InputError

OLD_NAMES = {"gamma": "weight", "beta": "bias"}
FLOATS = ("F64", "F32", "F16", "BF16")


def quantized(source: object, sign: str) -> InputError:
    """Return the error for weights that mean something only together with their scales."""
    return InputError(
        f"{source} is quantized ({sign}), which is not supported. Choose the model that it was "
        "made from; `zoo export --precision int8` makes a quantized export of that."
    )


class Tensors:
    """Reads one weight at a time, and remembers which were never asked for."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self.folder = folder
        paths = [*folder.glob("model.safetensors")] or sorted(folder.glob("model-*.safetensors"))
        if not paths:
            raise InputError(
                f"{folder} has no model.safetensors. Pickled weights (.bin) can run code, and are "
                "not read: save the model again with Transformers' `save_pretrained`."
            )
        self._stored: dict[str, tuple[Path, str]] = {}
        for path in paths:
            try:
                with safetensors.safe_open(path, "numpy") as file:
                    names = file.keys()
                    dtypes = [file.get_slice(name).get_dtype() for name in names]
            except safetensors.SafetensorError as error:
                raise InputError(
                    f"{path} is cut off or damaged. Delete it, and fetch it again."
                ) from error
            for name, dtype in zip(names, dtypes, strict=True):
                if name.endswith("weight") and dtype not in FLOATS:
                    raise quantized(folder, f"{name} is stored as {dtype}")
                key = re.sub(r"\b(gamma|beta)$", lambda old: OLD_NAMES[old[0]], name)
                self._stored[key.removeprefix(prefix)] = path, name
        self._unread = set(self._stored) - {"embeddings.position_ids"}  # That one only counts.

    def find(self, keys: str) -> str | None:
        """Return the first of the keys between bars that is stored."""
        return next((key for key in keys.split("|") if key in self._stored), None)

    def name(self, key: str) -> str:
        return self._stored[key][1]

    def read(self, keys: str) -> np.ndarray:
        if (key := self.find(keys)) is None:
            raise InputError(
                f"{self.folder} lacks the weight {keys.split('|')[0]} that its config.json calls "
                "for. Fetch the whole model again."
            )
        path, name = self._stored[key]
        self._unread.discard(key)
        with safetensors.safe_open(path, "numpy") as file:
            return file.get_tensor(name).astype("float32", copy=False)

    def unread(self) -> list[str]:
        return [self.name(key) for key in self._unread]
