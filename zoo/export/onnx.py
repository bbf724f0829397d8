"""Converting a function of ids to ONNX, with ONNX's own ops where those are faster."""

import functools
import json
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from tf2onnx.handler import tf_op

from zoo.export.precisions import lower_blocks
from zoo.export.savedmodel import traced
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.lean_blocks import Lowering
from zoo.layers.linear import Linear
from zoo.layers.matrices import Activation, Int8Matrix, KernelMatrix, Matrix
from zoo.layers.norm import LayerNorm
from zoo_io.defaults import WEIGHT_STEPS, Precision
from zoo_io.exports.formats import CannotHoldError

OPSET = 17  # the first with LayerNormalization
LARGE = 2**12  # numbers in a constant that the converter does not get to see


def onnx_op(kind: str, *inputs: Any, dtype: tf.DType = tf.float32, **attributes: Any) -> tf.Tensor:
    """Trace an op that only ONNX has. A node of TensorFlow's that never runs holds its place."""
    tensors = list(map(tf.convert_to_tensor, inputs))
    token = json.dumps([kind, attributes])
    (output,) = tf.raw_ops.PyFuncStateless(input=tensors, token=token, Tout=[dtype])
    return tf.ensure_shape(output, [None] * tensors[0].shape.rank)


@tf_op("PyFuncStateless")
class _HeldPlace:
    @classmethod
    def version_1(cls, graph: Any, node: Any, **_: Any) -> None:
        node.type, attributes = json.loads(node.get_attr_value("token"))
        node.attr.clear()
        for name, value in attributes.items():
            node.set_attr(name, value)


class _IntegerMatrix(Matrix):
    """Each row of W and of x has a scale of its own, so no text affects another's rounding."""

    def __init__(self, values: tf.Tensor) -> None:
        scales = tf.maximum(tf.reduce_max(tf.abs(values), 1), 1e-30) / WEIGHT_STEPS
        super().__init__(tf.cast(tf.round(tf.transpose(values) / scales), tf.int8))
        self._scales = scales.numpy() / 127

    def affine(self, x: tf.Tensor, bias: Any, activation: Activation) -> tf.Tensor:
        # Whatever whole numbers a row of zeros gets here, they are multiplied by 0 below.
        largest, zero = tf.reduce_max(tf.abs(x), 1, keepdims=True), tf.constant(128, tf.uint8)
        whole = onnx_op("QuantizeLinear", x / largest, 1 / 127, zero, dtype=tf.uint8)
        sums = onnx_op("MatMulInteger", whole, self.values, zero, dtype=tf.int32)
        sums = tf.ensure_shape(sums, [None, self.values.shape[1]])
        # ONNX Runtime fuses exactly these ops with the product, unless the first scale is constant.
        # If that were each row's own, it would wrongly scale the bias too.
        y = onnx_op(
            "Mul", tf.cast(sums, tf.float32), onnx_op("Mul", _unfolded_one(x), self._scales)
        )
        y = tf.ensure_shape(y, sums.shape) * largest
        return activation(y if bias is None else y + bias)


def _unfolded_one(x: tf.Tensor) -> tf.Tensor:
    """Return [1.0], computed once in x's graph, in a way that no optimiser takes for a constant."""
    ones = x.graph.get_collection_ref("unfolded_one")
    if not ones:
        ones.append(tf.cast(tf.shape(x)[:1] >= 0, tf.float32))
    return ones[0]


def _gelu(x: tf.Tensor) -> tf.Tensor:
    """ONNX has no Erfc, and ONNX Runtime fuses exactly these ops into one."""
    steps = onnx_op("Add", tf.math.erf(onnx_op("Div", x, 2**0.5)), 1.0)
    return tf.ensure_shape(onnx_op("Mul", onnx_op("Mul", x, steps), 0.5), x.shape)


def write_onnx(
    copy: keras.Model,
    function: Callable[..., Any],
    inputs: Mapping[str, tf.TensorSpec],
    precision: Precision,
    path: Path,
) -> None:
    store = _IntegerMatrix if precision == "int8" else KernelMatrix
    for layer in lower_blocks(copy, Lowering(store, True, copy.reads_first_state_only)):
        if getattr(layer, "activation", None) is keras.activations.gelu:
            layer.activation = _gelu
        if isinstance(layer, LayerNorm):
            layer.lowered = functools.partial(onnx_op, "LayerNormalization", epsilon=layer.epsilon)
        elif precision == "int8" and isinstance(layer, TokenEmbedder):
            layer.lowered = Int8Matrix(tf.convert_to_tensor(layer.table))
        elif precision == "int8" and isinstance(layer, Linear) and layer.built:
            layer.lowered = store(tf.transpose(layer.kernel))

    of_ids = traced(function, **inputs)
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)  # What it cannot convert is said below.
    logger = tf.get_logger()  # The converter calls deprecated functions of TensorFlow.
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        model = _converted(of_ids.get_concrete_function())
    finally:
        logger.setLevel(level)
    if unknown := sorted(_unknown_ops(model.graph)):
        raise CannotHoldError(f"it uses TensorFlow's {', '.join(unknown)}.")
    path.write_bytes(model.SerializeToString())


def _converted(trace: Any) -> Any:
    """Weights bypass the converter, which would hold some forty copies: 18 GB for BERT-base."""
    inputs = [tensor.name for tensor in trace.inputs if tensor.dtype != tf.resource]
    outputs = [tensor.name for tensor in trace.outputs]
    graph, weights = _with_weights_as_inputs(
        tf2onnx.tf_loader.convert_variables_to_constants_large_model(trace)
    )
    model, _ = tf2onnx.convert.from_graph_def(
        graph,
        input_names=[*inputs, *weights],
        output_names=outputs,
        tensors_to_rename=tf2onnx.convert.tensor_names_from_structed(trace, inputs, outputs),
        opset=OPSET,
    )
    read = _read_names(model.graph)
    for given in [given for given in model.graph.input if given.name in weights]:
        model.graph.input.remove(given)
        if given.name in read:
            values = onnx.numpy_helper.from_array(weights.pop(given.name), given.name)
            model.graph.initializer.append(values)
    return model


def _with_weights_as_inputs(frozen: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """Return the graph with a placeholder for each large constant, and their values."""
    graph, weights = type(frozen)(library=frozen.library, versions=frozen.versions), {}
    for node in frozen.node:
        values = tf.make_ndarray(node.attr["value"].tensor) if node.op == "Const" else None
        if values is None or values.size < LARGE:
            graph.node.append(node)
            continue
        weights[f"{node.name}:0"] = values
        held = graph.node.add(name=node.name, op="Placeholder")
        held.attr["dtype"].CopyFrom(node.attr["dtype"])
        held.attr["shape"].shape.CopyFrom(node.attr["value"].tensor.tensor_shape)
    return graph, weights


def _read_names(graph: Any) -> set[str]:
    inner = (attribute.g for node in graph.node for attribute in node.attribute)
    return {name for node in graph.node for name in node.input}.union(*map(_read_names, inner))


def _unknown_ops(graph: Any) -> set[str]:
    """tf2onnx leaves an op that it cannot convert as it is."""
    inner = (attribute.g for node in graph.node for attribute in node.attribute)
    own = {node.op_type for node in graph.node if not onnx.defs.has(node.op_type)}
    return own.union(*map(_unknown_ops, inner))
