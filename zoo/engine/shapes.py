"""The shapes that `summary` prints, which Keras knows only for a functional model."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any
from unittest import mock

import keras
import tensorflow as tf

from zoo.text import Tokenizer

# A task often calls one of these methods of a layer, and not the layer itself.
METHODS = ("call", "encode", "encode_at", "read", "logits")

Shape = tuple[int | None, ...]


def specs_like(batch: Any) -> Any:
    """Return the form of any batch like this one: its rows are free, and so is its length."""

    def spec(field: tf.Tensor) -> tf.TensorSpec:
        rank = len(field.shape)
        is_sequence = isinstance(batch, dict) and rank == (2 if field.dtype.is_integer else 3)
        free = 1 + is_sequence
        return tf.TensorSpec([*[None] * free, *field.shape[free:]][:rank], field.dtype)

    return tf.nest.map_structure(lambda field: spec(tf.convert_to_tensor(field)), batch)


def output_shapes(model: keras.Model, specs: Any) -> dict[keras.Layer, Shape]:
    """Trace the model on a batch of this form, and note the first output of each of its layers."""
    shapes: dict[keras.Layer, Shape] = {
        layer: (None, None) for layer in model.layers if isinstance(layer, Tokenizer)
    }

    def noting(layer: keras.Layer, method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            outputs = method(*args, **kwargs)
            shapes.setdefault(layer, tuple(tf.nest.flatten(outputs)[0].shape))
            return outputs

        return call

    with contextlib.ExitStack() as stack:
        for layer in model.layers:
            for name in filter(functools.partial(hasattr, layer), METHODS):
                watched = noting(layer, getattr(layer, name))
                stack.enter_context(mock.patch.object(layer, name, watched))
        tf.function(model, autograph=False).get_concrete_function(specs)
    return shapes
