"""Running under XLA, which compiles a function once for each shape that it is given."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from zoo.private_apis import dynamic_update_slice, is_compiling, optimization_barrier

ROWS = (1, 2, 4, 8, 16, 32)
SIZES = (8, *(factor << power for power in range(3, 29) for factor in (2, 3)))  # 8, 16, 24, 32, 48…


class InPlace(NamedTuple):
    """A decoder's state, of which the search reorders one part only."""

    own: Any  # [batch, beam, ...]
    shared: Any  # [batch, ...]


def compiled(function: Callable[..., Any]) -> Any:
    return tf.function(function, jit_compile=True, autograph=False)


def unfused(x: tf.Tensor) -> tf.Tensor:
    """XLA would fuse a product and the softmax after it into a loop that takes twice as long."""
    return optimization_barrier(x) if is_compiling() else x


def written(tensor: tf.Tensor, part: tf.Tensor, start: Any, axis: int) -> tf.Tensor:
    """Return `tensor` with `part` from `start` on along `axis`.

    In a compiled loop nothing is copied.
    """
    corner = [start if dimension == axis else 0 for dimension in range(tensor.shape.rank)]
    return dynamic_update_slice(tensor, part, tf.stack(corner))


def rounded_up(size: Any, sizes: Sequence[int]) -> tf.Tensor:
    return tf.reduce_min(tf.where(tf.constant(sizes) >= size, sizes, sizes[-1]))


def rounded_down(size: Any, sizes: Sequence[int]) -> tf.Tensor:
    """0 if all are larger."""
    return tf.reduce_max(tf.where(tf.constant(sizes) <= size, sizes, 0))


def padded_to(tensor: tf.Tensor, size: Any, axis: int, value: Any = 0) -> tf.Tensor:
    """Return `tensor`, filled up at the end of `axis`."""
    paddings, shape = [[0, 0]] * tensor.shape.rank, tensor.shape.as_list()
    paddings[axis], shape[axis] = [0, size - tf.shape(tensor)[axis]], None
    filled = tf.pad(tensor, paddings, constant_values=tf.cast(value, tensor.dtype))
    return tf.ensure_shape(filled, shape)


def in_buckets(
    function: Callable[..., Sequence[tf.Tensor]],
    inputs: Sequence[tf.Tensor],
    padding: Sequence[int],
    lengths: tf.Tensor,
    outputs: Sequence[tf.Tensor],
) -> list[tf.Tensor]:
    """Call `function` on rows of similar length, in few shapes: `ROWS` by `SIZES`.

    `inputs` are [batch, time], with `padding` after `lengths`. A result's rows must not depend on
    each other. They are written into `outputs`, which have their shapes for the whole batch.
    """
    order, batch = tf.argsort(lengths, direction="DESCENDING"), tf.size(lengths)
    inputs = [
        padded_to(tensor, rounded_up(tf.shape(tensor)[1], SIZES), 1, value)
        for tensor, value in zip(inputs, padding, strict=True)
    ]

    def next_rows(done: tf.Tensor, outputs: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        count = rounded_down((batch - done) * 4 // 3, ROWS)  # At most a quarter are repeats.
        rows = tf.gather(order, tf.minimum(done + tf.range(count), batch - 1))
        time = rounded_up(tf.gather(lengths, rows[0]), SIZES)
        found = function(*(tf.gather(tensor, rows)[:, :time] for tensor in inputs))
        return done + count, [
            tf.ensure_shape(tf.tensor_scatter_nd_update(whole, rows[:, None], part), whole.shape)
            for whole, part in zip(outputs, found, strict=True)
        ]

    start = 0, list(outputs)
    return tf.while_loop(lambda done, _: done < batch, next_rows, start, parallel_iterations=1)[1]
