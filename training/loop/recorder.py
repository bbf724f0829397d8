"""What the chief writes and shows while a model trains."""

import logging
from time import monotonic
from typing import Any

import keras
import tensorflow as tf

from training.loop.display import Display
from training.store.checkpoints import load_weights, save_weights
from training.store.progress import Point, Progress, steps_to_keep
from training.store.run import Run

CHECKPOINT_SECONDS = 120
CHECKPOINT_SHARE = 0.05  # of the time, at most: BERT-base's checkpoint is over a gigabyte
LOG_STEPS = 10

log = logging.getLogger(__name__)


class Recorder:
    """Checkpoints, TensorBoard's logs and the progress bar."""

    def __init__(
        self, model: keras.Model, run: Run, display: Display, average: int, validates: bool = True
    ) -> None:
        self.model, self.run, self.display, self.average = model, run, display, average
        self.validates = validates  # A model that learns from all examples keeps its last weights.
        self.restored = run.checkpoints.restore(model)
        self._saved = self.restored.steps
        self._next_save = monotonic() + CHECKPOINT_SECONDS
        self._writer = tf.summary.create_file_writer(str(run.logs))

    def stepped(self, progress: Progress, loss: float) -> None:
        if progress.steps % LOG_STEPS == 0:
            rate = self.model.optimizer.learning_rate.numpy()
            self._log("train", {"loss": loss, "learning_rate": rate}, progress.steps)

    def save_if_due(self, progress: Progress) -> None:
        if monotonic() > self._next_save:
            self._save(progress)

    def validated(self, progress: Progress, share: float, found: Point) -> None:
        if not self.validates:
            return
        figures = {name: value for name, value in found.items() if name != "calibration"}
        self._log("validation", figures, progress.steps)
        self._writer.flush()
        self.display.validated(progress, share)
        self.run.checkpoints.save_weights(self.model, progress.steps)
        self._save(progress)
        curves = progress.curve, progress.curve[:-1]  # of the latest and the previous checkpoint
        wanted = {step for curve in curves for step in steps_to_keep(curve, self.average)}
        self.run.checkpoints.keep_weights(wanted)

    def interrupted(self, progress: Progress) -> None:
        if progress.steps > self._saved:
            self._save(progress)
        log.info(f"Stopped, and saved at step {progress.steps}. The same command resumes.")

    def load_kept_weights(self, progress: Progress) -> Point | None:
        """Returns their validation, if they have had one."""
        if not self.validates:
            return progress.curve[-1]
        steps = steps_to_keep(progress.curve, self.average)
        loaded = self.run.checkpoints.load_mean_weights(self.model, steps)
        if self.average > 1 or not loaded:
            return None
        return next(point for point in progress.curve if point["step"] == loaded[0])

    def load_last_weights(self) -> None:
        """Give an extension the weights of its run's last step, if that run kept others."""
        if self.run.extends and self.run.extends.last_weights.exists():
            load_weights(self.model, self.run.extends.last_weights)

    def finish(self, progress: Progress, kept: Point, last_weights: list[Any] | None) -> None:
        """Save the model, whose weights had the validation `kept`, and those of the last step."""
        self._writer.close()
        if kept is progress.start:
            self.display.kept_start()
        if last_weights is not None and kept.get("step") != progress.steps:
            save_weights(last_weights, self.run.last_weights)
        self.run.finish(self.model, progress, kept)

    def _save(self, progress: Progress) -> None:
        started = monotonic()
        self.run.checkpoints.save(self.model, progress)
        self._saved, ended = progress.steps, monotonic()
        self._next_save = ended + max(CHECKPOINT_SECONDS, (ended - started) / CHECKPOINT_SHARE)

    def _log(self, group: str, values: dict[str, Any], step: int) -> None:
        with self._writer.as_default(step):
            for name, value in values.items():
                tf.summary.scalar(f"{group}/{name}", value)
