"""Writing a SavedModel with its `zoo.json`, and checking it against the Keras model."""

import importlib.metadata
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from zoo.errors import InputError
from zoo.files import atomically
from zoo.text import Tokenizer

FORMAT = 1
DESCRIPTION = "zoo.json"
LIBRARIES = ("attention-zoo", "tensorflow", "tensorflow-text", "keras", "keras-nlp")


class Signature(NamedTuple):
    function: Any  # a `tf.function` with an input signature, which returns named tensors
    example: Mapping[str, Any]  # the inputs on which the export is checked


class ExportMismatchError(RuntimeError):
    """The SavedModel does not give the Keras model's outputs."""


def check_destination(path: Path) -> None:
    """Refuse a place that holds anything but an earlier export."""
    exported = {DESCRIPTION, "saved_model.pb", "fingerprint.pb", "variables", "assets"}
    held = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    if path.is_file() or (held and not (DESCRIPTION in held and held <= exported)):
        raise InputError(f"{path} holds something other than an export. Choose a new folder.")


def write_savedmodel(
    path: Path,
    model: keras.Model,
    signatures: Mapping[str, Signature],
    description: Mapping[str, Any],
) -> None:
    """Write `path` whole or not at all."""
    check_destination(path)
    # Tracking the model itself would also write its optimizer, which is twice its size.
    module = tf.Module()
    module.weights = [weight.value for weight in model.weights]
    module.tokenizers = [layer for layer in model.layers if isinstance(layer, Tokenizer)]
    functions = {name: signature.function for name, signature in signatures.items()}

    versions = {library: importlib.metadata.version(library) for library in LIBRARIES}
    described = {"format": FORMAT, **description, "needs_xla": False, "versions": versions}
    with atomically(path.resolve()) as draft:
        tf.saved_model.save(module, str(draft), functions)
        (draft / DESCRIPTION).write_text(json.dumps(described, indent=2) + "\n", encoding="utf-8")
        _check(draft, signatures)


def _check(path: Path, signatures: Mapping[str, Signature]) -> None:
    loaded = tf.saved_model.load(str(path))
    for name, (function, example) in signatures.items():
        inputs = {key: tf.convert_to_tensor(value) for key, value in example.items()}
        exported = loaded.signatures[name](**inputs)
        for key, tensor in function(**inputs).items():
            expected, found = tensor.numpy(), exported[key].numpy()
            if tensor.dtype.is_floating and expected.shape == found.shape:
                same = np.allclose(found, expected, rtol=1e-3, atol=1e-3)
            else:
                same = np.array_equal(found, expected)
            if not same:
                raise ExportMismatchError(
                    f"the export's `{name}` gives another `{key}` than the Keras model, or one "
                    "that is not a number. Nothing was written."
                )
