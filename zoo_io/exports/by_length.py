"""Running a model in batches: over texts, in those of similar length."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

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
    # The longest go first, so that at the end no thread waits long for another.
    batches = list(_batches([length(text) for text in texts]))[::-1]
    found = map_(lambda batch: function([texts[index] for index in batch]), batches)
    for batch, answers in zip(batches, found, strict=True):
        results.update(zip(batch, answers, strict=True))
    return [results[index] for index in range(len(texts))]


def call_by_length(
    signature: Callable[..., Mapping[str, Any]],
    *columns: Sequence[str],
    map_: Callable[..., Iterator[Any]] = map,
) -> list[dict[str, Any]]:
    """A signature's outputs for each row of its columns of text, as NumPy values."""

    def call(rows: list[tuple[str, ...]]) -> list[dict[str, Any]]:
        return by_row(signature(*(np.array(column, object) for column in zip(*rows, strict=True))))

    rows = list(zip(*columns, strict=True))
    return map_by_length(call, rows, lambda row: sum(map(len, row)), map_)


def by_row(outputs: Mapping[str, Any]) -> list[dict[str, Any]]:
    rows = zip(*(np.asarray(tensor) for tensor in outputs.values()), strict=True)
    return [dict(zip(outputs, row, strict=True)) for row in rows]


def call_in_batches(
    signature: Callable[..., Mapping[str, Any]],
    inputs: Mapping[str, np.ndarray],
    map_: Callable[..., Iterator[Any]] = map,
) -> dict[str, np.ndarray]:
    """A signature's outputs for named arrays whose rows are all of one size."""

    def call(start: int) -> Mapping[str, Any]:
        rows = slice(start, start + BATCH_SIZE)
        return signature(**{name: one[rows] for name, one in inputs.items()})

    found = list(map_(call, range(0, len(next(iter(inputs.values()))) or 1, BATCH_SIZE)))
    return {name: np.concatenate([one[name] for one in found]) for name in found[0]}


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if len(batch) == BATCH_SIZE or len(batch) * lengths[index] > BATCH_CHARACTERS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
