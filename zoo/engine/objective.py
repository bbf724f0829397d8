"""A loss and its gradients, the same however a batch is divided among replicas and passes."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from zoo.engine.outcomes import Outcome
from zoo.engine.replicas import count_replicas, sum_over_replicas
from zoo.optimizers.fused_adam import FusedAdam

LossScale = keras.optimizers.LossScaleOptimizer


@dataclasses.dataclass(frozen=True)
class Loss:
    """A sum and a count, so that the losses of unequal batches can be added up exactly."""

    total: tf.Tensor
    items: tf.Tensor
    each: tf.Tensor | None = None
    outcome: Outcome | None = None
    rows: tf.Tensor | None = None

    @classmethod
    def of(
        cls, losses: tf.Tensor, outcome: Outcome | None = None, rows: tf.Tensor | None = None
    ) -> "Loss":
        """Take the loss of each item, and the `outcome` from which metrics are computed.

        Where the items are words or tokens, `rows` says which row of the batch each is in.
        """
        count = tf.cast(tf.size(losses), tf.float32)
        return cls(tf.reduce_sum(losses), count, losses, outcome, rows)

    @property
    def mean(self) -> tf.Tensor:
        return tf.math.divide_no_nan(self.total, self.items)


class Objective(NamedTuple):
    name: str
    loss: Callable[[Any, bool], Loss]  # of a batch, and whether this is training
    variables: Sequence[keras.Variable]
    optimizer: keras.Optimizer
    rate: float = 1.0  # times the schedule's

    def evaluate(self, batch: Any, passes: int | tf.Tensor) -> Loss:
        """Return the loss of all replicas' batches."""

        def sums(rows: Any) -> list[tf.Tensor]:
            loss = self.loss(rows, False)
            return [loss.total, loss.items]

        return Loss(*sum_over_replicas(_in_passes(sums, batch, passes, [(), ()])))

    def differentiate(self, batch: Any, passes: int | tf.Tensor) -> tuple[Loss, list[tf.Tensor]]:
        """Return the loss of all replicas' batches, and the gradients of its mean.

        They are multiplied by the optimizer's loss scale, which it takes out again.
        """
        if _always_one(passes) and count_replicas() == 1:  # A known count spares a division.
            total, items, *gradients = self._gradients(batch, of_mean=True)
            return Loss(total, items), gradients
        shapes = [(), (), *(variable.shape for variable in self.variables)]
        own = _in_passes(self._gradients, batch, passes, shapes)
        total, items, *gradients = sum_over_replicas(own)
        scale = tf.math.divide_no_nan(1.0, items)
        return Loss(total, items), [gradient * scale for gradient in gradients]

    def _gradients(self, batch: Any, of_mean: bool = False) -> list[tf.Tensor]:
        """Return the loss's total and count, and then a gradient for each variable.

        They are dense, unless they are `of_mean` and the optimizer takes a table's rows.
        """
        with tf.GradientTape() as tape:
            loss = self.loss(batch, True)
        scale = tf.math.divide_no_nan(1.0, loss.items) if of_mean else None
        is_scaled = isinstance(self.optimizer, LossScale) or self.optimizer.loss_scale_factor
        if is_scaled:  # In float16, the gradient of a scaled sum would overflow.
            scale = self.optimizer.scale_loss(tf.math.divide_no_nan(1.0, loss.items))
        gradients = tape.gradient(loss.total, self.variables, output_gradients=scale)
        takes_rows = of_mean and isinstance(self.optimizer, FusedAdam)
        found = [
            _summed_by_row(gradient)
            if takes_rows
            and isinstance(gradient, tf.IndexedSlices)
            and self.optimizer.takes_rows_of(variable)
            else _dense(gradient, variable)
            for gradient, variable in zip(gradients, self.variables, strict=True)
        ]
        if is_scaled and not of_mean:
            found = [gradient * loss.items for gradient in found]
        return [loss.total, loss.items, *found]


def _dense(gradient: Any, variable: keras.Variable) -> tf.Tensor:
    """Sparse gradients fail under strategies (keras#21069).

    The tape's own `unconnected_gradients="zero"` fails on a Keras variable.
    """
    dense = tf.zeros(variable.shape) if gradient is None else tf.convert_to_tensor(gradient)
    return tf.ensure_shape(dense, variable.shape)


def _summed_by_row(gradient: tf.IndexedSlices) -> tf.IndexedSlices:
    rows, places = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, places, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def _always_one(passes: int | tf.Tensor) -> bool:
    return isinstance(passes, int) and passes == 1


def _in_passes(
    function: Callable[[Any], list[tf.Tensor]],
    batch: Any,
    passes: int | tf.Tensor,
    shapes: Sequence[Any],
) -> list[tf.Tensor]:
    """Return the sums of `function`'s results over shares of the rows, with one share in memory."""
    if _always_one(passes):
        return [tf.ensure_shape(*pair) for pair in zip(function(batch), shapes, strict=True)]
    rows = tf.shape(tf.nest.flatten(batch)[0])[0]

    def add(number: tf.Tensor, sums: list[tf.Tensor]) -> tuple[tf.Tensor, list[tf.Tensor]]:
        start, end = rows * number // passes, rows * (number + 1) // passes
        found = function(tf.nest.map_structure(lambda field: field[start:end], batch))
        return number + 1, [total + other for total, other in zip(sums, found, strict=True)]

    start = 0, [tf.zeros(shape) for shape in shapes]
    return tf.while_loop(lambda number, _: number < passes, add, start, parallel_iterations=1)[1]


def reward_for_draws(weights: tf.Tensor, excess: tf.Tensor) -> tf.Tensor:
    """Zeros [batch, time], whose sum has the gradient Σₜ ∇ log p(drawₜ) Σₖ excessₖ over k ≥ t.

    Williams 1992. `weights` [batch, head, time, source] are those of an attention that `draws`.
    `excess` is each token's loss above a baseline: its loss when every choice is the likeliest.
    """
    drawn = tf.reduce_sum(tf.cast(weights, tf.float32), [1, 3])
    later = tf.stop_gradient(tf.cumsum(excess, 1, reverse=True))
    return later * (drawn - tf.stop_gradient(drawn))


def unwrapped(optimizer: keras.Optimizer) -> keras.Optimizer:
    """Return the optimizer that makes the updates, which a `LossScaleOptimizer` holds."""
    return optimizer.inner_optimizer if isinstance(optimizer, LossScale) else optimizer
