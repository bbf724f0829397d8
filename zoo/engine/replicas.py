"""All that Keras needs to be told, for `fit` to be right under `tf.distribute`."""

import concurrent.futures
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import keras
import tensorflow as tf

from zoo_io.errors import InputError

Result = TypeVar("Result")

SEED_STRIDE = 1_000_003  # between replicas; users give their layers neighbouring seeds


def count_workers(strategy: tf.distribute.Strategy) -> int:
    if not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
        return 1
    return strategy.num_replicas_in_sync // len(strategy.extended.worker_devices)


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Whether this process is the one that writes."""
    return count_workers(strategy) == 1 or strategy.extended.should_checkpoint


def count_replicas() -> int:
    return tf.distribute.get_replica_context().num_replicas_in_sync


def sum_over_replicas(tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Float32 tensors of fixed shapes. They travel as one: each exchange costs a round trip."""
    if count_replicas() == 1:
        return list(tensors)
    flat = tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)
    summed = tf.distribute.get_replica_context().all_reduce("SUM", flat)
    parts = tf.split(summed, [tensor.shape.num_elements() for tensor in tensors])
    return [tf.reshape(part, one.shape) for part, one in zip(parts, tensors, strict=True)]


def outside_any_scope(function: Callable[[], Result]) -> Result:
    """In a scope, all workers must make each variable together. Scopes are per thread."""
    if not tf.distribute.has_strategy():
        return function()
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


class ReplicatedModel(keras.Model):
    """A model that is built when made, and whose steps add up losses and gradients themselves."""

    def _maybe_symbolic_build(self, *args: Any, **kwargs: Any) -> None:
        """Keras would average the replicas' first batches, which crashes (keras#20585)."""

    @contextlib.contextmanager
    def _making_mirrored_metrics(self) -> Iterator[None]:
        """Metrics made in this block must get the same updates on every replica.

        Keras's are added up when read, so a worker that read or saved one alone would hang.
        """

        def mirrored(create: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
            if options.get("synchronization") == tf.VariableSynchronization.ON_READ:
                options["synchronization"] = tf.VariableSynchronization.AUTO
                options["aggregation"] = tf.VariableAggregation.NONE
            return create(**options)

        with self.distribute_strategy.scope(), tf.variable_creator_scope(mirrored):
            yield

    def _give_summed_gradients_to(self, optimizer: keras.Optimizer) -> None:
        """Keras clips each replica's gradients before adding them, so their number would matter."""
        optimizer._all_reduce_sum_gradients = list
        if optimizer.gradient_accumulation_steps and self._distribute_strategy is not None:
            raise InputError(  # keras#20582
                "an optimizer's gradient_accumulation_steps fails under a strategy. "
                "Use compile(accumulation_steps=N), with batches N times as large."
            )

    def _as_logs(self, values: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        """Across workers, Keras averages logs along an axis 0 that scalars lack (keras#20585)."""
        if count_workers(self.distribute_strategy) == 1:
            return values
        return {name: value[None] for name, value in values.items()}

    @contextlib.contextmanager
    def _own_randomness(self) -> Iterator[None]:
        """Replicas share their seeds, and so would drop the same units.

        The seeds are equal again after the block, so any one replica's are a whole checkpoint.
        """
        if count_replicas() == 1:
            yield
            return
        seeds = [one.state for layer in self._flatten_layers() for one in layer._seed_generators]
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        for seed in seeds:
            seed.assign(seed + tf.cast([SEED_STRIDE * replica, 0], seed.dtype))
        yield
        for seed in seeds:
            seed.assign(seed - tf.cast([SEED_STRIDE * replica, 0], seed.dtype))

    def save(self, *args: Any, **kwargs: Any) -> None:
        self._write_alone(super().save, *args, **kwargs)

    def save_weights(self, *args: Any, **kwargs: Any) -> None:
        self._write_alone(super().save_weights, *args, **kwargs)

    def _write_alone(self, write: Callable[..., None], *args: Any, **kwargs: Any) -> None:
        """Several workers would garble a shared file. Keras makes an optimizer while it saves."""
        if is_chief(self.distribute_strategy):
            outside_any_scope(lambda: write(*args, **kwargs))
