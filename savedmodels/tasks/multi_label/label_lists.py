"""Lists of labels as people write them in a cell, and as one line of text in a test set."""

import functools
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from zoo_io.tables.labelled import WRITTEN_LIST, label_key, labels_in, respelt

ANY_SEPARATOR = "|;；\n\t,，、/+& "
SURE_SEPARATORS = "|;；\n\t"  # No label holds one of these.
NO_LABEL = ("-", "–", "none", "n/a", "na", "null", "nan")  # as a whole cell
COMMAS = ",，、"
BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\((.*,.*|\s*)\)|set\(()\)", re.DOTALL)
QUOTED = re.compile(r"'([^']*)'" + r'|"([^"]*)"')
RECOMBINED = 0.8  # Splitting must leave fewer than this share of the different texts.


def as_line(labels: Iterable[str]) -> str:
    """Write a set of labels as a sorted list in JSON, so that equal sets are equal lines."""
    return json.dumps(sorted(set(labels)), ensure_ascii=False)


def labels_of(line: str) -> list[str]:
    labels: list[str] = json.loads(line)
    return labels


def labels_of_cell(cell: Any, separators: str) -> list[str]:
    """Return the labels in a list, in a list that was saved as text, or between `separators`."""
    if isinstance(cell, str) and (bracketed := BRACKETED.fullmatch(cell.strip())):
        inner = "".join(filter(None, bracketed.groups()))
        if WRITTEN_LIST.fullmatch(cell.strip()):
            return labels_in(cell)
        if quoted := QUOTED.findall(inner):  # NumPy writes ['a' 'b'], and Postgres {a,"b c"}.
            bare = split_labels(QUOTED.sub(",", inner), ",")
            return labels_in([*map("".join, quoted), *bare])
        is_numbers = re.fullmatch(r"[\d\s]+", inner)
        return split_labels(inner, " \n" if is_numbers else separators + ",")
    if not isinstance(cell, str):
        return labels_in(cell)
    return [] if cell.strip().casefold() in NO_LABEL else split_labels(cell, separators)


def split_labels(text: str, separators: str) -> list[str]:
    text = text.replace(";#", ";")  # SharePoint's separator
    pieces = re.split(f"[{re.escape(separators)}]", text) if separators else [text]
    return labels_in(pieces)


def learn_separators(cells: Iterable[Any]) -> str:
    """Return the characters that stand between labels in these cells.

    A comma, a slash, `+`, `&` or a space may also be part of a label, as in `Home, garden`. It
    separates only if its pieces are labels of their own, or if nothing else could separate.
    """
    texts = {
        cell.strip()
        for cell in cells
        if isinstance(cell, str) and not BRACKETED.fullmatch(cell.strip())
    }
    texts -= {text for text in texts if text.casefold() in NO_LABEL}
    found = ""
    for candidate in ANY_SEPARATOR:
        labels = {label for text in texts for label in split_labels(text, found)}
        if not (joined := {label for label in labels if candidate in label}):
            continue
        pieces = [piece for label in joined for piece in split_labels(label, candidate)]
        alone = set(map(label_key, labels - joined))
        are_labels = 2 * sum(label_key(piece) in alone for piece in pieces) > len(pieces)
        recombine = len({*pieces, *labels - joined}) < RECOMBINED * len(labels)
        is_only_choice = not found and (candidate in COMMAS or recombine)
        if candidate in SURE_SEPARATORS or are_labels or is_only_choice:
            found += candidate
    return found


def respelt_lines(lines: Sequence[str], known: Sequence[str], where: object) -> list[str]:
    """Spell each label as in `known`, with a note on each change.

    An unknown label that is several known ones, with another separator than usual, is split.
    """
    keys = set(map(label_key, known))

    @functools.cache
    def pieces(label: str) -> list[str]:
        splits = (split_labels(label, separators) for separators in ("", *ANY_SEPARATOR))
        return next(
            (split for split in splits if split and keys.issuperset(map(label_key, split))), [label]
        )

    lists = [[piece for label in labels_of(line) for piece in pieces(label)] for line in lines]
    given = [(label,) for labels in lists for label in labels]
    spelling = dict(zip(given, respelt(given, known, where), strict=True))
    return [as_line(spelling[(label,)][0] for label in labels) for labels in lists]


def all_labels(lines: Iterable[str]) -> list[str]:
    return [label for line in lines for label in labels_of(line)]
