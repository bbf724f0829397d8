"""The states of frozen layers, which are the same in every epoch and so are computed once."""

import contextlib
from collections.abc import Callable, Iterator

import keras
import numpy as np
import tensorflow as tf

MOST_BYTES = 512 << 20  # Texts beyond that are computed again each time.


class ComputedOnce:
    """Keeps each text's states in memory, by a fingerprint of the vectors that they come from."""

    def __init__(self) -> None:
        self._states: dict[bytes, np.ndarray] = {}
        self._room = 0

    @contextlib.contextmanager
    def remembering(self) -> Iterator[None]:
        """Nothing is kept outside this block, where the frozen weights may be changed."""
        self._room = MOST_BYTES
        try:
            yield
        finally:
            self._states, self._room = {}, 0

    def __call__(
        self, compute: Callable[[tf.Tensor], tf.Tensor], vectors: tf.Tensor, mask: tf.Tensor
    ) -> tf.Tensor:
        """Return states [batch, time, width], without a gradient.

        `compute` gives those of some rows of the batch, and must not be random.
        """
        if tf.config.get_visible_devices("GPU"):  # The states would cross to the host and back.
            return tf.stop_gradient(compute(tf.range(tf.shape(mask)[0])))
        vectors = tf.cast(tf.stop_gradient(vectors), tf.float32)
        # One more row is added, since the op refuses an empty batch.
        tokens = tf.pad(tf.reshape(vectors, [-1, vectors.shape[-1]]), [[0, 1], [0, 0]])
        prints = tf.fingerprint(tokens)[:-1]
        new = tf.ensure_shape(tf.numpy_function(self._new_rows, [prints, mask], tf.int32), [None])
        states = compute(new)
        given = [prints, mask, new, tf.cast(tf.stop_gradient(states), tf.float32)]
        found = tf.numpy_function(self._completed, given, tf.float32)
        return tf.cast(tf.ensure_shape(found, [None, None, states.shape[-1]]), states.dtype)

    def _new_rows(self, prints: np.ndarray, mask: np.ndarray) -> np.ndarray:
        keys = _keys(prints, mask)
        return np.flatnonzero([key not in self._states for key in keys]).astype(np.int32)

    def _completed(
        self, prints: np.ndarray, mask: np.ndarray, new: np.ndarray, states: np.ndarray
    ) -> np.ndarray:
        found = np.zeros([*mask.shape, states.shape[-1]], np.float32)
        computed = dict(zip(new.tolist(), states, strict=True))
        for row, key in enumerate(_keys(prints, mask)):
            own = computed[row][mask[row]] if row in computed else self._states[key]
            found[row, mask[row]] = own
            if key not in self._states and own.nbytes <= self._room:
                self._states[key], self._room = own, self._room - own.nbytes
        return found


@contextlib.contextmanager
def remembering_frozen_states(model: keras.Model) -> Iterator[None]:
    """Let those of the model's layers that have a `ComputedOnce` as their `memory` use it."""
    with contextlib.ExitStack() as stack:
        for layer in model.layers:
            if isinstance(memory := getattr(layer, "memory", None), ComputedOnce):
                stack.enter_context(memory.remembering())
        yield


def _keys(prints: np.ndarray, mask: np.ndarray) -> list[bytes]:
    """A key holds the real tokens' fingerprints and places, and so ignores padding at the end."""
    by_row = prints.reshape(*mask.shape, prints.shape[-1])
    return [
        own[real].tobytes() + np.packbits(np.trim_zeros(real, "b")).tobytes()
        for own, real in zip(by_row, mask, strict=True)
    ]
