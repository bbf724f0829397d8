"""What all tasks share: one training step, compiling, and export."""

import hashlib
import logging
import os
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

import keras
import tensorflow as tf

from zoo.data.epochs import Epochs
from zoo.engine.allocator import ReuseMemory
from zoo.engine.objective import Loss, Objective
from zoo.engine.replicas import ReplicatedModel, is_chief, outside_any_scope
from zoo.export.precisions import lowered
from zoo.export.savedmodel import Signature, write_savedmodel
from zoo.optimizers import named as optimizers
from zoo.optimizers.fused_adam import FusedAdam
from zoo.optimizers.schedule import FollowSchedule, Schedule
from zoo.precision import computing_in
from zoo.text import Tokenizer
from zoo_io.defaults import BATCH_TOKENS, FINE_TUNING_TOKENS, Precision
from zoo_io.errors import InputError
from zoo_io.options import unknown

PARTS = ("encoder", "decoder", "tokenizer", "target_tokenizer")

log = logging.getLogger(__name__)


class Task(ReplicatedModel):
    """A model that owns its tokenizers, batches, objectives and serving signatures."""

    TASK: ClassVar[str]
    LABEL_SMOOTHING = 0.1
    BATCH_TOKENS = BATCH_TOKENS
    COMPILES = True  # whether it has an XLA export
    # A config that lacks one of these options is of format 1, and was trained with this value.
    FORMAT_1: ClassVar[Mapping[str, Any]] = {}
    # Of the tasks that can take over a checkpoint, the one with the highest number is chosen.
    CHECKPOINT_PRIORITY: ClassVar[int] = 0
    xla = False  # true while an XLA export is written
    options: Any

    def build(self, input_shape: Any) -> None:
        """Sublayers make their weights when data first reaches them."""

    @classmethod
    def can_take_over(cls, layer: keras.Layer) -> bool:
        """Return whether a pretrained encoder or decoder brings all that this task needs."""
        return False

    @classmethod
    def from_pretrained_layer(cls, layer: keras.Layer, pairs: bool = False) -> Self:
        """Return a model that is ready for use, from a layer for which `can_take_over` is true."""
        raise NotImplementedError

    @property
    def fine_tuning_rate(self) -> float | None:
        """The learning rate that suits it, if it goes on training a pretrained encoder."""
        return None

    def fresh_weights(self) -> list[keras.Variable]:
        """Those that a pretrained encoder does not bring."""
        return []

    def plan_batches(self, examples: Any, tokens: int) -> Epochs:
        raise NotImplementedError

    def batches(
        self, pairs: Iterable[Any], tokens: int | None = None, seed: int = 0
    ) -> tf.data.Dataset:
        """One epoch of the task's examples for `fit`, shuffled anew each time it is read.

        A batch holds at most `tokens` ids on each side, padding included, over all replicas:
        by default 1,500, and 512 for fine-tuning.
        """
        usual = FINE_TUNING_TOKENS if self.fine_tuning_rate else self.BATCH_TOKENS
        return self.plan_batches(pairs, tokens or usual).epoch(seed)

    def batch_loss(self, batch: Any, training: bool) -> Loss:
        raise NotImplementedError

    def objectives(self) -> list[Objective]:
        """What a training step minimises, in order."""
        return [Objective("loss", self.batch_loss, self.trainable_weights, self.optimizer)]

    def passes(self, batch: Any) -> int | tf.Tensor:
        """The number of parts in which a replica takes its share of this batch."""
        return self.accumulation_steps

    def before_step(self) -> None:
        """Change what has no gradient, once a step, and alike on every replica."""

    def signatures(self) -> dict[str, Signature]:
        """The functions that an export offers."""
        raise NotImplementedError

    def description(self) -> dict[str, Any]:
        """The task's part of an export's `zoo.json`."""
        raise NotImplementedError

    def parts(self) -> dict[str, keras.Layer]:
        """The layers that it is made from, by their names in `PARTS`."""
        return {}

    def compile(
        self,
        optimizer: keras.Optimizer | str | None = None,
        *,
        schedule: Schedule | Mapping[str, Any] | None = None,
        label_smoothing: float | None = None,
        accumulation_steps: int = 1,
        run_eagerly: bool = False,
        steps_per_execution: int = 1,
    ) -> None:
        """By default Muon with clipping, on the default `Schedule` over the length of each `fit`.

        For fine-tuning it is Adam instead, at a rate that suits the encoder's width.
        An optimizer that is given keeps its own learning rate, unless `schedule` is given too.
        With `accumulation_steps`, each replica takes its share of a batch in that many passes,
        which needs less memory and gives the same update.
        """
        if not isinstance(accumulation_steps, int) or accumulation_steps < 1:
            raise InputError(f"accumulation_steps is a count from 1, not {accumulation_steps!r}.")
        self.accumulation_steps = accumulation_steps
        with self._making_mirrored_metrics():
            if optimizer is None and self.fine_tuning_rate:
                gentle = Schedule(learning_rate=self.fine_tuning_rate)
                optimizer, schedule = optimizers.adamw(), schedule or gentle
            elif optimizer is None:
                optimizer, schedule = optimizers.muon(), schedule or Schedule()
            self.schedule = None if schedule is None else Schedule.parse(schedule, "schedule")
            self.label_smoothing = (
                self.LABEL_SMOOTHING if label_smoothing is None else label_smoothing
            )
            super().compile(
                optimizer,
                run_eagerly=run_eagerly,
                steps_per_execution=steps_per_execution,
                jit_compile=False,  # XLA would compile anew for every bucket's shape.
                auto_scale_loss=False,
            )
            # In a namespace, Keras does not take them for state to lock and to save.
            means = {one.name: keras.metrics.Mean(one.name) for one in self.objectives()}
            self._means = types.SimpleNamespace(**means)
            for objective in self.objectives():
                if not objective.optimizer.built:
                    objective.optimizer.build(objective.variables)
                self._give_summed_gradients_to(objective.optimizer)
            if isinstance(self.optimizer, FusedAdam) and self.fine_tuning_rate:
                self.optimizer.hasten(self.fresh_weights())

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(vars(self._means).values()) if self.compiled else []

    def fit(self, *args: Any, callbacks: Any = None, **kwargs: Any) -> keras.callbacks.History:
        callbacks = list(callbacks or [])
        scheduled = any(isinstance(callback, FollowSchedule) for callback in callbacks)
        if self.compiled and self.schedule is not None and not scheduled:
            callbacks.insert(0, FollowSchedule(self.schedule))
        if self._distribute_strategy is not None:
            callbacks.append(ReuseMemory())
        # Batches come shuffled; Keras would warn that it cannot shuffle a data set.
        return super().fit(*args, callbacks=callbacks, **{"shuffle": False, **kwargs})

    def train_step(self, batch: Any) -> dict[str, tf.Tensor]:
        self.before_step()
        logs = {}
        for objective in self.objectives():
            with self._own_randomness():
                loss, gradients = objective.differentiate(batch, self.passes(batch))
            objective.optimizer.apply(gradients, objective.variables)
            logs[objective.name] = self._record(objective, loss)
        return self._as_logs(logs)

    def test_step(self, batch: Any) -> dict[str, tf.Tensor]:
        logs = {
            one.name: self._record(one, one.evaluate(batch, self.passes(batch)))
            for one in self.objectives()
        }
        return self._as_logs(logs)

    def _record(self, objective: Objective, loss: Loss) -> tf.Tensor:
        """Returns the step's mean. Every replica adds it to the epoch's, with the same weight."""
        mean = tf.math.divide_no_nan(*loss)
        getattr(self._means, objective.name).update_state(mean, loss.items)
        return mean

    def get_config(self) -> dict[str, Any]:
        saved = {key: keras.saving.serialize_keras_object(one) for key, one in self.parts().items()}
        return {"name": self.name, **saved, **self.options.model_dump(mode="json")}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        load = keras.saving.deserialize_keras_object
        parts = {key: load(config[key]) for key in PARTS if key in config}
        return cls(**{**cls.FORMAT_1, **config, **parts})

    def get_build_config(self) -> None:
        """A task is built when made."""

    def get_compile_config(self) -> dict[str, Any]:
        if not self.compiled:
            return {}
        return {
            "optimizer": keras.optimizers.serialize(self.optimizer),
            "schedule": self.schedule and self.schedule.model_dump(),
            "label_smoothing": self.label_smoothing,
            "accumulation_steps": self.accumulation_steps,
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config))

    def export(
        self,
        filepath: str | os.PathLike[str],
        *,
        precision: Precision = "float32",
        xla: bool = False,
        recipe: Any = None,
    ) -> None:
        """Write a SavedModel that takes raw text, once it has given this model's outputs.

        `precision` is that of its matrices: `float32`, `bfloat16`, or `int8`, which needs XLA.
        With `xla`, all of `serving_default` between text and text is compiled.
        An earlier export at `filepath` is replaced; any other file or folder is refused.
        `recipe` is recorded in its `zoo.json`. Of several workers, only the chief writes.
        """
        if precision not in get_args(Precision):
            raise unknown("precision", precision, get_args(Precision))
        if xla and not self.COMPILES:
            raise InputError(f"a {type(self).__name__} has no XLA export. Export it without xla.")
        if not is_chief(self.distribute_strategy):
            return

        def write(model: Task) -> None:
            described = model.description() | {
                "parameters": model.count_params(),
                "weights": weights_digest(model),
                "recipe": recipe,
                "precision": precision,
                "xla": xla,
                "needs_xla": xla or precision == "int8",
            }
            tokenizers = [one for one in model._flatten_layers() if isinstance(one, Tokenizer)]
            with lowered(model, precision, xla):
                write_savedmodel(Path(filepath), tokenizers, model.signatures(), described)

        def write_plain_copy(weights: list[Any]) -> None:
            with computing_in("float32"):
                model = self.from_config(self.get_config())
            model.set_weights(weights)
            weights.clear()  # The caller holds this list, and it is as large as the model.
            write(model)

        distributed = tf.distribute.has_strategy() or self._distribute_strategy is not None
        if distributed or self.compute_dtype != "float32":
            weights = self.get_weights()
            outside_any_scope(lambda: write_plain_copy(weights))
        else:
            write(self)


def weights_digest(model: keras.Model) -> str:
    """Identify the exports that hold one model. A pooler that was not brought is random."""
    digest = hashlib.sha256()
    for weight in model.weights:
        if "pooler" not in weight.path:
            digest.update(weight.numpy().tobytes())
    return digest.hexdigest()


def describe_layer(layer: Any) -> dict[str, Any]:
    """An encoder or decoder, as a recipe would spell it."""
    name = keras.saving.get_registered_name(type(layer)).rpartition(":")[2]
    origin = {"pretrained": layer.origin} if layer.origin else {}
    return {"architecture": name, **origin, **layer.options.model_dump()}


def as_texts(texts: Iterable[Any]) -> list[Any]:
    if isinstance(texts, str):
        raise InputError("expected a list of texts, not one text. Put it in brackets.")
    return list(texts)


def warn_of_cuts(cut: Iterable[bool], max_length: int) -> None:
    for number, is_cut in enumerate(cut, 1):
        if is_cut:
            log.warning(f"Text {number} is longer than {max_length} tokens, and was cut.")
