"""How much work, and how large an answer, one request may ask for."""

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from zoo_io.errors import InputError
from zoo_io.exports.by_length import BATCH_SIZE
from zoo_io.exports.search_settings import MAX_BEAM, Searching
from zoo_io.exports.signatures import Arrays, LoadedSignature

MOST_BYTES = 8 << 20  # in a request's body
MOST_ROWS = 1024  # in a request
# A tokenizer takes some hundred bytes of memory for each byte, also of what is then cut off.
LONGEST_TEXT, MOST_TEXT_AT_ONCE = 256 << 10, 1 << 20
MOST_NUMBERS = 25_000_000  # in an answer: BERT-base's attention on 64 sentences of 50 tokens
MOST_SEARCH_BYTES = 512 << 20  # in the keys and values that a language model's search keeps
SMALL = 64 << 10  # bytes. What is no larger is never refused for lack of room.


class BusyError(RuntimeError):
    """The server has too much to do for now."""


class Room:
    """Memory that all requests share."""

    def __init__(self, size: int, contents: str) -> None:
        self._left, self._contents = size, contents

    @contextlib.contextmanager
    def holding(self, size: int) -> Iterator[None]:
        size *= size > SMALL
        if size > self._left:
            raise BusyError(f"too many large {self._contents} are under way. Try again later.")
        self._left -= size
        try:
            yield
        finally:
            self._left += size


def mixes_requests(signature: LoadedSignature) -> bool:
    """Whether a row's outputs keep their shape beside any other rows with the same scalars."""
    shapes = (form.shape for form in signature.outputs.values())
    is_fixed = all(shape is not None and None not in shape[1:] for shape in shapes)
    return is_fixed or "n_best" in signature.inputs


def most_rows(signature: LoadedSignature) -> int:
    is_cheap = mixes_requests(signature) and "n_best" not in signature.inputs
    return MOST_ROWS if is_cheap else BATCH_SIZE


def count_rows(arrays: Arrays) -> int:
    return next(len(one) for one in arrays.values() if one.ndim)


def text_sizes(inputs: Arrays, images: Collection[str]) -> list[int]:
    """Return the bytes of each text."""
    texts = (one for name, one in inputs.items() if one.dtype == object and name not in images)
    return [len(text) for column in texts for text in column.flat]


def check_texts(sizes: Collection[int], inputs: Arrays, runs_alone: bool) -> None:
    beam = _beam(inputs)
    is_wide = beam > Searching().beam
    longest = LONGEST_TEXT // beam if is_wide else LONGEST_TEXT
    if max(sizes, default=0) > longest:
        raise InputError(
            f"a text of {max(sizes):,} bytes is over the limit of {longest:,}"
            f"{f' for a beam of {beam}' * is_wide}. Send it in parts."
        )
    if runs_alone and sum(sizes) > MOST_TEXT_AT_ONCE:
        raise InputError(
            f"{sum(sizes):,} bytes of text are over this signature's limit of "
            f"{MOST_TEXT_AT_ONCE:,}. Send fewer texts at a time."
        )


def batch_size(inputs: Arrays, description: Mapping[str, Any]) -> int:
    """Return how many rows may run at once. A wide search then takes its turn in short steps."""
    beam, limits = _beam(inputs), description["limits"]
    size = min(BATCH_SIZE, MAX_BEAM // beam)
    decoder = description["architecture"].get("decoder", {}) if "prompt" in limits else {}
    if "max_length" not in inputs or "heads" not in decoder:
        return size
    # Nothing but `max_length` ends a language model's text. Each step copies its keys and values.
    tokens = beam * max(min(int(inputs["max_length"]), limits["max_length"]), 1)
    most_tokens = MOST_SEARCH_BYTES // (16 * decoder["layers"] * decoder["width"])
    if tokens > most_tokens:
        raise InputError(
            f"beam × max_length is {tokens:,}, and this model's limit is {most_tokens:,}. "
            "Lower one of them."
        )
    return min(size, most_tokens // tokens)


def count_numbers(signature: LoadedSignature, rows: int, tokens: int) -> int:
    """Return about how many numbers the answer has, if its longest row has so many tokens."""
    shapes = [(form.shape or ())[1:] for form in signature.outputs.values()]
    return rows * sum(
        math.prod(filter(None, shape)) * tokens ** min(shape.count(None), 2) for shape in shapes
    )


def check_numbers(count: int) -> None:
    if count > MOST_NUMBERS:
        raise InputError(
            f"the answer would hold about {count:,} numbers, and the limit is {MOST_NUMBERS:,}. "
            "Send fewer or shorter rows at a time."
        )


def _beam(inputs: Arrays) -> int:
    """The signature itself refuses a beam that is out of range."""
    asked = (int(inputs[name]) for name in ("beam", "n_best") if name in inputs)
    return min(max([1, *asked]), MAX_BEAM)
