"""A `tf.data.Dataset` of raw examples, tokenised batch by batch while a model reads it."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from zoo.data.datasets import in_batches, unpack
from zoo.data.epochs import Arrangement, ready_for_fit
from zoo.data.too_long import LengthTally
from zoo_io.errors import InputError

if TYPE_CHECKING:
    from zoo.engine.task import Task

FIRST_EXAMPLES = 256  # They settle what a new model takes from its data, such as a value's scale.


class Stream:
    """Each batch of the user's is one of `batches`, so their number and order stay.

    Answers are checked and converted in Python, by the code that does it for lists.
    """

    def __init__(
        self, model: "Task", dataset: tf.data.Dataset, size: int | None, is_training: bool
    ) -> None:
        if model.fields[0].kind == "series":
            raise InputError("a forecaster takes a DataFrame, or model.batches(frame).")
        self._model, self._is_training, self._seeds = model, is_training, itertools.count()
        self.tally = LengthTally()
        self.error: InputError | None = None
        raw = in_batches(dataset, model.fields[0], size)
        self._spec = self._settle(raw)
        self.batches = ready_for_fit(raw.map(self._in_python), self)

    def _settle(self, raw: tf.data.Dataset) -> dict[str, tf.TensorSpec]:
        """Show the model the first examples, and return the form of its batches."""
        model, examples, weights = self._model, list[Any](), None
        for element in ready_for_fit(raw, None):
            x, y, weights = unpack(element, model.fields)
            examples += model.examples_of(x, y)
            if len(examples) >= FIRST_EXAMPLES:
                break
        if not examples:
            raise InputError("this data set has no examples.")
        plan = model.batches_to_learn_from if self._is_training else model.batches_to_score
        with self.tally.collecting():
            epochs = plan(examples, model.default_batch_tokens)
        if self.tally.max_length and not self.tally.kept:
            self.tally.report()
        self.tally = LengthTally()
        ones = None if weights is None else np.ones(len(examples), np.float32)
        return dict(epochs.epoch(0, Arrangement(1, weights=ones)).element_spec)

    def _in_python(self, *parts: Any) -> dict[str, tf.Tensor]:
        element = parts if len(parts) > 1 else parts[0]

        def tokenize(*columns: Any) -> list[tf.Tensor]:
            try:
                batch = self._batch(tf.nest.pack_sequence_as(element, columns))
            except InputError as error:
                self.error = InputError(f"in a batch of the data set, {error}")
                raise
            return [batch[name] for name in self._spec]

        types = [spec.dtype for spec in self._spec.values()]
        found = tf.py_function(tokenize, tf.nest.flatten(element), types)
        fields = zip(self._spec.items(), found, strict=True)
        return {name: tf.ensure_shape(field, spec.shape) for (name, spec), field in fields}

    def _batch(self, element: Any) -> dict[str, tf.Tensor]:
        model, own = self._model, LengthTally()
        x, y, weights = unpack(element, model.fields)
        examples = list(model.examples_of(x, y))
        weights = None if weights is None else sample_weights(model, weights, len(examples))
        with own.collecting():
            epochs = model.batches_to_score(examples, model.default_batch_tokens)
        with self.tally.collecting():
            own.report()
        if own.max_length and not own.kept:  # A batch without rows adds nothing to the loss.
            return {
                name: tf.zeros([0, *(size or 1 for size in spec.shape[1:])], spec.dtype)
                for name, spec in self._spec.items()
            }
        if self._is_training:
            model.note_training_batch(epochs)
        return dict(epochs.as_one_batch(next(self._seeds), weights))


def sample_weights(model: "Task", given: Any, count: int) -> np.ndarray:
    """Return one float32 for each of `count` examples."""
    if not model.is_supervised:
        raise InputError(
            f"a {type(model).__name__} does not learn from examples with answers, so it takes no "
            "sample_weight. Repeat the data that should count more."
        )
    try:
        weights = np.array(given, np.float32).reshape(count)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"sample_weight is one number for each of the {count} examples."
        ) from error
    if not np.isfinite(weights).all():
        raise InputError(f"example {np.argmin(np.isfinite(weights)) + 1} has no sample_weight.")
    return weights
