"""What all tasks share: Keras's `compile`, `fit`, `evaluate`, `predict` and `export`."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from zoo.architectures.interfaces import SequenceLayer
from zoo.data.datasets import DATASETS, RawBatch
from zoo.data.examples import TABLES, as_inputs, from_columns, match_columns, rows_of, with_answers
from zoo.data.fields import Field
from zoo.engine import predicting, raw_calls
from zoo.engine.allocator import ReuseMemory
from zoo.engine.compiling import Compilation, check_settings
from zoo.engine.definition import TaskDefinition
from zoo.engine.exporting import export_task
from zoo.engine.feeding import Feed, one_batch, split_off, unpack_validation, with_class_weights
from zoo.engine.objective import Objective
from zoo.engine.outcomes import Outcome
from zoo.engine.rates import RateKeeper
from zoo.engine.replicas import (
    as_logs,
    making_mirrored_metrics,
    own_randomness,
    share_among_replicas,
    write_on_chief,
)
from zoo.engine.shapes import output_shapes, specs_like
from zoo.layers.computed_once import remembering_frozen_states
from zoo.optimizers.schedule import FollowSchedule, Schedule
from zoo.private_apis import (
    showing_output_shapes,
    was_made_under_a_strategy,
    without_symbolic_build,
)
from zoo_io.defaults import Precision
from zoo_io.errors import InputError
from zoo_io.exports.formats import SAVEDMODEL

PARTS = ("encoder", "decoder", "tokenizer", "target_tokenizer")
TABLE_COLUMNS = "table_columns"  # in a config: where the model's last table had each field


@without_symbolic_build
class Task(keras.Model, TaskDefinition):
    """A model that owns its tokenizers, batches, objectives and serving signatures.

    It is built when it is made, and its steps add up losses and gradients over replicas themselves.
    A subclass overrides the methods of `TaskDefinition`.
    """

    def __init__(self, name: str | None = None) -> None:
        # In bfloat16, a price or a value of a series would keep three digits.
        super().__init__(name=name, autocast=False)
        self._columns: dict[str, Any] = {}  # where the last table had each field
        self._batch_specs: Any = None

    def build(self, input_shape: Any) -> None:
        """Sublayers make their weights when data first reaches them."""

    # The user's data.

    def examples_of(self, x: Any, y: Any = None) -> Any:
        """Return the examples in a DataFrame, in lists, or in Keras's `x` and `y`."""
        if y is None:
            return self._rows_of(self.fields, x)
        if not self.is_supervised:
            raise InputError(f"a {type(self).__name__} learns from x alone. Leave out y.")
        return with_answers(self.fields, self._rows_of(self.input_fields, x), y, self.labels)

    def inputs_of(self, x: Any) -> list[Any]:
        """Return what the model is to answer: a text each, or a tuple of its `input_fields`."""
        if isinstance(x, DATASETS):
            return predicting.inputs_behind(self, x)
        return as_inputs(self.input_fields, self._rows_of(self.input_fields, x))

    def _rows_of(self, fields: Sequence[Field], data: Any) -> Iterable[Any]:
        if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
            data = {name: [row.get(name) for row in data] for name in data[0]}
        if not isinstance(data, TABLES):
            return rows_of(fields, data)
        columns = match_columns(fields, self.fields, data, self._columns)
        self._columns.update(columns)
        return from_columns(fields, [data[name] for name in columns.values()])

    def batches(self, pairs: Any, tokens: int | None = None, seed: int = 0) -> tf.data.Dataset:
        """Return one epoch of the task's examples for `fit`, shuffled anew each time it is read.

        A batch holds at most `tokens` ids on each side, padding included, over all replicas:
        by default 1,500, and 512 for fine-tuning.
        """
        if isinstance(pairs, DATASETS):
            raise InputError("a data set streams. Give it to `fit` as it is.")
        examples = self.examples_of(pairs)
        dataset = self.batches_to_learn_from(examples, tokens or self.default_batch_tokens).epoch(
            seed
        )
        dataset.examples = examples  # for `predict`
        return dataset

    # Calling, compiling, training and predicting.

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if raw_calls.holds_text(inputs):
            inputs = raw_calls.input_tensors(self, inputs)
        elif self._batch_specs is None:  # This is the pass that makes the weights.
            self._batch_specs = functools.partial(specs_like, inputs)
        return super().__call__(inputs, *args, **kwargs)

    def call(self, inputs: Any, training: bool = False) -> Any:
        """Strings give what `predict` gives, and one of the model's batches gives its logits."""
        if isinstance(inputs, list):
            return self.call_on_inputs([*map(raw_calls.as_vector, inputs)], bool(training))
        return self.call_on_batch(inputs, bool(training))

    def compile(
        self,
        optimizer: keras.Optimizer | str | None = None,
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 1,
        jit_compile: bool | str = "auto",
        auto_scale_loss: bool = True,
        *,
        schedule: Schedule | Mapping[str, Any] | None = None,
        label_smoothing: float | None = None,
        accumulation_steps: int = 1,
    ) -> None:
        """Set the optimizer, the loss and the metrics. Each has a default that suits the task.

        The optimizer is Muon with clipping, or for fine-tuning Adam, on a `Schedule` over each
        `fit`. One that is given keeps its own learning rate, unless `schedule` is given too.
        With `accumulation_steps`, each replica takes its share of a batch in that many passes,
        which needs less memory and gives the same update.
        """
        check_settings(self, jit_compile, accumulation_steps)
        if loss is not None and label_smoothing:
            raise InputError("label_smoothing is for the task's own loss. Set it in your loss.")
        self.accumulation_steps = accumulation_steps
        smoothing = self.LABEL_SMOOTHING if loss is None else 0.0
        self.label_smoothing = smoothing if label_smoothing is None else label_smoothing
        given = None if schedule is None else Schedule.parse(schedule, "schedule")
        with making_mirrored_metrics(self.distribute_strategy):
            optimizer, usual = self.default_optimizer() if optimizer is None else (optimizer, None)
            super().compile(
                optimizer,
                run_eagerly=run_eagerly,
                steps_per_execution=steps_per_execution,
                jit_compile=False,
                auto_scale_loss=auto_scale_loss,
            )
        self.compiled = False  # It stays so if anything is refused.
        measures = {"metrics": metrics, "weighted_metrics": weighted_metrics}
        self.compilation = Compilation(
            self, {"loss": loss, "loss_weights": loss_weights, **measures}
        )
        self.rates = RateKeeper(self, given or usual, is_default=given is None)
        self.compiled = True

    @property
    def schedule(self) -> Schedule | None:
        """What sets the learning rate in `fit`, if the user does not."""
        return self.rates.current_schedule() if self.compiled else None

    def optimizers(self) -> list[tuple[keras.Optimizer, float]]:
        """Return each objective's optimizer, and its rate as a multiple of the schedule's."""
        return self.compilation.optimizers

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(self.compilation.metrics) if self.compiled else []

    @property
    def metrics_names(self) -> list[str]:
        groups = (getattr(metric, "metrics", [metric]) for metric in self.metrics)
        return [metric.name for group in groups for metric in group]

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: bool = True,
        class_weight: Mapping[Any, float] | None = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | list[int] = 1,
    ) -> keras.callbacks.History:
        """Train on a DataFrame, lists, a `tf.data.Dataset` of raw examples, or `batches`.

        Without `batch_size`, a batch of examples in memory is filled up to a number of tokens.
        """
        self._check_compiled()
        data = RawBatch(x, y, sample_weight)
        held_out = None if validation_data is None else unpack_validation(validation_data)
        if validation_split and held_out is None:
            data, held_out = split_off(self, data, validation_split)
        with Feed(self) as feed, remembering_frozen_states(self):
            batches, validation = feed.training(data, batch_size, shuffle, steps_per_epoch), None
            if held_out is not None:
                inherited = None if isinstance(held_out.x, DATASETS) else batch_size
                size = validation_batch_size or inherited
                validation = feed.evaluation(held_out, size, validation_steps)
                self.compilation.refresh("test_function")
            self.note_training_data(batches)
            self.compilation.refresh("train_function")
            return super().fit(
                with_class_weights(self, batches, class_weight),
                epochs=epochs,
                verbose=verbose,
                callbacks=self._with_own_callbacks(callbacks),
                validation_data=validation,
                shuffle=False,  # Keras would warn that it cannot shuffle a data set.
                initial_epoch=initial_epoch,
                steps_per_epoch=steps_per_epoch,
                validation_steps=validation_steps,
                validation_freq=validation_freq,
            )

    def _with_own_callbacks(self, given: Any) -> list[keras.callbacks.Callback]:
        callbacks = keras.tree.flatten(getattr(given, "callbacks", given) or [])
        if not any(isinstance(callback, FollowSchedule) for callback in callbacks):
            self.rates.start(callbacks)
            callbacks.insert(0, self.rates)
        return [*callbacks, *([ReuseMemory()] if was_made_under_a_strategy(self) else [])]

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
        **kwargs: Any,
    ) -> Any:
        """Return the loss and the metrics on any data that `fit` takes."""
        self._check_compiled()
        with Feed(self) as feed:
            batches = feed.evaluation(RawBatch(x, y, sample_weight), batch_size, steps)
            self.compilation.refresh("test_function")
            logs = super().evaluate(
                batches,
                verbose=verbose,
                steps=steps,
                callbacks=callbacks,
                return_dict=True,
                **kwargs,
            )
        return self._as_returned(logs, return_dict)

    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        """Return probabilities, values or texts for raw inputs, in their order."""
        return predicting.predict(self, x, batch_size, verbose, steps, callbacks)

    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Mapping[Any, float] | None = None,
        return_dict: bool = False,
    ) -> Any:
        """Take one step. No run has a length here, so a schedule stays at its highest rate."""
        self._check_compiled()
        batch = one_batch(self, RawBatch(x, y, sample_weight), is_training=True)
        batch = with_class_weights(self, batch, class_weight)
        self.rates.start()
        self.compilation.refresh("train_function")
        self.make_train_function()
        return self._as_returned(self._run_once(self.train_function, batch), return_dict)

    def test_on_batch(
        self, x: Any, y: Any = None, sample_weight: Any = None, return_dict: bool = False
    ) -> Any:
        self._check_compiled()
        batch = one_batch(self, RawBatch(x, y, sample_weight), is_training=False)
        self.compilation.refresh("test_function")
        self.make_test_function()
        return self._as_returned(self._run_once(self.test_function, batch), return_dict)

    def predict_on_batch(self, x: Any) -> Any:
        return self.predict(x, verbose=0)

    def _check_compiled(self) -> None:
        if not self.compiled:
            raise InputError("call model.compile() first. It needs no arguments.")

    def _as_returned(self, logs: Mapping[str, Any], return_dict: bool) -> Any:
        """Return the logs, or as Keras does their values, of which a single one stands alone."""
        names = [name for name in dict.fromkeys([*self.metrics_names, *logs]) if name in logs]
        values = [logs[name] for name in names]
        return logs if return_dict else values if values[1:] else values[0]

    def _run_once(self, step: Any, batch: Any) -> dict[str, Any]:
        self.reset_metrics()
        step(iter([share_among_replicas(batch, self.distribute_strategy)]))
        return {name: np.array(value).tolist() for name, value in self.get_metrics_result().items()}

    # One step.

    def losses_of(self, outcome: Outcome, own: tf.Tensor) -> tf.Tensor:
        """Return each item's loss by the one that `compile` was given, or else the task's `own`."""
        given = self.compilation.given_loss if self.compiled else None
        return own if given is None else given(outcome)

    def objectives(self) -> list[Objective]:
        """Return what a training step minimises, in order."""
        return [Objective("loss", self.batch_loss, self.trainable_weights, self.optimizer)]

    def passes(self, batch: Any) -> int | tf.Tensor:
        """Return the number of parts in which a replica takes its share of this batch."""
        return self.accumulation_steps

    def train_step(self, batch: Any) -> dict[str, tf.Tensor]:
        self.before_step()
        for objective in self._whole_objectives():
            with own_randomness(self):
                loss, gradients = objective.differentiate(batch, self.passes(batch))
            objective.optimizer.apply(gradients, objective.variables)
            self.compilation.record(objective.name, loss)
        return as_logs(self.get_metrics_result(), self.distribute_strategy)

    def test_step(self, batch: Any) -> dict[str, tf.Tensor]:
        for objective in self._whole_objectives():
            self.compilation.record(objective.name, objective.evaluate(batch, self.passes(batch)))
        return as_logs(self.get_metrics_result(), self.distribute_strategy)

    def _whole_objectives(self) -> list[Objective]:
        return [
            objective._replace(loss=functools.partial(self.compilation.whole_loss, objective.loss))
            for objective in self.objectives()
        ]

    # Showing, saving and exporting.

    def summary(self, *args: Any, **kwargs: Any) -> None:
        shapes = output_shapes(self, self._batch_specs()) if self._batch_specs else {}
        with showing_output_shapes(shapes):
            super().summary(*args, **kwargs)

    def get_config(self) -> dict[str, Any]:
        serialize = keras.saving.serialize_keras_object
        saved = {key: serialize(layer) for key, layer in self.parts().items()}
        columns = {field: name for field, name in self._columns.items() if isinstance(name, str)}
        saved |= {TABLE_COLUMNS: columns} if columns else {}
        return {"name": self.name, **saved, **self.options.model_dump(mode="json")}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        load = keras.saving.deserialize_keras_object
        parts = {key: load(config[key]) for key in PARTS if key in config}
        arguments = {**cls.FORMAT_1, **config, **parts}
        columns = arguments.pop(TABLE_COLUMNS, {})
        model = cls(**arguments)
        model._columns.update(columns)
        return model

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
            "steps_per_execution": self.steps_per_execution,
            **keras.saving.serialize_keras_object(self.compilation.arguments),
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        self.compile(**keras.saving.deserialize_keras_object(config), auto_scale_loss=False)
        self.rates.is_default = True  # A callback may take over from a stored schedule.

    def save(self, *args: Any, **kwargs: Any) -> None:
        write = functools.partial(super().save, *args, **kwargs)
        write_on_chief(write, self.distribute_strategy)

    def save_weights(self, *args: Any, **kwargs: Any) -> None:
        write = functools.partial(super().save_weights, *args, **kwargs)
        write_on_chief(write, self.distribute_strategy)

    def export(
        self,
        filepath: str | os.PathLike[str],
        format: str = "savedmodel",
        verbose: bool | None = None,
        input_signature: Any = None,
        *,
        precision: Precision = "float32",
        xla: bool = False,
        recipe: Any = None,
        teacher: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a SavedModel that takes raw text, once it has given this model's outputs.

        With the `format` onnx, litert or ctranslate2, the folder has that model and its tokenizer.
        `precision` is that of its matrices: `float32`, `bfloat16`, or `int8`.
        With `xla`, all of `serving_default` between text and text is compiled.
        An earlier export at `filepath` is replaced; any other file or folder is refused.
        `recipe`, and what is known of a `teacher`, are recorded in its `zoo.json`. Of several
        workers, only the chief writes. The export is made from a copy, and leaves this model alone.
        """
        format = SAVEDMODEL if format == "tf_saved_model" else format  # That is Keras's name.
        if input_signature is not None:
            raise InputError("an export takes the task's raw inputs. Leave out input_signature.")
        recorded = {"recipe": recipe, **({"teacher": teacher} if teacher else {})}
        export_task(self, Path(filepath), format, precision, xla, recorded)
        if verbose:
            print(f"Saved the export at {filepath}. Its MODEL_CARD.md shows how to call it.")


def describe_layer(layer: SequenceLayer) -> dict[str, Any]:
    """Describe an encoder or decoder as a recipe would spell it."""
    name = keras.saving.get_registered_name(type(layer)).rpartition(":")[2]
    return {"architecture": name, **layer.provenance, **layer.options.model_dump()}
