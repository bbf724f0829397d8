"""Examples from a table's columns, and the spellings of their labels."""

import collections
import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from zoo.data.lines import PathLike
from zoo.data.tables import read_table
from zoo.errors import InputError

Example = tuple[str, ...]

log = logging.getLogger(__name__)


def read_columns(
    path: PathLike,
    fields: Sequence[Sequence[str]],
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> list[Example]:
    """Each field is the text of some columns. A row that lacks one is left out, with a note."""
    names = [name for field in fields for name in field]
    table = read_table(path, names, sheet=sheet, encoding=encoding)
    columns = [table.text(field) for field in fields]
    for field, column in zip(fields, columns, strict=True):
        empty = [number for (number, _), text in zip(table.rows, column, strict=True) if not text]
        if empty:
            log.warning(f"{path}: left out {listed('row', empty)}, with no '{field[0]}'.")
    examples = [one for one in zip(*columns, strict=True) if all(one)]
    if not examples:
        raise InputError(f"{path}: no row has all of {', '.join(names)}. Fill them in.")
    return examples


def read_labelled(
    path: PathLike,
    text: str | Sequence[str] = "text",
    label: str = "label",
    text_pair: str | Sequence[str] | None = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> list[Example]:
    """A table's rows as (text, label), or as (text, text_pair, label).

    Labels that differ only in letter case or spaces are one, in its commonest spelling.
    """
    fields = [[one] if isinstance(one, str) else one for one in (text, text_pair, label) if one]
    examples = read_columns(path, fields, sheet, encoding)
    return respelt(examples, [one[-1] for one in examples], path)


def label_key(label: str) -> str:
    """Equal for `Positive `, `positive.` and `positive`, and for `1.0` and `1`."""
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0$|(?<=\w)\.$", r"\1", plain)


def respelt(examples: Sequence[Example], labels: Iterable[str], where: object) -> list[Example]:
    """`examples`, with each label spelt as it most often is among `labels`."""
    usual: dict[str, str] = {}
    for label, _ in collections.Counter(labels).most_common():
        usual.setdefault(label_key(label), " ".join(label.split()))
    spelling = {one: usual.get(label_key(one), one) for one in {one[-1] for one in examples}}
    for given, taken in sorted(spelling.items()):
        if given != taken:
            log.warning(f"{where}: the label {given!r} was read as {taken!r}.")
    return [(*one[:-1], spelling[one[-1]]) for one in examples]


def note_unseen(labels: Iterable[str], known: Collection[str], where: object) -> None:
    keys = set(map(label_key, known))
    counts = collections.Counter(labels)
    if unseen := {one: count for one, count in counts.items() if label_key(one) not in keys}:
        log.warning(
            f"{where}: {listed('label', [*map(repr, unseen)])} never occurred in training, so "
            f"{sum(unseen.values())} answers count as wrong."
        )


def listed(noun: str, things: Sequence[object], most: int = 8) -> str:
    """As in `rows 3, 5 and 20 more`."""
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return f"{noun}{'s' * (len(things) > 1)} {', '.join(map(str, things[:most]))}{more}"
