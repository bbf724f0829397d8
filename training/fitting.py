"""Training one model within its budget, through `model.fit`."""

import logging
import math
import sys
from time import monotonic
from typing import Any

import keras
import tensorflow as tf

from training.corpus import Corpus
from training.display import Display
from training.run import Run, rank
from training.settings import Budget, Training
from training.validation import Validate, validation
from zoo.errors import at_key
from zoo.tasks.optimizers import OPTIMIZERS
from zoo.tasks.schedule import FollowSchedule, Schedule

CHECKPOINT_SECONDS = 120
CHECKPOINT_SHARE = 0.05  # of the time, at most: BERT-base's checkpoint is over a gigabyte
DIVERGED_LOSS = 100  # nats a token; blind guessing among a million ids costs 14
LOG_STEPS = 10

log = logging.getLogger(__name__)


class DivergedError(RuntimeError):
    """The loss has left all reasonable bounds."""


def fit_run(
    model: Any,
    run: Run,
    corpus: Corpus,
    settings: Training,
    budget: Budget,
    metric: str,
    seed: int,
    display: Display,
) -> None:
    """Train from the run's last checkpoint on, and save the weights that it should keep."""
    schedule = Schedule(
        kind=settings.schedule,
        learning_rate=settings.learning_rate or _rate_from_width(model, settings),
        warmup_steps=settings.warmup_steps,
    )
    if model.fine_tuning_rate and schedule.learning_rate > 20 * model.fine_tuning_rate:
        log.warning(
            f"A learning rate of {schedule.learning_rate:g} is likely to wipe out what this "
            f"encoder has learnt. Give the model its own, such as {model.fine_tuning_rate:.0e}."
        )
    optimizer = OPTIMIZERS[settings.optimizer](settings.weight_decay, settings.clip_norm)
    model.compile(optimizer, schedule=schedule, label_smoothing=settings.label_smoothing)
    with at_key("data.train"):
        batches = model.plan_batches(corpus.train, settings.batch_tokens)
    with at_key("data.valid"):
        validate = validation(model, corpus.valid, settings.batch_tokens, metric)

    steps = budget.steps or math.ceil((budget.epochs or 0) * batches.per_epoch)
    supervisor = Supervisor(run, settings, steps, budget.minutes, validate, display)
    progress = supervisor.progress = run.restore_checkpoint(model)
    display.start(progress, supervisor.share())
    if not progress.stopped:
        model.fit(
            batches.stream(seed, progress.steps),
            steps_per_epoch=sys.maxsize,  # The supervisor ends it.
            callbacks=[FollowSchedule(schedule, supervisor.share), supervisor],
            verbose=0,
        )
    run.load_mean_weights(model, supervisor.steps_to_keep())
    kept = validate() if settings.average > 1 else max(progress.curve, key=rank)
    run.finish(model, progress, kept)


def _rate_from_width(model: Any, settings: Training) -> float:
    """That for fine-tuning, or else that of Vaswani et al."""
    layer = model.decoder if model.TASK == "translate" else model.encoder
    return model.fine_tuning_rate or (layer.embedding_width * settings.warmup_steps) ** -0.5


def _finite(loss: float, when: str) -> float:
    if not loss < DIVERGED_LOSS:
        raise DivergedError(f"the loss was {loss:.3g} at {when}. Lower training.learning_rate.")
    return loss


class Supervisor(keras.callbacks.Callback):
    """Keeps the clock, validates at even shares of the budget, saves checkpoints, and stops."""

    def __init__(
        self,
        run: Run,
        settings: Training,
        steps: int,
        minutes: float | None,
        validate: Validate,
        display: Display,
    ) -> None:
        super().__init__()
        self.run, self.settings, self.validate, self.display = run, settings, validate, display
        self.steps, self.minutes = steps, minutes
        self.writer = tf.summary.create_file_writer(str(run.logs))
        self.progress: Any = None
        self.clock = monotonic()
        self.next_save = self.clock + CHECKPOINT_SECONDS

    def share(self) -> float:
        """How much of the budget is spent."""
        if self.minutes is not None:
            return self.progress.seconds / (60 * self.minutes)
        return self.progress.steps / self.steps

    def steps_to_keep(self) -> list[int]:
        """The last checkpoints if they are to be averaged, or else the best."""
        curve, average = self.progress.curve, self.settings.average
        return [
            one["step"] for one in (curve[-average:] if average > 1 else [max(curve, key=rank)])
        ]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        progress, before = self.progress, self.share()
        progress.steps += 1
        if batch > 0:  # The first step of a process is mostly compilation.
            progress.seconds += monotonic() - self.clock
        loss = _finite(float(logs["loss"]), f"step {progress.steps}")
        self.display.step(progress, self.share(), loss)
        if progress.steps % LOG_STEPS == 0:
            self._log(train={"loss": loss, "learning_rate": self.model.optimizer.learning_rate})

        if self._validations_due(self.share()) > self._validations_due(before):
            self._validate()
        elif monotonic() > self.next_save:
            self._save()
        self.model.stop_training = progress.stopped
        self.clock = monotonic()

    def on_train_end(self, logs: Any = None) -> None:
        self.writer.close()

    def _validations_due(self, share: float) -> int:
        return math.floor(share * self.settings.validations)

    def _validate(self) -> None:
        progress, found = self.progress, self.validate()
        _finite(found["loss"], "validation")
        progress.curve.append({"step": progress.steps, "seconds": progress.seconds, **found})
        self._log(validation=found)
        self.writer.flush()
        best = max(progress.curve, key=rank)
        since_best = sum(point["step"] > best["step"] for point in progress.curve)
        progress.stopped = self.share() >= 1 or since_best == self.settings.patience
        self.display.validated(progress, self.share())
        self.run.save_weights(self.model, progress.steps)
        self._save()
        self.run.keep_weights(self.steps_to_keep())

    def _save(self) -> None:
        started = monotonic()
        self.run.save_checkpoint(self.model, self.progress)
        ended = monotonic()
        self.next_save = ended + max(CHECKPOINT_SECONDS, (ended - started) / CHECKPOINT_SHARE)

    def _log(self, **groups: dict[str, Any]) -> None:
        with self.writer.as_default(self.progress.steps):
            for group, values in groups.items():
                for name, value in values.items():
                    tf.summary.scalar(f"{group}/{name}", value)
