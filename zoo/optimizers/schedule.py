"""The learning rate over the length of a run."""

import math
from collections.abc import Callable
from typing import Any, Literal

import keras
import pydantic

from zoo_io.defaults import MUON_LEARNING_RATE, WARMUP_STEPS
from zoo_io.options import Count, Options

LONGEST_WARM_UP = 0.1  # of the run, in the linear schedule
DECAY = 0.6  # of the run


class Schedule(Options):
    """A rise to `learning_rate` over `warmup_steps`, and then, by `kind`:

    linear: level, and down to zero over the last 60% of the run. A short run's rise takes a tenth.
    inverse-sqrt: down as 1 / sqrt(step) (Vaswani et al. 2017).
    constant: level.
    """

    kind: Literal["linear", "inverse-sqrt", "constant"] = "linear"
    learning_rate: pydantic.PositiveFloat = MUON_LEARNING_RATE
    warmup_steps: Count = WARMUP_STEPS

    def rate(self, step: int, progress: float) -> float:
        """Return the rate of step `step` (from 1), after a share `progress` of the run."""
        rise = step / self.warmup_steps
        if self.kind == "linear":
            factor = min(max(rise, progress / LONGEST_WARM_UP), 1, max(1 - progress, 0) / DECAY)
        else:
            factor = min(rise, 1 / math.sqrt(rise) if self.kind == "inverse-sqrt" else 1)
        return self.learning_rate * factor


class FollowSchedule(keras.callbacks.Callback):
    """Sets the rate before each step. Progress is through `fit`'s epochs, unless it is given.

    A Keras `LearningRateSchedule` sees only the step, and a budget in minutes has no last step.
    """

    def __init__(
        self, schedule: Schedule | None, progress: Callable[[], float] | None = None
    ) -> None:
        super().__init__()
        self.schedule, self.progress = schedule, progress
        self.epoch = self.steps_seen = 0

    def on_train_begin(self, logs: Any = None) -> None:
        self.steps_seen = 0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self.schedule is None:
            return
        step = int(self.model.optimizer.iterations.numpy()) + 1
        progress = self._through_epochs(batch) if self.progress is None else self.progress()
        self._set(self.schedule.rate(step, progress))

    def _through_epochs(self, batch: int) -> float:
        """A stream's length is known only after its first epoch, which therefore counts as 0."""
        steps = self.params["steps"] or (self.steps_seen if batch < self.steps_seen else None)
        self.steps_seen = max(self.steps_seen, batch + 1)
        return float((self.epoch + (batch / steps if steps else 0)) / self.params["epochs"])

    def _set(self, rate: float) -> None:
        for optimizer, factor in self.model.optimizers():
            optimizer.learning_rate = factor * rate
