"""Copying a model, so that an export or an ensemble leaves the original alone."""

from collections.abc import Sequence
from typing import TypeVar

import keras
import tensorflow as tf

from zoo.private_apis import nested_layers

Model = TypeVar("Model", bound=keras.Model)


def weight_values(model: keras.Model) -> list[tf.Tensor]:
    """Return the weights' present values. They share the weights' memory until those change."""
    return [tf.convert_to_tensor(weight.value) for weight in model.weights]


def copy_model(model: Model, values: Sequence[tf.Tensor]) -> Model:
    """Return a model with the same config and these `weight_values`, and without an optimizer."""
    # A user's own layer may not be registered with Keras.
    classes = {type(layer).__name__: type(layer) for layer in nested_layers(model)}
    with keras.saving.custom_object_scope(classes):
        copy = model.from_config(model.get_config())
    for weight, value in zip(copy.weights, values, strict=True):
        weight.assign(value)
    return copy
