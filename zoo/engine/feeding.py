"""From the data that `fit`, `evaluate` and `train_on_batch` are given to a model's batches."""

import contextlib
import math
import numbers
from collections.abc import Iterator, Mapping, Sized
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from zoo.data.datasets import (
    DATASETS,
    KERAS_BATCH_SIZE,
    RawBatch,
    is_tokenized,
    is_tokenized_batch,
)
from zoo.data.epochs import Arrangement
from zoo.data.examples import AS_DATASET, COLUMNS
from zoo.data.labels import label_id
from zoo.engine.compiling import CLASS_WEIGHT
from zoo.engine.streaming import Stream, sample_weights
from zoo_io.errors import InputError

if TYPE_CHECKING:
    from zoo.engine.task import Task


class Feed(contextlib.AbstractContextManager):
    """Makes the data sets of one call. Leaving it says what their streams cut, or failed on."""

    def __init__(self, model: "Task") -> None:
        self._model = model
        self._streams: list[Stream] = []

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        for stream in self._streams:
            if error is None:
                stream.tally.report()
            elif stream.error is not None and isinstance(error, tf.errors.OpError):
                raise stream.error from None

    def training(self, data: RawBatch, size: int | None, shuffle: bool, steps: int | None) -> Any:
        # All workers must draw one order, and a further call of `fit` should draw another.
        seed = int(self._model.optimizer.iterations.numpy())
        return self._dataset(data, Arrangement(size, bool(shuffle)), steps, seed, is_training=True)

    def evaluation(self, data: RawBatch, size: int | None, steps: int | None) -> Any:
        """Batches of equally long examples are faster, but `steps` must take the first ones."""
        arrangement = Arrangement(size, shuffle=size is None and steps is None)
        return self._dataset(data, arrangement, steps, 0, is_training=False)

    def _dataset(
        self,
        data: RawBatch,
        arrangement: Arrangement,
        steps: int | None,
        seed: int,
        is_training: bool,
    ) -> Any:
        model, (x, y, weights), size = self._model, data, checked_size(arrangement.size)
        if isinstance(x, DATASETS) and (y is not None or weights is not None):
            raise InputError("a data set holds its own answers and weights. Leave out the others.")
        if is_tokenized(x):
            if size is not None:
                raise InputError(
                    "these are batches already. Give the examples themselves, or set their size "
                    "with model.batches(examples, tokens=N)."
                )
            return x
        if isinstance(x, tf.data.Dataset):
            self._streams.append(Stream(model, x, size, is_training))
            return self._streams[-1].batches
        if steps is not None and isinstance(x, Iterator):
            raise InputError(f"a generator would be read to its end first. {AS_DATASET}")
        examples = model.examples_of(x, y)
        if weights is not None:
            examples = examples if isinstance(examples, Sized) else list(examples)
            weights = sample_weights(model, weights, len(examples))
        size = size if arrangement.shuffle else size or KERAS_BATCH_SIZE
        plan = model.batches_to_learn_from if is_training else model.batches_to_score
        epochs = plan(examples, model.default_batch_tokens)
        return epochs.epoch(seed, Arrangement(size, arrangement.shuffle, weights))


def checked_size(size: Any) -> int | None:
    if size is not None and (not isinstance(size, numbers.Integral) or size < 1):
        raise InputError(f"batch_size is a count from 1, not {size!r}.")
    return None if size is None else int(size)


def split_off(model: "Task", data: RawBatch, share: float) -> tuple[RawBatch, RawBatch]:
    """Return the training data, and its last `share` to validate on, as Keras does."""
    if isinstance(data.x, DATASETS):
        raise InputError(
            "validation_split cannot divide a data set. Give lists or a DataFrame, or give "
            "validation_data."
        )
    examples = model.examples_of(data.x, data.y)
    examples = examples if hasattr(examples, "iloc") else list(examples)
    end = math.floor(len(examples) * (1 - share))
    if not 0 < end < len(examples):
        raise InputError(
            f"validation_split={share} leaves one part of the {len(examples)} examples empty."
        )
    first, last = model.split_examples(examples, end)
    if data.sample_weight is None:
        return RawBatch(first), RawBatch(last)
    weights = sample_weights(model, data.sample_weight, len(examples))
    return RawBatch(first, None, weights[:end]), RawBatch(last, None, weights[end:])


def unpack_validation(data: Any) -> RawBatch:
    """Read Keras's (x, y) or (x, y, sample_weight). Anything else holds whole examples."""
    is_list_of_arrays = isinstance(data, list) and data and isinstance(data[-1], COLUMNS)
    is_packed = (isinstance(data, tuple) or is_list_of_arrays) and 1 <= len(data) <= 3
    return RawBatch(*data) if is_packed else RawBatch(data)


def with_class_weights(
    model: "Task", batches: Any, class_weight: Mapping[Any, float] | None
) -> Any:
    """Return a data set, or one batch, whose rows also hold the weight of each label.

    The keys are labels or, if they are not, their places. Any other label weighs 1.
    """
    if not class_weight:
        return batches
    form, labels = model.output_form(), model.labels
    if not (labels and form and form.activation == "softmax"):
        raise InputError("class_weight is for a Classifier or a Tagger. Use sample_weight.")
    if not isinstance(class_weight, Mapping):
        raise InputError(
            'class_weight maps labels to weights. For "balanced", make the Classifier with '
            'class_weight="balanced".'
        )
    weights = np.ones([1, len(labels)], np.float32)
    for label, weight in class_weight.items():
        weights[0, label_id(labels, label)] = weight

    def weighted(batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return batch | {CLASS_WEIGHT: tf.tile(weights, [tf.shape(batch["ids"])[0], 1])}

    if isinstance(batches, tf.distribute.DistributedDataset):
        raise InputError("class_weight needs the data set as it was before it was distributed.")
    return batches.map(weighted) if isinstance(batches, tf.data.Dataset) else weighted(batches)


def one_batch(model: "Task", data: RawBatch, is_training: bool) -> Any:
    """Return the batch of `train_on_batch` or `test_on_batch`."""
    is_window = isinstance(data.x, tf.Tensor) and model.fields[0].kind == "series"
    if is_tokenized_batch(data.x) or is_window:
        if data.y is not None or data.sample_weight is not None:
            raise InputError("this batch holds its own answers and weights. Leave out the others.")
        return data.x
    examples, weights = model.examples_of(data.x, data.y), data.sample_weight
    if weights is not None:
        examples = list(examples)
        weights = sample_weights(model, weights, len(examples))
    plan = model.batches_to_learn_from if is_training else model.batches_to_score
    epochs = plan(examples, model.default_batch_tokens)
    if is_training:
        model.note_training_batch(epochs)
    return epochs.as_one_batch(int(model.optimizer.iterations.numpy()), weights)
