"""Exporting a task: from a copy of the model, whose matrices are lowered, to a SavedModel."""

import gc
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import keras

from zoo.engine.replicas import is_chief, outside_any_scope
from zoo.export.copying import copy_model, weight_values
from zoo.export.precisions import lower_matrices
from zoo.export.savedmodel import write_savedmodel
from zoo.precision import computing_in
from zoo.private_apis import nested_layers
from zoo.text import Tokenizer
from zoo_io.defaults import Precision
from zoo_io.errors import InputError
from zoo_io.options import unknown

if TYPE_CHECKING:
    from zoo.engine.task import Task

FORMATS = ("savedmodel", "tf_saved_model")  # The second is Keras's name for the first.


def export_task(
    model: "Task", path: Path, precision: Precision, xla: bool, recorded: Mapping[str, Any]
) -> None:
    """`recorded` goes into the export's `zoo.json`, beside what the model says of itself."""
    if precision not in get_args(Precision):
        raise unknown("precision", precision, get_args(Precision))
    if xla and not model.COMPILES:
        raise InputError(f"a {type(model).__name__} has no XLA export. Export it without xla.")
    is_closed = not getattr(model.parts().get("encoder"), "shows_layers", True)
    if is_closed:
        check_plain_export(precision, xla)
    if not is_chief(model.distribute_strategy):
        return

    values = weight_values(model)

    def write() -> None:
        with computing_in("float32"):
            copy = copy_model(model, values)
        lower_matrices(copy, precision, xla)
        described = copy.description() | {
            "parameters": copy.count_params(),
            "weights": weights_digest(copy),
            **recorded,
            "precision": precision,
            "xla": xla,
            "needs_xla": xla or precision == "int8",
        }
        tokenizers = [layer for layer in nested_layers(copy) if isinstance(layer, Tokenizer)]
        write_savedmodel(path, tokenizers, copy.signatures(xla), described, model.PREDICTION)

    outside_any_scope(write)
    gc.collect()  # The copy and its graphs refer to each other, and are as large as the model.


def check_plain_export(precision: Precision, xla: bool) -> None:
    if precision != "float32" or xla:
        raise InputError("a KerasHub backbone is exported in float32, and without xla.")


def weights_digest(model: keras.Model) -> str:
    """Identify the exports that hold one model. A pooler that was not brought is random."""
    digest = hashlib.sha256()
    for weight in model.weights:
        if "pooler" not in weight.path:
            digest.update(weight.numpy().tobytes())
    return digest.hexdigest()
