"""The precisions of an export."""

from typing import Literal

import keras
import tensorflow as tf

from zoo.layers.embedder import TokenEmbedder
from zoo.layers.linear import Linear
from zoo.layers.matrices import BFloat16Matrix, Float32Matrix, Int8Matrix

Precision = Literal["float32", "bfloat16", "int8"]

MATRICES = {"float32": Float32Matrix, "bfloat16": BFloat16Matrix, "int8": Int8Matrix}


def lower(model: keras.Model, precision: Precision, xla: bool = False) -> None:
    """Give a model that has not been traced, and will not be trained, matrices in `precision`."""
    if precision == "float32" and not xla:
        return
    for layer in model._flatten_layers():
        if isinstance(layer, Linear) and layer.built:
            layer.lowered = MATRICES[precision](tf.transpose(layer.kernel))
        elif isinstance(layer, TokenEmbedder):
            layer.lowered = MATRICES[precision](tf.convert_to_tensor(layer.table))
