"""What the tasks that choose among labels share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from training.tasks.base import NEW_HEAD
from zoo_io.errors import InputError
from zoo_io.tables.labelled import note_unseen

MOST_LABELS = 10_000


def learn_labels(
    trained: Iterable[str], tested: Mapping[str, Iterable[str]], fewest: int = 2
) -> list[str]:
    """Return the different training labels in order, and note those that only a test set has."""
    labels = sorted(set(trained))
    if not fewest <= len(labels) <= MOST_LABELS:
        example = f", such as {labels[0][:40]!r}" if labels else ""
        raise InputError(
            f"data.train has {len(labels):,} different labels{example}; from {fewest} to "
            f"{MOST_LABELS:,} are possible. Check that `data.columns` names the right column."
        )
    for name, answers in tested.items():
        note_unseen(answers, labels, name)
    return labels


def check_no_new_label(earlier: Sequence[str], labels: Sequence[str]) -> None:
    if new := [label for label in labels if label not in earlier]:
        raise InputError(f"that model lacks the label '{new[0]}'. {NEW_HEAD}")


def mean_cross_entropy(
    probabilities: Iterable[np.ndarray], right: Sequence[str], labels: Sequence[str]
) -> float:
    """Return the mean over the examples whose right label is one that the model has."""
    place = {label: number for number, label in enumerate(labels)}
    pairs = zip(probabilities, right, strict=True)
    given = [row[place[label]] for row, label in pairs if label in place]
    return float(-np.log(np.maximum(given, 1e-30)).sum() / max(len(given), 1))
