"""A loop in the graph for states that grow."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def loop(goes_on: Callable[..., tf.Tensor], body: Callable[..., Any], start: Any) -> Any:
    """Run a `tf.while_loop` whose tensors may change all sizes but the width of vectors."""

    def layout(tensor: tf.Tensor) -> tf.TensorShape:
        shape: list[int | None] = [None] * tensor.shape.rank
        if tensor.dtype.is_floating and tensor.shape.rank > 1:
            shape[-1] = tensor.shape[-1]
        return tf.TensorShape(shape)

    def step(*before: Any) -> Any:
        after = tuple(body(*before))
        return tf.nest.map_structure(lambda a, b: tf.ensure_shape(a, layout(b)), after, before)

    return tf.while_loop(goes_on, step, start, tf.nest.map_structure(layout, start))
