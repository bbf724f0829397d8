"""A function that an export offers, in whichever format, from named arrays to named arrays."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, np.ndarray]  # Text is bytes, in arrays of objects.


class TensorForm(NamedTuple):
    dtype: str  # as TensorFlow names it: string, float32, int32, bool
    shape: tuple[int | None, ...] | None  # None if even the rank is unknown

    @property
    def numpy_dtype(self) -> np.dtype:
        return np.dtype(object if self.dtype == "string" else self.dtype)

    def fits(self, shape: tuple[int, ...]) -> bool:
        own = shape if self.shape is None else self.shape
        return len(own) == len(shape) and all(
            wanted in (None, size) for wanted, size in zip(own, shape, strict=True)
        )


@dataclasses.dataclass(frozen=True)
class LoadedSignature:
    function: Callable[..., Arrays]
    inputs: Mapping[str, TensorForm]
    outputs: Mapping[str, TensorForm]

    def __call__(self, /, **inputs: Any) -> Arrays:
        return self.function(**inputs)
