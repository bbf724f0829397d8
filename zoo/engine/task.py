"""What all tasks share: one training step, compiling, and export."""

import functools
import gc
import hashlib
import logging
import os
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, get_args

import keras
import tensorflow as tf

from zoo.architectures.interfaces import SequenceLayer
from zoo.data.epochs import Epochs
from zoo.data.fields import Field
from zoo.engine.allocator import ReuseMemory
from zoo.engine.objective import Loss, Objective
from zoo.engine.replicas import (
    as_logs,
    expect_summed_gradients,
    is_chief,
    making_mirrored_metrics,
    outside_any_scope,
    own_randomness,
    write_on_chief,
)
from zoo.export.copying import copy_model, weight_values
from zoo.export.precisions import lower_matrices
from zoo.export.savedmodel import Signature, write_savedmodel
from zoo.optimizers import named as optimizers
from zoo.optimizers.fused_adam import FusedAdam
from zoo.optimizers.muon import Muon
from zoo.optimizers.schedule import FollowSchedule, Schedule
from zoo.precision import computing_in
from zoo.pretrained import Brought
from zoo.private_apis import nested_layers, was_made_under_a_strategy, without_symbolic_build
from zoo.text import Tokenizer
from zoo_io.defaults import BATCH_TOKENS, FINE_TUNING_TOKENS, Precision
from zoo_io.errors import InputError
from zoo_io.options import Options, unknown

PARTS = ("encoder", "decoder", "tokenizer", "target_tokenizer")

log = logging.getLogger(__name__)


