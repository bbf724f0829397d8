"""Exporting a task: from a copy of the model, whose matrices are lowered, to a folder."""

import contextlib
import functools
import gc
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras

from zoo.engine.replicas import is_chief, outside_any_scope
from zoo.export.copying import copy_model, weight_values
from zoo.export.portable import write_portable
from zoo.export.precisions import lower_matrices
from zoo.export.savedmodel import write_savedmodel
from zoo.precision import computing_in
from zoo.private_apis import nested_layers
from zoo.text import Tokenizer
from zoo_io.defaults import Precision
from zoo_io.errors import InputError
from zoo_io.exports.formats import FORMATS, SAVEDMODEL, CannotHoldError, check_format
from zoo_io.runtimes.graphs import GRAPHS

if TYPE_CHECKING:
    from zoo.engine.task import Task

MOST_PARAMETERS = 500_000_000  # in ONNX and LiteRT, whose converters hold at most 2 GiB


def export_task(
    model: "Task",
    path: Path,
    format: str,
    precision: Precision,
    xla: bool,
    recorded: Mapping[str, Any],
) -> None:
    """`recorded` goes into the export's `zoo.json`, beside what the model says of itself."""
    check_format(format, precision, xla)
    check_holds(format, model)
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
        described = copy.description() | {
            "parameters": copy.count_params(),
            "weights": weights_digest(copy),
            **recorded,
            "precision": precision,
            "xla": xla,
            "needs_xla": xla or (precision, format) == ("int8", SAVEDMODEL),
        }
        if format != SAVEDMODEL:
            with _naming_the_remedy(format):
                fill = functools.partial(copy.write_portable, format, precision)
                write_portable(path, format, described, fill)
            return
        lower_matrices(copy, precision, xla, copy.reads_first_state_only)
        tokenizers = [layer for layer in nested_layers(copy) if isinstance(layer, Tokenizer)]
        write_savedmodel(path, tokenizers, copy.signatures(xla), described, model.PREDICTION)

    outside_any_scope(write)
    gc.collect()  # The copy and its graphs refer to each other, and are as large as the model.


def check_holds(format: str, model: "Task") -> None:
    """Refuse a model that a format cannot hold, as far as that shows without converting it."""
    if format == SAVEDMODEL:
        return
    if format not in model.PORTABLE_FORMATS:
        others = [SAVEDMODEL, *model.PORTABLE_FORMATS]
        raise InputError(
            f"{FORMATS[format].title} cannot hold a {type(model).__name__}. The formats that can "
            f"are: {', '.join(others)}."
        )
    with _naming_the_remedy(format):
        if format in GRAPHS and model.count_params() > MOST_PARAMETERS:
            raise CannotHoldError(f"it has more than {MOST_PARAMETERS:,} parameters.")
        model.check_portable()


@contextlib.contextmanager
def _naming_the_remedy(format: str) -> Iterator[None]:
    try:
        yield
    except CannotHoldError as error:
        raise InputError(
            f"{FORMATS[format].title} cannot hold this model: {error} Export it as a SavedModel."
        ) from error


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
