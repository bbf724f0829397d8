"""Examples whose answer is a number."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from training.data.corpus import AnnotatedCorpus


@dataclasses.dataclass(frozen=True)
class ValueCorpus(AnnotatedCorpus):
    """An example's last field is its value, spelt as Python does."""

    def values(self) -> np.ndarray:
        """Return the training values."""
        return np.array([example[-1] for example in self.train], float)

    def examples(self) -> Iterable[Sequence[Any]]:
        return ((*example[:-1], float(example[-1])) for example in self.train)
