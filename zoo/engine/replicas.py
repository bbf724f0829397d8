"""The workarounds that make Keras's `fit` and saving right under `tf.distribute`."""

import concurrent.futures
import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import keras
import tensorflow as tf

from zoo.private_apis import seed_states, skip_gradient_sum, was_made_under_a_strategy
from zoo_io.errors import InputError

Result = TypeVar("Result")

SEED_STRIDE = 1_000_003  # between replicas; users give their layers neighbouring seeds


def count_workers(strategy: tf.distribute.Strategy) -> int:
    if not isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy):
        return 1
    return strategy.num_replicas_in_sync // len(strategy.extended.worker_devices)


def is_chief(strategy: tf.distribute.Strategy) -> bool:
    """Return whether this process is the one that writes."""
    return count_workers(strategy) == 1 or strategy.extended.should_checkpoint


def count_replicas() -> int:
    return tf.distribute.get_replica_context().num_replicas_in_sync


def sum_over_replicas(tensors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    """Sum float32 tensors of fixed shapes, in one exchange, since each costs a round trip."""
    if count_replicas() == 1:
        return list(tensors)
    flat = tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)
    summed = tf.distribute.get_replica_context().all_reduce("SUM", flat)
    parts = tf.split(summed, [tensor.shape.num_elements() for tensor in tensors])
    return [tf.reshape(part, tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]


def share_among_replicas(batch: Any, strategy: tf.distribute.Strategy) -> Any:
    """Give each replica its rows of a batch that every worker has."""
    if strategy.num_replicas_in_sync == 1:
        return batch

    def share(context: tf.distribute.experimental.ValueContext) -> Any:
        rows = slice(context.replica_id_in_sync_group, None, context.num_replicas_in_sync)
        return tf.nest.map_structure(lambda field: field[rows], batch)

    return strategy.experimental_distribute_values_from_function(share)


def outside_any_scope(function: Callable[[], Result]) -> Result:
    """Call `function` in a new thread, since in a scope all workers make variables together."""
    if not tf.distribute.has_strategy():
        return function()
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


@contextlib.contextmanager
def making_mirrored_metrics(strategy: tf.distribute.Strategy) -> Iterator[None]:
    """Make metrics that are equal on all replicas. Each replica must give them the same updates.

    Keras's metrics are added up when read, so a worker that read or saved one alone would hang.
    """

    def mirrored(create: Callable[..., tf.Variable], **options: Any) -> tf.Variable:
        if options.get("synchronization") == tf.VariableSynchronization.ON_READ:
            options["synchronization"] = tf.VariableSynchronization.AUTO
            options["aggregation"] = tf.VariableAggregation.NONE
        return create(**options)

    with strategy.scope(), tf.variable_creator_scope(mirrored):
        yield


def expect_summed_gradients(optimizer: keras.Optimizer, model: keras.Model) -> None:
    """Prepare an optimizer for gradients that are already summed over the replicas.

    Keras clips each replica's gradients before adding them, so their number would matter.
    """
    skip_gradient_sum(optimizer)
    if optimizer.gradient_accumulation_steps and was_made_under_a_strategy(model):
        raise InputError(  # keras#20582
            "an optimizer's gradient_accumulation_steps fails under a strategy. "
            "Use compile(accumulation_steps=N), with batches N times as large."
        )


def as_logs(values: dict[str, tf.Tensor], strategy: tf.distribute.Strategy) -> dict[str, tf.Tensor]:
    """Give a step's scalars the axis along which Keras averages across workers (keras#20585)."""
    if count_workers(strategy) == 1:
        return values
    return {name: tf.convert_to_tensor(value)[None] for name, value in values.items()}


@contextlib.contextmanager
def own_randomness(model: keras.Model) -> Iterator[None]:
    """Give each replica other seeds in this block, so that they do not drop the same units.

    The seeds are equal again after the block, so any one replica's are a whole checkpoint.
    """
    if count_replicas() == 1:
        yield
        return
    seeds = seed_states(model)
    replica = tf.distribute.get_replica_context().replica_id_in_sync_group
    for seed in seeds:
        seed.assign(seed + tf.cast([SEED_STRIDE * replica, 0], seed.dtype))
    yield
    for seed in seeds:
        seed.assign(seed - tf.cast([SEED_STRIDE * replica, 0], seed.dtype))


def write_on_chief(write: Callable[[], None], strategy: tf.distribute.Strategy) -> None:
    """Call `write` in one process only, since several workers would garble a shared file.

    It runs outside the strategy's scope, because Keras makes an optimizer while it saves.
    """
    if is_chief(strategy):
        outside_any_scope(write)
