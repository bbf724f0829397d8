"""Storing the matrices of a model's copy in the precision and layout that suit an export."""

import keras
import tensorflow as tf

from zoo.layers.embedder import TokenEmbedder
from zoo.layers.lean_blocks import Lowering
from zoo.layers.linear import Linear
from zoo.layers.matrices import BFloat16Matrix, Float32Matrix, Int8Matrix, KernelMatrix, Matrix
from zoo.private_apis import nested_layers
from zoo_io.defaults import Precision

MATRICES = {"float32": Float32Matrix, "bfloat16": BFloat16Matrix, "int8": Int8Matrix}
LARGE = 512 * 512  # Without XLA, a smaller `Float32Matrix` gains less than its transposing costs.


def lower_matrices(
    copy: keras.Model, precision: Precision, xla: bool, first_only: bool = False
) -> None:
    """Make a model compute with matrices in `precision`. It can never be trained again.

    The model must be a new copy, since a function that is traced already keeps its matrices.
    With `first_only`, nothing reads its encoder's last states but the first token's.
    """
    every = xla or precision != "float32"

    def store(values: tf.Tensor) -> Matrix:
        is_lowered = every or values.shape.num_elements() >= LARGE
        return (MATRICES[precision] if is_lowered else KernelMatrix)(values)

    for layer in lower_blocks(copy, Lowering(store, not xla, first_only)):
        if isinstance(layer, TokenEmbedder) and every:
            layer.lowered = MATRICES[precision](tf.convert_to_tensor(layer.table))
        elif isinstance(head := getattr(layer, "head", None), TokenEmbedder) and not every:
            head.lowered = KernelMatrix(tf.convert_to_tensor(head.table))
        elif isinstance(layer, Linear) and layer.built and (every or layer.count_params() >= LARGE):
            layer.lowered = store(tf.transpose(layer.kernel))


def lower_blocks(copy: keras.Model, lowering: Lowering) -> list[keras.Layer]:
    """Make each Transformer encoder do less work, and return the layers that are still in use."""
    layers = list(nested_layers(copy))
    stacks = [layer for layer in layers if hasattr(layer, "lower_blocks")]
    unused = {layer for stack in stacks for layer in stack.lower_blocks(lowering)}
    return [layer for layer in layers if layer not in unused]
