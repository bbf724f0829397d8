"""What a task defines. `Task` turns these methods into Keras's `fit`, `predict` and `export`."""

import contextvars
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from zoo.architectures.interfaces import SequenceLayer
from zoo.data.epochs import Epochs
from zoo.data.fields import Field
from zoo.engine.objective import Loss
from zoo.engine.outcomes import OutputForm
from zoo.export.savedmodel import Signature
from zoo.optimizers import named as optimizers
from zoo.optimizers.schedule import Schedule
from zoo.pretrained import Brought
from zoo_io.defaults import BATCH_TOKENS, FINE_TUNING_TOKENS, Precision
from zoo_io.errors import InputError
from zoo_io.options import Options

# While this is false, `plan_batches` must take nothing from its examples, such as their scale.
MAY_ADAPT = contextvars.ContextVar("may_adapt", default=True)


class TaskDefinition:
    """A method that raises NotImplementedError is required. The others have a usual answer."""

    TASK: ClassVar[str]  # its name in recipes, commands and `zoo.json`
    PREDICTION: ClassVar[str | None] = None  # the output of `serving_default` that `predict` gives
    LABEL_SMOOTHING: ClassVar[float] = 0.1
    BATCH_TOKENS: ClassVar[int] = BATCH_TOKENS
    COMPILES: ClassVar[bool] = True  # whether it has an XLA export
    PORTABLE_FORMATS: ClassVar[tuple[str, ...]] = ()  # those besides SavedModel that can hold it
    # A config that lacks one of these options is of format 1, and was trained with this value.
    FORMAT_1: ClassVar[Mapping[str, Any]] = {}
    # Of the tasks that can take over a checkpoint, the one with the highest number is chosen.
    CHECKPOINT_PRIORITY: ClassVar[int] = 0

    options: Options
    graph_version = 0  # It grows when an option changes that a traced step holds as a constant.

    # How it starts from a checkpoint, and what it brings to another.

    @classmethod
    def can_take_over(cls, layer: SequenceLayer) -> bool:
        """Return whether a pretrained encoder or decoder brings all that this task needs."""
        return False

    @classmethod
    def from_pretrained_layer(cls, layer: SequenceLayer, pairs: bool = False) -> Self:
        """Return a model that is ready for use, from a layer for which `can_take_over` is true."""
        raise NotImplementedError

    def as_pretrained(self, source: str) -> Brought:
        """Return what this model's encoder brings to another task. `source` names its file."""
        raise InputError(f"{source} has no encoder of text that another task could start from.")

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

    # Its examples and batches.

    @property
    def fields(self) -> tuple[Field, ...]:
        """The name and kind of each cell of a training example, in order."""
        raise NotImplementedError

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of its outputs, if it chooses among labels."""
        return ()

    @property
    def input_fields(self) -> tuple[Field, ...]:
        """The fields of an example that the model reads."""
        return tuple(field for field in self.fields if not field.is_answer)

    @property
    def is_supervised(self) -> bool:
        """Whether each example is an input with its answer."""
        return bool(self.input_fields) and any(field.is_answer for field in self.fields)

    def split_examples(self, examples: Any, end: int) -> tuple[Any, Any]:
        """Return the examples before `end` to train on, and the others to validate on."""
        return examples[:end], examples[end:]

    def plan_batches(self, examples: Any, tokens: int) -> Epochs:
        """Return the training examples in batches of at most `tokens` tokens."""
        raise NotImplementedError

    def batches_to_learn_from(self, examples: Any, tokens: int) -> Epochs:
        """Return batches that `fit` may be given. The first ones settle what a new model needs."""
        return self.plan_batches(examples, tokens)

    def batches_to_score(self, examples: Any, tokens: int) -> Epochs:
        """Return batches of any examples. The model does not change."""
        token = MAY_ADAPT.set(False)
        try:
            return self.plan_batches(examples, tokens)
        finally:
            MAY_ADAPT.reset(token)

    def note_training_data(self, batches: Any) -> None:
        """Take note of a data set that `fit` is about to train on."""

    def note_training_batch(self, batch: Epochs) -> None:
        """Take note of one batch of a stream, or of `train_on_batch`."""

    @property
    def default_batch_tokens(self) -> int:
        return FINE_TUNING_TOKENS if self.fine_tuning_rate else self.BATCH_TOKENS

    # Its loss and metrics.

    def default_optimizer(self) -> tuple[keras.Optimizer, Schedule]:
        """Return Adam at a rate that suits a pretrained encoder, and else Muon."""
        if self.fine_tuning_rate:
            return optimizers.adamw(), Schedule(learning_rate=self.fine_tuning_rate)
        return optimizers.muon(), Schedule()

    def call_on_batch(self, batch: Any, training: bool = False) -> Any:
        """Return the model's outputs for a batch, before any activation."""
        raise NotImplementedError

    def batch_loss(self, batch: Any, training: bool) -> Loss:
        """Return the sum of a batch's losses, and their number."""
        raise NotImplementedError

    def output_form(self) -> OutputForm | None:
        """Return the form of the `Outcome` in its `Loss`. Without one, it takes no metrics."""
        return None

    def own_metrics(self) -> list[keras.Metric]:
        """Return new metrics, to be logged if `compile` is given none."""
        return []

    def check_trainable(self) -> None:
        """Raise if a layer is set to be trainable that the task's options keep from learning."""

    def before_step(self) -> None:
        """Change what has no gradient, once a step, and alike on every replica."""

    # Its answers, and what is stored.

    def predictions(self, inputs: list[Any]) -> Any:
        """Return what `predict` gives for these inputs."""
        raise InputError(f"a {type(self).__name__} has no `predict`. Call its export.")

    def input_arrays(self, inputs: list[Any]) -> list[np.ndarray]:
        """Return the inputs of `serving_default`. By default that is one text each."""
        return [np.array(inputs, object)]

    def call_on_inputs(self, inputs: list[tf.Tensor], training: bool) -> Any:
        """Return what `predict` gives, as tensors, from the inputs of `serving_default`."""
        raise InputError(f"a {type(self).__name__} cannot be called on raw inputs. Use `predict`.")

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        """Return the functions that an export offers. `xla` is only for a task that `COMPILES`."""
        raise NotImplementedError

    def check_portable(self) -> None:
        """Raise a `CannotHoldError` if a part has no counterpart in its `PORTABLE_FORMATS`."""

    def write_portable(self, format: str, precision: Precision, folder: Path) -> dict[str, Any]:
        """Write and check its files in one of those formats, and return what `zoo.json` needs.

        It is called on a copy, which it may spoil.
        """
        raise NotImplementedError

    @property
    def reads_first_state_only(self) -> bool:
        """Whether its signatures need no last state of its encoder but the first token's."""
        return False

    def description(self) -> dict[str, Any]:
        """Return the task's part of an export's `zoo.json`."""
        raise NotImplementedError

    def parts(self) -> dict[str, keras.Layer]:
        """Return the layers that it is made from, by their names in `PARTS`."""
        return {}
