"""A user's `tf.data.Dataset`: whether it holds raw examples, and the columns of its batches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from zoo.data.fields import Field
from zoo.private_apis import upstream_datasets
from zoo_io.errors import InputError

KERAS_BATCH_SIZE = 32  # Keras's default
INSPECTED = 100  # elements

DATASETS = (tf.data.Dataset, tf.distribute.DistributedDataset)


class RawBatch(NamedTuple):
    """The arguments of `train_on_batch`."""

    x: Any
    y: Any = None
    sample_weight: Any = None


def origins_of(dataset: Any) -> Iterator[Any]:
    """Yield what made the batches behind a data set, through `repeat` and the like."""
    if hasattr(dataset, "origin"):
        yield dataset.origin
    elif isinstance(dataset, tf.data.Dataset):
        for upstream in upstream_datasets(dataset):
            yield from origins_of(upstream)


def is_tokenized(data: Any) -> bool:
    """Return whether this is a data set of a model's own batches, and not of raw examples."""
    if not isinstance(data, tf.data.Dataset):
        return isinstance(data, tf.distribute.DistributedDataset)
    return any(origins_of(data)) or is_tokenized_batch(data.element_spec)


def is_tokenized_batch(batch: Any) -> bool:
    """Return whether this is a dict of tensors, or of their specs, and holds no text."""
    return isinstance(batch, Mapping) and all(
        isinstance(field, tf.Tensor | tf.TensorSpec) and field.dtype != tf.string
        for field in batch.values()
    )


def in_batches(dataset: tf.data.Dataset, first: Field, size: int | None) -> tf.data.Dataset:
    """Return the data set as it is if it is batched, and else in batches of `size`."""
    if not _is_batched(dataset, first):
        return dataset.ragged_batch(size or KERAS_BATCH_SIZE)
    if size is not None:
        raise InputError("this data set is batched already. Leave out batch_size.")
    return dataset


def _is_batched(dataset: tf.data.Dataset, first: Field) -> bool:
    """Go by the `first` field of an example."""
    spec = _first_column(dataset.element_spec, first)
    if spec.shape.rank is None:
        raise InputError("this data set's elements have no shape. Give them an output_signature.")
    if spec.dtype != tf.string:
        return bool(spec.shape.rank > {"image": 3, "vectors": 2}.get(first.kind, 0))
    if first.kind == "words" and spec.shape.rank == 1:  # Sentences hold spaces, and words do not.
        cells = (_first_column(element, first).numpy() for element in dataset.take(INSPECTED))
        return any(b" " in cell for own in cells for cell in own)
    return bool(spec.shape.rank > 0)


def _first_column(element: Any, first: Field) -> Any:
    while isinstance(element, tuple):
        element = element[0]
    if not isinstance(element, Mapping):
        return element
    texts = (column for column in element.values() if column.dtype == tf.string)
    return element.get(first.name, next(texts, next(iter(element.values()))))


def unpack(element: Any, fields: Sequence[Field]) -> RawBatch:
    """Read an element as Keras's (x, y, sample_weight), or as a tuple with a column for each field.

    A weight may follow those columns too.
    """
    parts = element if isinstance(element, tuple) else (element,)
    answers = sum(field.is_answer for field in fields) if len(fields) > 1 else 0
    if isinstance(parts[0], Mapping):
        return RawBatch(*parts[:3])
    columns = tf.nest.flatten(parts)
    read = len(fields) - answers
    if len(columns) not in (read, len(fields), len(fields) + 1):
        names = ", ".join(field.name for field in fields)
        raise InputError(
            f"an element of this data set has {len(columns)} parts, and this model takes "
            f"({names}), which a sample weight may follow."
        )

    def together(members: list[Any]) -> Any:
        return tuple(members) if members[1:] else next(iter(members), None)

    groups = columns[:read], columns[read : len(fields)], columns[len(fields) :]
    return RawBatch(*map(together, groups))
