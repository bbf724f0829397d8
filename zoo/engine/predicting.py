"""`predict`: a model's answers to raw inputs, in their order, with Keras's callbacks."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from zoo.data.datasets import DATASETS, KERAS_BATCH_SIZE, in_batches, is_tokenized, unpack
from zoo.data.examples import AS_DATASET
from zoo.data.too_long import LengthTally
from zoo.engine.feeding import checked_size
from zoo_io.errors import InputError

if TYPE_CHECKING:
    from zoo.engine.task import Task

CHUNK = 1024  # inputs, among which those of about one length are then run together


def predict(
    model: "Task", x: Any, size: int | None, verbose: Any, steps: int | None, callbacks: Any
) -> Any:
    chunks, count = _chunks(model, x, checked_size(size), steps)
    if not isinstance(callbacks, keras.callbacks.CallbackList):
        count = count if steps is None else min(steps, count or steps)
        shown = {"add_progbar": verbose != 0, "verbose": verbose, "epochs": 1, "steps": count}
        callbacks = keras.callbacks.CallbackList(callbacks, model=model, **shown)
    model.stop_predicting, outputs, tally = False, [], LengthTally()
    callbacks.on_predict_begin()
    for number, inputs in enumerate(itertools.islice(chunks, steps)):
        callbacks.on_predict_batch_begin(number)
        with tally.collecting():
            outputs.append(model.predictions(inputs))
        callbacks.on_predict_batch_end(number, {"outputs": outputs[-1]})
        if model.stop_predicting:
            break
    callbacks.on_predict_end()
    if not outputs:
        raise InputError("there is nothing to predict. Give at least one input.")
    tally.report()
    return tf.nest.map_structure(_joined, *outputs)


def _joined(*parts: Any) -> Any:
    return tf.concat(parts, 0) if isinstance(parts[0], tf.RaggedTensor) else np.concatenate(parts)


def _chunks(
    model: "Task", x: Any, size: int | None, steps: int | None
) -> tuple[Iterator[list[Any]], int | None]:
    """Return the inputs of each step, and the number of steps if it is known."""
    if isinstance(x, DATASETS) and not is_tokenized(x):
        raw = in_batches(x, (model.input_fields or model.fields)[0], size)
        chunks = (model.inputs_of(unpack(element, model.fields).x) for element in raw)
        return chunks, int(raw.cardinality()) if raw.cardinality() > 0 else None
    if steps is not None and isinstance(x, Iterator):
        raise InputError(f"a generator would be read to its end first. {AS_DATASET}")
    inputs = model.inputs_of(x)
    size = size or (CHUNK if steps is None else KERAS_BATCH_SIZE)
    starts = range(0, len(inputs), size)
    return (inputs[start : start + size] for start in starts), math.ceil(len(inputs) / size)


def inputs_behind(model: "Task", dataset: Any) -> list[Any]:
    """Return the inputs of a data set, of which `batches` has shuffled only the tokens."""
    if not is_tokenized(dataset):
        chunks, _ = _chunks(model, dataset, None, None)
        return [row for chunk in chunks for row in chunk]
    examples = getattr(dataset, "examples", None)
    if examples is None or isinstance(examples, Iterator) or not model.is_supervised:
        raise InputError(
            "these batches are shuffled, so their answers would be too. Give the inputs "
            "themselves, as in model.predict(texts)."
        )
    return model.inputs_of([tuple(example[: len(model.input_fields)]) for example in examples])


def stacked(rows: list[dict[str, Any]], output: str | None) -> Any:
    """Return one output of `serving_default` for all rows, or else a dict of all its outputs."""

    def column(name: str) -> np.ndarray:
        is_text = np.asarray(rows[0][name]).dtype.kind in "SO"
        values = np.array([row[name] for row in rows], object if is_text else None)
        return np.vectorize(bytes.decode, [object])(values) if is_text else values

    return column(output) if output else {name: column(name) for name in rows[0]}
