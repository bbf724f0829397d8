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
) -> list[Result]:
    """`function`'s result for each text, in the order of `texts`."""
    results: dict[int, Result] = {}
    for batch in _batches([length(text) for text in texts]):
        results.update(zip(batch, function([texts[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(texts))]


def call_by_length(
    signature: Callable[..., Mapping[str, tf.Tensor]], *columns: Sequence[str]
) -> list[dict[str, Any]]:
    """A signature's outputs for each row of its columns of text, as NumPy values."""

    def call(rows: list[tuple[str, ...]]) -> list[dict[str, Any]]:
        outputs = signature(*(tf.constant(column) for column in zip(*rows, strict=True)))
        arrays = {name: tensor.numpy() for name, tensor in outputs.items()}
        return [{name: one[row] for name, one in arrays.items()} for row in range(len(rows))]

    rows = list(zip(*columns, strict=True))
    return map_by_length(call, rows, lambda row: sum(map(len, row)))


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if len(batch) == BATCH_SIZE or len(batch) * lengths[index] > BATCH_CHARACTERS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
