"""The forms that a model takes for an export: its precision, and whether it is compiled."""

import contextlib
import functools
import inspect
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from zoo.layers.embedder import TokenEmbedder
from zoo.layers.linear import Linear
from zoo.layers.matrices import BFloat16Matrix, Float32Matrix, Int8Matrix, OutputTable
from zoo_io.defaults import Precision

MATRICES = {"float32": Float32Matrix, "bfloat16": BFloat16Matrix, "int8": Int8Matrix}
LARGE = 512 * 512  # Without XLA, a smaller `Float32Matrix` gains less than its transposing costs.


@contextlib.contextmanager
def lowered(model: Any, precision: Precision, xla: bool = False) -> Iterator[None]:
    """In this block the model's signatures have matrices in `precision`. It cannot be trained."""
    matrices, every = [], xla or precision != "float32"
    for layer in model._flatten_layers():
        if isinstance(layer, TokenEmbedder) and every:
            matrices.append((layer, MATRICES[precision](tf.convert_to_tensor(layer.table))))
        elif isinstance(head := getattr(layer, "head", None), TokenEmbedder) and not every:
            matrices.append((head, OutputTable(tf.convert_to_tensor(head.table))))
        elif isinstance(layer, Linear) and layer.built and (every or layer.count_params() >= LARGE):
            matrices.append((layer, MATRICES[precision](tf.transpose(layer.kernel))))
    traces = _take_traces(model) if matrices else {}
    try:
        model.xla = xla
        for layer, matrix in matrices:
            layer.lowered = matrix
        yield
    finally:
        model.xla = False
        for layer, _ in matrices:
            layer.lowered = None
        if matrices:
            _take_traces(model)
            vars(model).update(traces)


def _take_traces(model: Any) -> dict[str, Any]:
    """A task keeps its traced functions in cached properties."""
    cached = inspect.getmembers(type(model), lambda one: isinstance(one, functools.cached_property))
    return {name: vars(model).pop(name) for name, _ in cached if name in vars(model)}
