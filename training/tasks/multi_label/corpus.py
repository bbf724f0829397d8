"""Examples with any number of labels."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from savedmodels.tasks.multi_label.label_lists import as_line, labels_of
from training.data.corpus import AnnotatedCorpus
from zoo_io.tables.cells import Example


@dataclasses.dataclass(frozen=True)
class LabelListCorpus(AnnotatedCorpus):
    """An example's last field is its labels, as a sorted list in JSON."""

    def examples(self) -> Iterable[Sequence[Any]]:
        return ((*example[:-1], labels_of(example[-1])) for example in self.train)


def truth_of(examples: Iterable[Example], labels: Sequence[str]) -> np.ndarray:
    """Return booleans [example, label]. An example's other labels are left out."""
    given = (set(labels_of(example[-1])) for example in examples)
    return np.array([[label in own for label in labels] for own in given], bool)


def chosen_lines(chosen: np.ndarray, labels: Sequence[str]) -> list[str]:
    """Return the answers that booleans [example, label] stand for."""
    return [as_line(itertools.compress(labels, row)) for row in chosen]
