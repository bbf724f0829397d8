"""Running a model over texts in batches of similar length."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Result = TypeVar("Result")

BATCH_SIZE = 64


def map_by_length(
    function: Callable[[list[str]], Sequence[Result]], texts: Sequence[str]
) -> list[Result]:
    """`function`'s result for each text, in the order of `texts`."""
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    results: dict[int, Result] = {}
    for start in range(0, len(order), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        results.update(zip(batch, function([texts[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(texts))]
