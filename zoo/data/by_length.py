"""Running a model over texts in batches of similar length."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import tensorflow as tf

Item = TypeVar("Item")
Result = TypeVar("Result")

BATCH_SIZE = 64
BATCH_CHARACTERS = 16_000  # Attention over 64 long texts would take gigabytes.


def map_by_length(
    function: Callable[[list[Item]], Sequence[Result]],
    texts: Sequence[Item],
    length: Callable[[Any], int] = len,
    map_: Callable[..., Iterator[Any]] = map,
) -> list[Result]:
    """`function`'s result for each text, in the order of `texts`. `map_` may be a thread pool's."""
    results: dict[int, Result] = {}
    batches = list(_batches([length(text) for text in texts]))
    found = map_(lambda batch: function([texts[index] for index in batch]), batches)
    for batch, answers in zip(batches, found, strict=True):
        results.update(zip(batch, answers, strict=True))
    return [results[index] for index in range(len(texts))]


def call_by_length(
    signature: Callable[..., Mapping[str, tf.Tensor]],
    *columns: Sequence[str],
    map_: Callable[..., Iterator[Any]] = map,
) -> list[dict[str, Any]]:
    """A signature's outputs for each row of its columns of text, as NumPy values."""

    def call(rows: list[tuple[str, ...]]) -> list[dict[str, Any]]:
        outputs = signature(*(tf.constant(column) for column in zip(*rows, strict=True)))
        arrays = {name: tensor.numpy() for name, tensor in outputs.items()}
        return [{name: one[row] for name, one in arrays.items()} for row in range(len(rows))]

    rows = list(zip(*columns, strict=True))
    return map_by_length(call, rows, lambda row: sum(map(len, row)), map_)


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if len(batch) == BATCH_SIZE or len(batch) * lengths[index] > BATCH_CHARACTERS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
