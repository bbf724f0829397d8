"""Spelling a system's labels and tags as the test set does, so that equal ones are equal."""

import collections
from collections.abc import Iterable, Sequence

from zoo_io.annotations.tagged import are_entities, standard_tag
from zoo_io.tables.labelled import label_key


def _spellings(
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
    spelling = _spellings(labels, references, known)
    return [spelling[label] for label in labels]


def tags_like(
    lines: Sequence[str], references: Sequence[str], known: Iterable[str] = ()
) -> list[str]:
    """Return a tagger's answers, a line of tags for each sentence, in the test set's spelling."""
    tested = {tag for line in references for tag in line.split()}
    answers = {tag for line in lines for tag in line.split()}
    if are_entities(tested):  # The test set's reader has put its tags through `standard_tag`.
        spelling = {tag: standard_tag(tag) for tag in answers}
    else:
        spelling = _spellings(answers, tested, known)
    return [" ".join(spelling[tag] for tag in line.split()) for line in lines]
