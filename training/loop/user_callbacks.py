"""The Keras callbacks that a user gives to `training.compare`."""

import contextlib
import statistics
from collections.abc import Callable, Iterator, Sequence

import keras
from keras.callbacks import Callback

from savedmodels.metrics.base import Metric
from training.store.progress import Point
from zoo.engine.rates import RATE_CALLBACKS
from zoo_io.errors import InputError

# For all runs alike, or a function from a model's name and its seed to those of one run.
Callbacks = Sequence[Callback] | Callable[[str, int], Sequence[Callback]]

REFUSED = {
    RATE_CALLBACKS: "the recipe sets the learning rate. Use `training.schedule`",
    keras.callbacks.BackupAndRestore: "a run resumes from its own checkpoints. Leave it out",
}


def checked(callbacks: Sequence[Callback]) -> list[Callback]:
    """Refuse whatever would not do in a comparison what it does in `fit`."""
    for callback in (flat := keras.tree.flatten(callbacks or [])):
        name = type(callback).__name__
        if not isinstance(callback, Callback):
            raise InputError(f"callbacks: a {name} is not a Keras callback.")
        for kinds, reason in REFUSED.items():
            if isinstance(callback, kinds):
                raise InputError(f"callbacks: {name} cannot be used, since {reason}.")
    return list(flat)


class Relay:
    """Shows a run to callbacks as a `fit` whose epochs end at the validations.

    An epoch's logs are `loss`, `learning_rate`, `val_loss`, and `val_` with the metric's name.
    """

    def __init__(
        self, callbacks: Sequence[Callback], model: keras.Model, metric: Metric, epochs: int
    ) -> None:
        self._model, self._score = model, f"val_{metric.name}"
        for callback in callbacks:  # Keras knows the direction only of a model's own metrics.
            if getattr(callback, "monitor", None) == self._score and callback.mode == "auto":
                callback.mode = "max" if metric.merit(1) > metric.merit(0) else "min"
        self._callbacks = keras.callbacks.CallbackList(
            list(callbacks), model=model, epochs=epochs, steps=None, verbose=0
        )
        self._epoch, self._losses, self._logs = 0, list[float](), dict[str, float]()

    @contextlib.contextmanager
    def training(self, validations_so_far: int) -> Iterator[None]:
        self._epoch, self._model.stop_training = validations_so_far, False
        self._callbacks.on_train_begin()
        try:
            yield
        finally:
            self._callbacks.on_train_end(self._logs)

    def before_step(self) -> None:
        if not self._losses:
            self._callbacks.on_epoch_begin(self._epoch)
        self._callbacks.on_train_batch_begin(len(self._losses))

    def stepped(self, loss: float) -> bool:
        """Return whether a callback has asked to stop."""
        self._callbacks.on_train_batch_end(len(self._losses), {"loss": loss})
        self._losses.append(loss)
        return bool(self._model.stop_training)

    def validated(self, found: Point) -> bool:
        """End an epoch, and return whether a callback has asked to stop."""
        if self._losses:
            rate = float(self._model.optimizer.learning_rate.numpy())
            self._logs = {"loss": statistics.fmean(self._losses), "learning_rate": rate}
            if found["score"] is not None:
                self._logs |= {"val_loss": found["loss"], self._score: found["score"]}
            self._callbacks.on_epoch_end(self._epoch, self._logs)
        self._epoch, self._losses = self._epoch + 1, []
        return bool(self._model.stop_training)
