"""What the workers of a cluster tell one another, besides gradients."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.engine.replicas import count_workers, is_chief
from zoo_io.errors import InputError, RunError

BROKEN_LINK = (
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
    tf.errors.UnavailableError,
)


class Workers:
    """Every worker must make the same calls in the same order. One alone talks to itself."""

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self.count, self.is_chief = count_workers(strategy), is_chief(strategy)
        self._traced_sum = tf.function(self._sum, autograph=False)

    def total(self, numbers: Sequence[float]) -> list[float]:
        """Each number, added up over the workers."""
        if self.count == 1:
            return list(numbers)
        return list(self._traced_sum(tf.constant(np.array(numbers, np.float64))).numpy().tolist())

    def from_chief(self, message: Any = None) -> Any:
        """The chief's `message`, which is anything that JSON holds."""
        if self.count == 1:
            return message
        sent = np.frombuffer(json.dumps(message).encode(), np.uint8)
        length = int(self._chiefs(np.array([len(sent)]))[0])
        return json.loads(self._chiefs(np.resize(sent, length)).tobytes())

    def copy_from_chief(self, variables: Sequence[keras.Variable]) -> None:
        for variable in variables if self.count > 1 else ():
            variable.assign(self._chiefs(np.asarray(variable.numpy())))

    @contextlib.contextmanager
    def sharing_bad_input(self) -> Iterator[None]:
        """If any worker's block finds bad input, all raise its error, and none is left waiting."""
        own = None
        try:
            yield
        except InputError as error:
            own = error
        chiefs, anyones = self.total([bool(own) and self.is_chief, bool(own)])
        if not anyones:
            return
        message = self.from_chief(str(own)) if chiefs else "another worker has refused its input."
        raise own or InputError(message)

    def _chiefs(self, array: np.ndarray) -> np.ndarray:
        own = array if self.is_chief else np.zeros_like(array)
        # GPUs add up floats only. These types hold the others exactly.
        sent = tf.constant(own.astype(np.result_type(array, np.float32)))
        return np.asarray(self._sum(sent).numpy(), array.dtype)

    def _sum(self, tensor: tf.Tensor) -> tf.Tensor:
        def of_replica(place: tf.distribute.experimental.ValueContext) -> tf.Tensor:
            local = place.replica_id_in_sync_group % (place.num_replicas_in_sync // self.count)
            return tf.zeros_like(tensor) if local else tensor

        once = self.strategy.experimental_distribute_values_from_function(of_replica)
        return self.strategy.reduce("SUM", once, axis=None)


@contextlib.contextmanager
def losing_workers() -> Iterator[None]:
    """Say in plain words that a block of collective work has lost a worker."""
    try:
        yield
    except tf.errors.OpError as error:
        if not isinstance(error, BROKEN_LINK) and "Collective ops is aborted" not in error.message:
            raise
        raise RunError(
            "a worker was lost, has failed, or did not arrive within --worker-timeout. Look at the "
            "other workers' messages. The same command resumes, also with another number of them."
        ) from error
