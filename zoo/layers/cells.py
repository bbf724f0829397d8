"""Recurrent cells, and the loop that runs one over time.

A cell is given its input already multiplied, x W + b, so that the product for all time steps is
made once, outside the loop. Its state is a tuple whose first member is its output h.
"""

from collections.abc import Callable
from typing import Any, ClassVar

import keras
import tensorflow as tf

from zoo.layers.composite import CompositeLayer
from zoo.layers.linear import Linear
from zoo.loops import loop

State = tuple[tf.Tensor, ...]


class Cell(CompositeLayer):
    """`project` makes x W + b; `call` takes that and the state [rows, width] to the next state."""

    GATES: ClassVar[int] = 1
    STATES: ClassVar[int] = 1
    avoids_arrays = False  # whether its loop must do without `TensorArray`, as in ONNX and LiteRT

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.project = Linear(self.GATES * width)
        self.recurrent = self.add_weight(
            (width, self.GATES * width), keras.initializers.Orthogonal(), name="recurrent"
        )

    def starting_at(self, h: tf.Tensor) -> State:
        return (h, *[tf.zeros_like(h)] * (self.STATES - 1))


class ElmanCell(Cell):
    """h' = tanh(x W + h U) (Elman 1990)."""

    def call(self, projected: tf.Tensor, state: State) -> State:
        return (tf.tanh(projected + tf.matmul(state[0], self.recurrent)),)


class GRUCell(Cell):
    """Cho et al. 2014, with the reset gate applied after the product, as in cuDNN and Keras.

    z, r = σ(x W + h U)      h' = z h + (1 - z) tanh(x Wₙ + r (h Uₙ))
    """

    GATES = 3

    def call(self, projected: tf.Tensor, state: State) -> State:
        (h,) = state
        x_z, x_r, x_n = tf.split(projected, 3, axis=-1)
        h_z, h_r, h_n = tf.split(tf.matmul(h, self.recurrent), 3, axis=-1)
        candidate = tf.tanh(x_n + tf.sigmoid(x_r + h_r) * h_n)
        return (candidate + tf.sigmoid(x_z + h_z) * (h - candidate),)


class LSTMCell(Cell):
    """Hochreiter and Schmidhuber 1997, with a forget gate that starts open (Gers et al. 2000).

    i, f, g, o = x W + h U      c' = σ(f + 1) c + σ(i) tanh(g)      h' = σ(o) tanh(c')
    """

    GATES = 4
    STATES = 2

    def call(self, projected: tf.Tensor, state: State) -> State:
        h, c = state
        i, f, g, o = tf.split(projected + tf.matmul(h, self.recurrent), 4, axis=-1)
        c = tf.sigmoid(f + 1) * c + tf.sigmoid(i) * tf.tanh(g)
        return tf.sigmoid(o) * tf.tanh(c), c


CELLS: dict[str, type[Cell]] = {"elman": ElmanCell, "gru": GRUCell, "lstm": LSTMCell}


def scan(step: Callable[[Any, Any], tuple[Any, Any]], inputs: Any, state: Any) -> tuple[Any, Any]:
    """Run `step(input, state) -> (outputs, state)` along axis 1 of the nested `inputs`.

    Returns the nested outputs, stacked along axis 1, and the last state.
    """

    def swap(tensor: tf.Tensor) -> tf.Tensor:  # [batch, time, ...] <-> [time, batch, ...]
        return tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])

    nested = tf.nest.map_structure
    steps = tf.shape(tf.nest.flatten(inputs)[0])[1]
    readers = nested(lambda x: tf.TensorArray(x.dtype, steps).unstack(swap(x)), inputs)
    # The first step runs outside the loop: it shows what the outputs are, and makes the weights.
    first, state = step(nested(lambda reader: reader.read(0), readers), state)
    writers = nested(lambda y: tf.TensorArray(y.dtype, steps).write(0, y), first)

    def body(time: tf.Tensor, writers: Any, state: Any) -> tuple[tf.Tensor, Any, Any]:
        outputs, after = step(nested(lambda reader: reader.read(time), readers), state)
        after = nested(lambda new, old: tf.ensure_shape(new, old.shape), after, state)
        return time + 1, nested(lambda writer, y: writer.write(time, y), writers, outputs), after

    _, writers, state = tf.while_loop(lambda time, *_: time < steps, body, (1, writers, state))
    return nested(lambda writer: swap(writer.stack()), writers), state


def _scan_by_joining(step: Callable[..., Any], inputs: Any, state: Any) -> tuple[tf.Tensor, Any]:
    """As `scan`, for one output [batch, width] that is joined to the earlier ones at each step."""

    def body(time: tf.Tensor, outputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, tf.Tensor, Any]:
        output, state = step([tf.gather(tensor, time, axis=1) for tensor in inputs], state)
        return time + 1, tf.concat([outputs, tf.expand_dims(output, 1)], 1), state

    # The first column only gives the outputs their shape.
    steps, start = tf.shape(inputs[0])[1], (tf.constant(0), tf.expand_dims(state[0], 1), state)
    _, outputs, state = loop(lambda time, *_: time < steps, body, start)
    return outputs[:, 1:], state


def read_sequence(cell: Cell, vectors: tf.Tensor, mask: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return every output [batch, time, width] and the last one.

    Padding leaves the state as it is.
    """

    def step(inputs: tuple[tf.Tensor, tf.Tensor], before: State) -> tuple[tf.Tensor, State]:
        projected, real = inputs
        after = zip(cell(projected, before), before, strict=True)
        state = tuple(tf.raw_ops.Select(condition=real, x=new, y=old) for new, old in after)
        return state[0], state

    zeros = tf.zeros([tf.shape(vectors)[0], cell.width], cell.compute_dtype)
    run = _scan_by_joining if cell.avoids_arrays else scan
    outputs, state = run(step, (cell.project(vectors), mask), cell.starting_at(zeros))
    return outputs, state[0]
