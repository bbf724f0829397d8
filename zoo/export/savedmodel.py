"""Writing a SavedModel, its `zoo.json` and its card, and checking it against the Keras model."""

import importlib.metadata
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from zoo.export.loading import load_savedmodel
from zoo.text import Tokenizer
from zoo_io.errors import InputError
from zoo_io.exports.card import model_card
from zoo_io.exports.card_file import write_card
from zoo_io.exports.folder import (
    DESCRIPTION,
    FORMAT,
    check_destination,
    checksums,
    replacing_export,
)
from zoo_io.files import needing_space

LIBRARIES = ("attention-zoo", "tensorflow", "tensorflow-text", "keras", "keras-nlp")
TEXTS = tf.TensorSpec([None], tf.string)
IDS = tf.TensorSpec([None, None], tf.int32)


class Signature(NamedTuple):
    function: Any  # a `tf.function` with an input signature, which returns named tensors
    example: Mapping[str, Any]  # the inputs, in order, on which the export is checked


class ExportMismatchError(RuntimeError):
    """The SavedModel does not give the Keras model's outputs."""


def traced(function: Callable[..., Any], /, **inputs: tf.TensorSpec) -> Any:
    """Return a `tf.function` whose inputs have these names in a signature."""
    specs = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in inputs.items()]
    return tf.function(function, input_signature=specs, autograph=False)


def last_steps(history: tf.Tensor, steps: int) -> tf.Tensor:
    """Return the last `steps` of a forecast's input [batch, steps, series]."""
    enough = tf.debugging.Assert(tf.shape(history)[1] >= steps, [f"history needs {steps} steps."])
    with tf.control_dependencies([enough]):
        return tf.ensure_shape(tf.identity(history)[:, -steps:], [None, steps, history.shape[2]])


def example_texts(tokenizer: Tokenizer) -> tf.Tensor:
    """Return texts made of a model's own tokens, since its language is not known here."""
    last = tokenizer.size - 1
    ids = [[last, last // 2, last // 3], [last * 3 // 4, tokenizer.pad_id, tokenizer.pad_id]]
    return tf.concat([tokenizer.decode(ids), [""]], 0)


def _check_compiles(signature: Signature) -> None:
    """XLA compiles at the first call, and only then refuses a layer."""
    try:
        signature.function(*signature.example.values())
    except tf.errors.InvalidArgumentError as error:
        raise InputError(
            "XLA cannot compile this model: a layer has an op that it lacks, or a shape that "
            "changes from step to step. Export it without xla."
        ) from error


def write_savedmodel(
    path: Path,
    held: Sequence[Any],
    signatures: Mapping[str, Signature],
    description: Mapping[str, Any],
    prediction: str | None = None,
) -> None:
    """Write `path` whole or not at all. `held` has the tables that are used.

    Of the variables, only those that a signature reads are written. As in Keras's own exports, the
    loaded object has a method `serve`. It gives the output named `prediction`, or else all.
    """
    check_destination(path)
    if description.get("xla"):
        _check_compiles(signatures["serving_default"])
    functions = {name: signature.function for name, signature in signatures.items()}
    traces = [function.get_concrete_function() for function in functions.values()]
    module = tf.Module()
    module.held = [*held, *_variables_of(traces)]
    default = functions["serving_default"]
    module.serve = default
    if prediction is not None:
        module.serve = tf.function(
            lambda *inputs: default(*inputs)[prediction], default.input_signature, autograph=False
        )

    described = {**description, "signature": describe_signature(signatures["serving_default"])}
    with needing_space(path.parent, "Nothing was replaced."), replacing_export(path) as draft:
        tf.saved_model.save(module, str(draft), functions)
        finish_folder(draft, described, {})
        _check(draft, signatures)


def _variables_of(traces: Sequence[tf.types.experimental.ConcreteFunction]) -> list[tf.Variable]:
    """Return the variables in the order of their first use, so that two exports store them alike.

    A trace's own list of them comes from a set, whose order changes from run to run.
    """
    captured = [id(tensor) for trace in traces for tensor in trace.captured_inputs]
    variables = {id(variable): variable for trace in traces for variable in trace.variables}
    return sorted(variables.values(), key=lambda variable: captured.index(id(variable.handle)))


def finish_folder(draft: Path, description: Mapping[str, Any], versions: Mapping[str, str]) -> None:
    """Add `zoo.json` and the card to an export's other files."""
    described = {"format": FORMAT, "needs_xla": False, **description, "files": checksums(draft)}
    own = {library: importlib.metadata.version(library) for library in LIBRARIES}
    described["versions"] = {**own, **versions}
    (draft / DESCRIPTION).write_text(json.dumps(described, indent=2) + "\n", encoding="utf-8")
    write_card(draft, model_card(described))


def describe_signature(signature: Signature) -> dict[str, Any]:
    """Return the type and shape of each input and output, for readers without TensorFlow."""

    def form(tensor: tf.TensorSpec | tf.Tensor) -> dict[str, Any]:
        shape = None if tensor.shape.rank is None else tensor.shape.as_list()
        return {"dtype": tensor.dtype.name, "shape": shape}

    trace = signature.function.get_concrete_function()
    inputs = zip(signature.example, tf.nest.flatten(trace.structured_input_signature), strict=True)
    return {
        "inputs": {name: form(spec) for name, spec in inputs},
        "outputs": {name: form(tensor) for name, tensor in trace.structured_outputs.items()},
    }


def _check(path: Path, signatures: Mapping[str, Signature]) -> None:
    loaded = load_savedmodel(path)
    for name, (function, example) in signatures.items():
        inputs = {key: tf.convert_to_tensor(value) for key, value in example.items()}
        exported = loaded.signatures[name](**inputs)
        for key, tensor in function(*inputs.values()).items():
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
