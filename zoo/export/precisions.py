"""Storing the matrices of a model's copy in the precision and layout that suit an export."""

import keras
import tensorflow as tf

from zoo.layers.embedder import TokenEmbedder
from zoo.layers.linear import Linear
from zoo.layers.matrices import BFloat16Matrix, Float32Matrix, Int8Matrix, OutputTable
from zoo.private_apis import nested_layers
from zoo_io.defaults import Precision

MATRICES = {"float32": Float32Matrix, "bfloat16": BFloat16Matrix, "int8": Int8Matrix}
LARGE = 512 * 512  # Without XLA, a smaller `Float32Matrix` gains less than its transposing costs.


def lower_matrices(copy: keras.Model, precision: Precision, xla: bool) -> None:
    """Make a model compute with matrices in `precision`. It can never be trained again.

    The model must be a new copy, since a function that is traced already keeps its matrices.
    """
    every = xla or precision != "float32"
    for layer in nested_layers(copy):
        if isinstance(layer, TokenEmbedder) and every:
            layer.lowered = MATRICES[precision](tf.convert_to_tensor(layer.table))
        elif isinstance(head := getattr(layer, "head", None), TokenEmbedder) and not every:
            head.lowered = OutputTable(tf.convert_to_tensor(head.table))
        elif isinstance(layer, Linear) and layer.built and (every or layer.count_params() >= LARGE):
            layer.lowered = MATRICES[precision](tf.transpose(layer.kernel))
