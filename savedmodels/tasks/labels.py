"""What classifiers and taggers share: matching the spellings of labels, and counting errors."""

import collections
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from zoo_io.errors import InputError
from zoo_io.tables.labelled import label_key, note_unseen
from zoo_io.text.lines import PathLike
from zoo_io.wording import listed

FASTTEXT_PREFIX = "__label__"


def recall_and_confusion(outputs: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
    """Return each label's recall, and what was said for it. The commonest label comes first."""
    counts = collections.Counter(references)
    confusion = {label: collections.Counter[str]() for label, _ in counts.most_common()}
    for said, right in zip(outputs, references, strict=True):
        confusion[right][said] += 1
    return {
        "recall": {label: 100 * row[label] / counts[label] for label, row in confusion.items()},
        "confusion": {label: dict(row) for label, row in confusion.items()},
    }


def spellings_like(
    answers: Iterable[str], references: Iterable[str], known: Iterable[str] = ()
) -> dict[str, str]:
    """Map each distinct answer to the test set's label that it stands for, or to itself.

    A model that answers POSITIVE is right where the test set says positive. But `C` and `c` stay
    apart if the test set has both, or if both are among the labels `known` to the model.
    """
    tested, own = _by_key(references), _by_key(known)

    def respelt(answer: str) -> str:
        key = label_key(answer)
        if len(tested[key]) == 1 and len(own[key]) <= 1:
            return next(iter(tested[key]))
        return answer.strip() if answer.strip() in tested[key] else answer

    return {answer: respelt(answer) for answer in set(answers)}


def _by_key(labels: Iterable[str]) -> dict[str, set[str]]:
    groups = collections.defaultdict(set)
    for label in set(labels):
        groups[label_key(label)].add(label)
    return groups


def labels_like(
    labels: Sequence[str], references: Sequence[str], known: Iterable[str] = ()
) -> list[str]:
    """Return a classifier's answers in the test set's spelling."""
    spelling = spellings_like(labels, references, known)
    return [spelling[label] for label in labels]


def check_known_labels(
    tested: Sequence[str], known: Sequence[str], test: str, export: Path
) -> None:
    """Note the test set's labels that an export cannot give, and refuse one that knows none."""
    distinct = list(dict.fromkeys(tested))
    if distinct and set(map(label_key, known)).isdisjoint(map(label_key, distinct)):
        raise InputError(
            f"{test} has the {listed('label', [*map(repr, distinct)])}, and {export} knows "
            f"only the {listed('label', [*map(repr, known)])}. Write the test's labels as those."
        )
    note_unseen(tested, known, export)


def without_fasttext_prefix(answers: Iterable[str], tested: Iterable[str]) -> list[str]:
    """Take fastText's mark off another tool's answers, unless the test set's labels have it too."""
    is_part_of_labels = any(label.startswith(FASTTEXT_PREFIX) for label in tested)
    return [text if is_part_of_labels else text.removeprefix(FASTTEXT_PREFIX) for text in answers]


def check_some_label_is_known(
    answers: Iterable[str], tested: Iterable[str], path: PathLike
) -> None:
    """Refuse another tool's answers if none of them is among the test set's labels."""
    said, known = set(answers), set(tested)
    if said and len(known) > 1 and said.isdisjoint(known):
        raise InputError(
            f"{path}: no answer is a known label. It has the "
            f"{listed('answer', [*map(repr, sorted(said))], 3)}, and the test set has the "
            f"{listed('label', [*map(repr, sorted(known))], 3)}. Write the test set's labels."
        )