@without_symbolic_build
class Task(keras.Model):
    """A model that owns its tokenizers, batches, objectives and serving signatures.

    It is built when it is made, and its steps add up losses and gradients over replicas themselves.
    """

    TASK: ClassVar[str]  # its name in recipes, commands and `zoo.json`
    LABEL_SMOOTHING: ClassVar[float] = 0.1
    BATCH_TOKENS: ClassVar[int] = BATCH_TOKENS
    COMPILES: ClassVar[bool] = True  # whether it has an XLA export
    # A config that lacks one of these options is of format 1, and was trained with this value.
    FORMAT_1: ClassVar[Mapping[str, Any]] = {}
    # Of the tasks that can take over a checkpoint, the one with the highest number is chosen.
    CHECKPOINT_PRIORITY: ClassVar[int] = 0

    options: Options

    def build(self, input_shape: Any) -> None:
        """Sublayers make their weights when data first reaches them."""

    @classmethod
    def can_take_over(cls, layer: SequenceLayer) -> bool:
        """Return whether a pretrained encoder or decoder brings all that this task needs."""
        return False

    @classmethod
    def from_pretrained_layer(cls, layer: SequenceLayer, pairs: bool = False) -> Self:
        """Return a model that is ready for use, from a layer for which `can_take_over` is true."""
        raise NotImplementedError

    @property
    def fields(self) -> tuple[Field, ...]:
        """The name and kind of each cell of a training example, in order."""
        raise NotImplementedError

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of its outputs, if it chooses among labels."""
        return ()

    @property
    def fine_tuning_rate(self) -> float | None:
        """The learning rate that suits its pretrained encoder, or None if it trains none."""
        return None

    def fresh_weights(self) -> list[keras.Variable]:
        """Return the weights that start random beside a pretrained encoder. They learn faster."""
        return []

    def feature_weights(self) -> list[keras.Variable]:
        """Return the weights through which feature columns reach the output.

        Muon lets them learn faster, so that the features explain what they can before the encoder
        has learnt the texts by heart.
        """
        return []

    def as_pretrained(self, source: str) -> Brought:
        """Return what this model's encoder brings to another task. `source` names its file."""
        raise InputError(f"{source} has no encoder of text that another task could start from.")

    def plan_batches(self, examples: Any, tokens: int) -> Epochs:
        """Return the training examples in batches of at most `tokens` tokens."""
        raise NotImplementedError

    def batches(
        self, pairs: Iterable[Any], tokens: int | None = None, seed: int = 0
    ) -> tf.data.Dataset:
        """Return one epoch of the task's examples for `fit`, shuffled anew each time it is read.

        A batch holds at most `tokens` ids on each side, padding included, over all replicas:
        by default 1,500, and 512 for fine-tuning.
        """
        return self.plan_batches(pairs, tokens or self.default_batch_tokens).epoch(seed)

    @property
    def default_batch_tokens(self) -> int:
        return FINE_TUNING_TOKENS if self.fine_tuning_rate else self.BATCH_TOKENS

    def batch_loss(self, batch: Any, training: bool) -> Loss:
        """Return the sum of a batch's losses, and their number."""
        raise NotImplementedError

    def objectives(self) -> list[Objective]:
        """Return what a training step minimises, in order."""
        return [Objective("loss", self.batch_loss, self.trainable_weights, self.optimizer)]

    def passes(self, batch: Any) -> int | tf.Tensor:
        """Return the number of parts in which a replica takes its share of this batch."""
        return self.accumulation_steps

    def before_step(self) -> None:
        """Change what has no gradient, once a step, and alike on every replica."""

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        """Return the functions that an export offers. `xla` is only for a task that `COMPILES`."""
        raise NotImplementedError

    def description(self) -> dict[str, Any]:
        """Return the task's part of an export's `zoo.json`."""
        raise NotImplementedError

    def parts(self) -> dict[str, keras.Layer]:
        """Return the layers that it is made from, by their names in `PARTS`."""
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
        """Set the optimizer: by default Muon with clipping, on a `Schedule` over each `fit`.

        For fine-tuning it is Adam instead, at a rate that suits the encoder's width.
        An optimizer that is given keeps its own learning rate, unless `schedule` is given too.
        With `accumulation_steps`, each replica takes its share of a batch in that many passes,
        which needs less memory and gives the same update.
        """
        if not isinstance(accumulation_steps, int) or accumulation_steps < 1:
            raise InputError(f"accumulation_steps is a count from 1, not {accumulation_steps!r}.")
        self.accumulation_steps = accumulation_steps
        with making_mirrored_metrics(self.distribute_strategy):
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
            means = {name: keras.metrics.Mean(name) for name, *_ in self.objectives()}
            self._means = types.SimpleNamespace(**means)
            for objective in self.objectives():
                if not objective.optimizer.built:
                    objective.optimizer.build(objective.variables)
                expect_summed_gradients(objective.optimizer, self)
            if isinstance(self.optimizer, FusedAdam) and self.fine_tuning_rate:
                self.optimizer.hasten(self.fresh_weights())
            elif isinstance(self.optimizer, Muon):
                self.optimizer.hasten(self.feature_weights())

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(vars(self._means).values()) if self.compiled else []

    def fit(self, *args: Any, callbacks: Any = None, **kwargs: Any) -> keras.callbacks.History:
        callbacks = list(callbacks or [])
        scheduled = any(isinstance(callback, FollowSchedule) for callback in callbacks)
        if self.compiled and self.schedule is not None and not scheduled:
            callbacks.insert(0, FollowSchedule(self.schedule))
        if was_made_under_a_strategy(self):
            callbacks.append(ReuseMemory())
        # Batches come shuffled; Keras would warn that it cannot shuffle a data set.
        return super().fit(*args, callbacks=callbacks, **{"shuffle": False, **kwargs})

    def train_step(self, batch: Any) -> dict[str, tf.Tensor]:
        self.before_step()
        logs = {}
        for objective in self.objectives():
            with own_randomness(self):
                loss, gradients = objective.differentiate(batch, self.passes(batch))
            objective.optimizer.apply(gradients, objective.variables)
            logs[objective.name] = self._record(objective, loss)
        return as_logs(logs, self.distribute_strategy)

    def test_step(self, batch: Any) -> dict[str, tf.Tensor]:
        logs = {
            objective.name: self._record(objective, objective.evaluate(batch, self.passes(batch)))
            for objective in self.objectives()
        }
        return as_logs(logs, self.distribute_strategy)

    def _record(self, objective: Objective, loss: Loss) -> tf.Tensor:
        """Return the step's mean. Every replica adds it to the epoch's, with the same weight."""
        mean = tf.math.divide_no_nan(*loss)
        getattr(self._means, objective.name).update_state(mean, loss.items)
        return mean

    def get_config(self) -> dict[str, Any]:
        serialize = keras.saving.serialize_keras_object
        saved = {key: serialize(layer) for key, layer in self.parts().items()}
        return {"name": self.name, **saved, **self.options.model_dump(mode="json")}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        load = keras.saving.deserialize_keras_object
        parts = {key: load(config[key]) for key in PARTS if key in config}
        return cls(**{**cls.FORMAT_1, **config, **parts})

    def get_build_config(self) -> None:
        """Store nothing, since a task is built when it is made."""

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

    def save(self, *args: Any, **kwargs: Any) -> None:
        write = functools.partial(super().save, *args, **kwargs)
        write_on_chief(write, self.distribute_strategy)

    def save_weights(self, *args: Any, **kwargs: Any) -> None:
        write = functools.partial(super().save_weights, *args, **kwargs)
        write_on_chief(write, self.distribute_strategy)

    def export(
        self,
        filepath: str | os.PathLike[str],
        *,
        precision: Precision = "float32",
        xla: bool = False,
        recipe: Any = None,
        teacher: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a SavedModel that takes raw text, once it has given this model's outputs.

        `precision` is that of its matrices: `float32`, `bfloat16`, or `int8`, which needs XLA.
        With `xla`, all of `serving_default` between text and text is compiled.
        An earlier export at `filepath` is replaced; any other file or folder is refused.
        `recipe`, and what is known of a `teacher`, are recorded in its `zoo.json`. Of several
        workers, only the chief writes. The export is made from a copy, and leaves this model alone.
        """
        if precision not in get_args(Precision):
            raise unknown("precision", precision, get_args(Precision))
        if xla and not self.COMPILES:
            raise InputError(f"a {type(self).__name__} has no XLA export. Export it without xla.")
        if not is_chief(self.distribute_strategy):
            return

        values = weight_values(self)

        def write() -> None:
            with computing_in("float32"):
                copy = copy_model(self, values)
            lower_matrices(copy, precision, xla)
            described = copy.description() | {
                "parameters": copy.count_params(),
                "weights": weights_digest(copy),
                "recipe": recipe,
                **({"teacher": teacher} if teacher else {}),
                "precision": precision,
                "xla": xla,
                "needs_xla": xla or precision == "int8",
            }
            tokenizers = [layer for layer in nested_layers(copy) if isinstance(layer, Tokenizer)]
            write_savedmodel(Path(filepath), tokenizers, copy.signatures(xla), described)

        outside_any_scope(write)
        gc.collect()  # The copy and its graphs refer to each other, and are as large as the model.


def weights_digest(model: keras.Model) -> str:
    """Identify the exports that hold one model. A pooler that was not brought is random."""
    digest = hashlib.sha256()
    for weight in model.weights:
        if "pooler" not in weight.path:
            digest.update(weight.numpy().tobytes())
    return digest.hexdigest()


def describe_layer(layer: SequenceLayer) -> dict[str, Any]:
    """Describe an encoder or decoder as a recipe would spell it."""
    name = keras.saving.get_registered_name(type(layer)).rpartition(":")[2]
    return {"architecture": name, **layer.provenance, **layer.options.model_dump()}


def as_texts(texts: Iterable[Any]) -> list[Any]:
    if isinstance(texts, str):
        raise InputError("expected a list of texts, not one text. Put it in brackets.")
    return list(texts)


def warn_of_cuts(cut: Iterable[bool], max_length: int) -> None:
    for number, is_cut in enumerate(cut, 1):
        if is_cut:
            log.warning(f"Text {number} is longer than {max_length} tokens, and was cut.")
