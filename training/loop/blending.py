"""Moving fine-tuned weights part of the way back to their start (Wortsman et al. 2022)."""

import contextlib
from collections.abc import Iterator

import keras
import tensorflow as tf


class Blend:
    """Make it before training, and before a checkpoint is restored. `share` is the start's."""

    def __init__(self, model: keras.Model, share: float) -> None:
        self._share, self._weights = share, model.trainable_weights if share else []
        self._start = self._values()

    def apply(self) -> None:
        for weight, start, now in zip(self._weights, self._start, self._values(), strict=True):
            weight.assign(now + self._share * (start - now))

    @contextlib.contextmanager
    def applied(self) -> Iterator[None]:
        """Blend the weights for a validation. Training goes on from those that it had."""
        trained = self._values()
        try:
            self.apply()
            yield
        finally:
            for weight, value in zip(self._weights, trained, strict=True):
                weight.assign(value)

    def _values(self) -> list[tf.Tensor]:
        return [tf.convert_to_tensor(weight.value) for weight in self._weights]
