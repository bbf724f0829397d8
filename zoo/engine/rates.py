"""Who sets the learning rate in `fit`: the model's schedule, until the user does."""

import functools
from collections.abc import Sequence
from typing import Any

import keras

from zoo.optimizers.schedule import FollowSchedule, Schedule
from zoo_io.errors import InputError

RATE_CALLBACKS = (keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau)


class RateKeeper(FollowSchedule):
    """Follows the schedule, and gives it up for good once anything else has set the rate.

    That may be a callback or an assignment to `optimizer.learning_rate`. A rate that is loaded
    from a file is not the user's choice, but where the schedule stood.
    """

    yields = True  # A recipe's run restores the rate itself, and never gives its schedule up.

    def __init__(self, model: keras.Model, schedule: Schedule | None, is_default: bool) -> None:
        super().__init__(schedule)
        self.set_model(model)
        self.is_default, self._own_rate = is_default, 0.0
        if schedule is None:
            return
        if not self._is_settable:
            raise InputError("this optimizer has a schedule of its own. Leave out `schedule`.")
        self._set(schedule.learning_rate)
        load = model.optimizer.load_own_variables

        @functools.wraps(load)
        def load_and_note(store: Any) -> None:
            load(store)
            self._own_rate = self._rate

        model.optimizer.load_own_variables = load_and_note

    @property
    def _is_settable(self) -> bool:
        return isinstance(self.model.optimizer.learning_rate, keras.Variable)

    @property
    def _rate(self) -> float:
        return float(self.model.optimizer.learning_rate.numpy())

    def current_schedule(self) -> Schedule | None:
        """Return the schedule, unless the user has set the rate."""
        if self.schedule is not None and self.yields and self._rate != self._own_rate:
            self.schedule = None
        return self.schedule

    def start(self, callbacks: Sequence[keras.callbacks.Callback] = ()) -> None:
        """Begin at the schedule's highest rate, and leave the rest to a callback that sets it."""
        if (schedule := self.current_schedule()) is None:
            self._set_further_optimizers()
            return
        setters = [callback for callback in callbacks if isinstance(callback, RATE_CALLBACKS)]
        if setters and not self.is_default:
            raise InputError(
                f"{type(setters[0]).__name__} and compile's `schedule` would both set the learning "
                "rate. Leave out one of them."
            )
        self._set(schedule.learning_rate)
        self.schedule = None if setters else schedule

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self.current_schedule() is None:
            self._set_further_optimizers()
        else:
            super().on_train_batch_begin(batch, logs)

    def _set(self, rate: float) -> None:
        super()._set(rate)
        self._own_rate = self._rate

    def _set_further_optimizers(self) -> None:
        """A callback knows only `model.optimizer`, and a GAN has a second."""
        for optimizer, factor in self.model.optimizers():
            if optimizer is not self.model.optimizer and self._is_settable:
                optimizer.learning_rate = factor * self._rate
