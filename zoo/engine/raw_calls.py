"""`model(texts)`: telling raw inputs from a batch, and making a tensor of each of their fields."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import keras
import pandas as pd
import tensorflow as tf

from zoo.data.examples import match_columns
from zoo_io.errors import InputError

if TYPE_CHECKING:
    from zoo.engine.task import Task

TENSORS = (tf.Tensor, keras.KerasTensor)


def holds_text(inputs: Any) -> bool:
    def is_text(leaf: Any) -> bool:
        if isinstance(leaf, TENSORS):
            return bool(leaf.dtype == "string")
        kind = getattr(getattr(leaf, "dtype", None), "kind", None)
        return isinstance(leaf, str | bytes | pd.DataFrame) or kind in ("O", "S", "U", "T")

    return any(map(is_text, tf.nest.flatten(inputs)))


def input_tensors(model: "Task", inputs: Any) -> list[Any]:
    """Return a tensor for each of the `input_fields`. Those that are given may be symbolic."""
    fields = model.input_fields
    if not all(isinstance(leaf, TENSORS) for leaf in tf.nest.flatten(inputs)):
        return list(map(tf.convert_to_tensor, model.input_arrays(model.inputs_of(inputs))))
    if isinstance(inputs, Mapping):
        return [inputs[name] for name in match_columns(fields, model.fields, inputs, {}).values()]
    tensors = tf.nest.flatten(inputs)
    if len(tensors) != len(fields):
        names = ", ".join(field.name for field in fields)
        raise InputError(f"this model takes one tensor for each of ({names}).")
    return list(tensors)


def as_vector(tensor: tf.Tensor) -> tf.Tensor:
    """Take [batch], or [batch, 1] as Keras's text layers do."""
    if tensor.shape.rank not in (None, 1) and tensor.shape[1:] != [1]:
        raise InputError(f"expected one cell for each example, not the shape {tensor.shape}.")
    return tf.reshape(tensor, [-1])
