"""The callback that decides when to validate, to save and to stop: the same on every worker."""

import contextlib
import math
from collections.abc import Iterator
from time import monotonic
from typing import Any

import keras

from training.distributed.workers import Workers
from training.loop.recorder import Recorder
from training.loop.signals import Signals
from training.loop.user_callbacks import Relay
from training.loop.validation import Validate
from training.recipe.schema import Training
from training.store.progress import Progress, rank
from zoo_io.errors import RunError

FIRST_EARLY_VALIDATION = 8  # steps


class DivergedError(RuntimeError):
    """The loss has left all reasonable bounds."""


class Supervisor(keras.callbacks.Callback):
    """Keeps the clock and validates at even shares of the budget, which is `steps` or `minutes`.

    The chief's clock and scores count for all workers. Only it has a `recorder`, and a `relay` to
    the user's callbacks.
    """

    def __init__(
        self,
        progress: Progress,
        settings: Training,
        steps: int,
        minutes: float | None,
        validate: Validate,
        workers: Workers,
        recorder: Recorder | None,
        diverged_loss: float,
    ) -> None:
        super().__init__()
        self.progress, self.settings, self.steps, self.minutes = progress, settings, steps, minutes
        self.validate, self.workers, self.recorder = validate, workers, recorder
        self.diverged_loss = diverged_loss
        self.signals = Signals()
        self.display = recorder.display if recorder else None
        self.relay: Relay | None = None
        self._clock = monotonic()

    def share(self) -> float:
        """How much of the budget is spent."""
        return self._share(self.progress.steps, self.progress.seconds)

    def _share(self, steps: int, seconds: float) -> float:
        if self.minutes is None:
            spent, earlier, budget = float(steps), self.progress.origin["step"], float(self.steps)
        else:
            spent, earlier, budget = seconds, self.progress.origin["seconds"], 60 * self.minutes
        # A run may have ended past a budget that was then raised by very little: it gets one step.
        share = float(
            (spent - earlier) / (budget - earlier) if budget > earlier else spent > earlier
        )
        most, first = self.settings.max_steps, self.progress.origin["step"]
        return share if most is None else max(share, (steps - first) / max(most - first, 1))

    def _period(self, steps: int, seconds: float) -> int:
        """Return how many of the evenly spaced validations are due by then."""
        return math.floor(self._share(steps, seconds) * self.settings.validations)

    def _is_due(self) -> bool:
        progress = self.progress
        last = progress.curve[-1] if progress.curve else progress.origin
        period = self._period(progress.steps, progress.seconds)
        if period > self._period(last["step"], last["seconds"]):
            return True
        # A trained model may learn a small data set by heart long before the first validation.
        fine_tuning = progress.start is not None and progress.start["step"] == 0
        doubled = progress.steps >= max(2 * last["step"], FIRST_EARLY_VALIDATION)
        return fine_tuning and period == 0 and doubled

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.model.reset_metrics()  # The logs then have this step's loss, and not the mean so far.
        if self.relay:
            self.relay.before_step()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.signals.held = True  # Not before: the first step is long, and has nothing to lose.
        progress = self.progress
        progress.steps += 1
        loss = self._checked(float(logs["loss"]), f"step {progress.steps}")
        # The first step of a process is mostly compilation.
        seconds = monotonic() - self._clock if batch > 0 and self.workers.is_chief else 0
        asked_to_stop = bool(self.relay and self.relay.stepped(loss))
        seconds, signalled, stops = self.workers.total(
            [seconds, self.signals.pending, asked_to_stop]
        )
        progress.seconds += seconds
        if self.display:
            self.display.step(progress, self.share(), loss)
        if self.recorder:
            self.recorder.stepped(progress, loss)
        if signalled:
            self._leave()
        self.validate_if_due(stops=bool(stops))
        if self.recorder:
            self.recorder.save_if_due(progress)
        self.model.stop_training = progress.stopped
        self._clock = monotonic()

    def validate_if_due(self, stops: bool = False) -> None:
        """A run that a callback `stops` is validated too, so that it has weights to keep."""
        progress = self.progress
        if not (stops or self._is_due()):
            return
        with self._between_steps():
            found = self.workers.from_chief(self.validate())
        self._checked(found["loss"], "validation")
        progress.curve.append({"step": progress.steps, "seconds": progress.seconds, **found})
        best = max(progress.curve, key=rank)
        later = (point for point in progress.curve if point["step"] > best["step"])
        since_best = sum(self._period(point["step"], point["seconds"]) > 0 for point in later)
        stops |= self.workers.from_chief(bool(self.relay and self.relay.validated(found)))
        progress.stopped = stops or self.share() >= 1 or since_best == self.settings.patience
        if self.recorder:
            self.recorder.validated(progress, self.share(), found)

    def _checked(self, loss: float, when: str) -> float:
        if not loss < self.diverged_loss:
            raise DivergedError(f"the loss was {loss:.3g} at {when}. Lower training.learning_rate.")
        return loss

    def _leave(self) -> None:
        """Some worker has had a signal. All wait for the chief to save, and then end."""
        if self.recorder:
            self.recorder.interrupted(self.progress)
        self.workers.total([0, 0, 0])
        with self.signals.allowed():
            if self.workers.count > 1:
                raise RunError("another worker was told to stop. The same command resumes.")

    @contextlib.contextmanager
    def _between_steps(self) -> Iterator[None]:
        """The model's state is whole here, so it is saved if a signal or a lost worker comes."""
        try:
            with self.signals.allowed():
                yield
        except BaseException as error:
            if self.recorder and (self.workers.count > 1 or not isinstance(error, Exception)):
                self.recorder.interrupted(self.progress)
            raise
