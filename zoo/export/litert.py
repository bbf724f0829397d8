"""Converting a function of ids to LiteRT, for one text of any length."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from zoo.export.precisions import lower_blocks
from zoo.export.savedmodel import traced
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.lean_blocks import Lowering
from zoo.layers.matrices import Int8Matrix, KernelMatrix
from zoo_io.defaults import Precision
from zoo_io.exports.formats import CannotHoldError


def write_litert(
    copy: keras.Model,
    function: Callable[..., Any],
    inputs: Mapping[str, tf.TensorSpec],
    precision: Precision,
    path: Path,
) -> None:
    """In int8, LiteRT itself gives each row of weights, and each token, a scale of its own."""
    for layer in lower_blocks(copy, Lowering(KernelMatrix, False, copy.reads_first_state_only)):
        if precision == "int8" and isinstance(layer, TokenEmbedder):  # LiteRT's has one scale.
            layer.lowered = Int8Matrix(tf.convert_to_tensor(layer.table))
    single = {
        name: tf.TensorSpec([1, *spec.shape[1:]], spec.dtype) for name, spec in inputs.items()
    }
    trace = traced(function, **single).get_concrete_function()
    holder = tf.Module()  # Only a function that is saved with one keeps its outputs' names.
    holder.held = list(trace.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([trace], holder)
    converter.optimizations = [tf.lite.Optimize.DEFAULT] * (precision == "int8")
    try:
        path.write_bytes(converter.convert())
    except Exception as error:  # Its class is not public.
        if not (lacking := re.search(r"(?:TF Select|Custom) ops: (.*)", str(error))):
            raise
        raise CannotHoldError(f"it uses TensorFlow's {lacking[1]}.") from error
