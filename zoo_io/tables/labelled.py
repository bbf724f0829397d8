"""Examples from a table's columns, and the spellings of their labels."""

import ast
import collections
import contextlib
import functools
import itertools
import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example, as_text, has_value
from zoo_io.tables.feature_cells import feature_cells
from zoo_io.tables.table import FileSettings, Table, read_table
from zoo_io.text.lines import PathLike
from zoo_io.wording import listed

WRITTEN_LIST = re.compile(r"""\[(\s*('[^']*'|"[^"]*")\s*(,|(?=\])))*\]""")  # as pandas saves one
# A spelling in another letter case is common if it occurs this often, and has this share of the
# commonest one's count. A word is more often mistyped than meant, so it needs a larger share.
FEWEST_OF_A_CASE = 3
COMMON_LETTER_SHARE, COMMON_WORD_SHARE = 1 / 20, 1 / 2


log = logging.getLogger(__name__)


def read_columns(
    path: PathLike,
    fields: Sequence[Sequence[str]],
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> list[Example]:
    """Return each row's `fields`, which are each the text of some columns.

    A row that lacks one of them is left out, with a note.
    """
    names = [name for field in fields for name in field]
    table = read_table(path, names, sheet=sheet, encoding=encoding)
    return _complete_rows(table, fields, [table.text(field) for field in fields])


def read_answered(
    path: PathLike,
    columns: Columns,
    settings: FileSettings,
    answer_columns: Sequence[str],
    read_answers: Callable[[Table], Sequence[str]],
) -> list[Example]:
    """Return each row's one or two texts, its feature cells, and its answer.

    `read_answers` gives each row's answer from the `answer_columns`. A row that lacks a text or an
    answer is left out, with a note.
    """
    names = [*itertools.chain(*columns.texts), *columns.features, *answer_columns]
    table = read_table(path, names, sheet=settings.sheet, encoding=settings.encoding)
    needed = [*map(table.text, columns.texts), read_answers(table)]
    fields = [*columns.texts, answer_columns]
    return _complete_rows(table, fields, needed, feature_cells(table, columns))


def _complete_rows(
    table: Table,
    fields: Sequence[Sequence[str]],
    needed: Sequence[Sequence[str]],
    optional: Sequence[Sequence[str]] = (),
) -> list[Example]:
    """Return the rows that have all `needed` cells, with the `optional` ones before the last."""
    for field, column in zip(fields, needed, strict=True):
        empty = [number for (number, _), text in zip(table.rows, column, strict=True) if not text]
        if empty:
            log.warning(f"{table.path}: left out {listed('row', empty)}, with no '{field[0]}'.")
    rows = zip(*needed[:-1], *optional, needed[-1], strict=True)
    examples = list(itertools.compress(rows, map(all, zip(*needed, strict=True))))
    if not examples:
        names = ", ".join(itertools.chain(*fields))
        raise InputError(f"{table.path}: no row has all of {names}. Fill them in.")
    return examples


def read_with_labels(path: PathLike, columns: Columns, settings: FileSettings) -> list[Example]:
    """Return the rows with one label each, spelt as in the file."""
    name = "label" if columns.label is None else str(columns.label)
    return read_answered(path, columns, settings, [name], lambda table: _single_labels(table, name))


def read_labelled(
    path: PathLike,
    text: str | Sequence[str] = "text",
    label: str = "label",
    text_pair: str | Sequence[str] | None = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> list[Example]:
    """Return a table's rows as (text, label), or as (text, text_pair, label).

    Spellings of one label, such as `Positive ` and `positive`, become its commonest spelling.
    """
    columns = Columns.parse({"text": text, "text_pair": text_pair, "label": label})
    examples = read_with_labels(path, columns, FileSettings(sheet, encoding))
    return respelt(examples, training_labels(examples, path), path)


def labels_in(cell: Any) -> list[str]:
    """Return the labels in a cell: none, the cell itself, or those in its list."""
    if isinstance(cell, str) and WRITTEN_LIST.fullmatch(cell.strip()):
        with contextlib.suppress(SyntaxError, ValueError):
            cell = ast.literal_eval(cell.strip())
    items = cell if isinstance(cell, list) else [cell]
    return list(dict.fromkeys(as_text(item).strip() for item in items if has_value(item)))


def _single_labels(table: Table, name: str) -> list[str]:
    found = [labels_in(cell) for cell in table.cells(name)]
    rows = zip(table.rows, found, strict=True)
    if several := [number for (number, _), labels in rows if len(labels) > 1]:
        raise InputError(
            f"{table.path}, {listed('row', several)}: '{name}' holds several labels. Give each "
            "text one label, or use the task multi-label."
        )
    return ["".join(labels) for labels in found]


@functools.lru_cache(maxsize=2**14)  # A column repeats its few labels many times.
def label_key(label: str) -> str:
    """Return a key that is equal for `Yes `, `yes.`, `["yes"]` and `yes`, and for `1.0` and `1`."""
    if label.startswith("[") and len(listed_labels := labels_in(label)) == 1:
        label = listed_labels[0]
    return _cased_key(label.casefold()).casefold()


def _cased_key(label: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", label).split())
    return re.sub(r"^(-?\d+)[.,]0$|(?<=\w)\.$", r"\1", plain)


def distinct_labels(labels: Iterable[str]) -> list[str]:
    """Return the different labels among these, each in its commonest spelling.

    Letter case tells two labels apart if both are common, as with the chords `C` and `c`. It does
    not where it is only a habit of typing, which shows in several words: `Yes`, `yes`, `No`, `no`.
    """
    groups: dict[str, dict[str, collections.Counter[str]]] = {}
    for label, count in collections.Counter(labels).most_common():
        cases = groups.setdefault(label_key(label), {})
        cases.setdefault(_cased_key(label), collections.Counter())[label] = count
    common = {key: _common_cases(key, list(cases.values())) for key, cases in groups.items()}
    letters = {key for key in groups if len(common[key]) > 1 and not _is_word(key)}
    words = [key for key, cases in groups.items() if len(cases) > 1 and _is_word(key)]
    is_habit = letters <= {"y", "n"} and (bool(letters) or len(words) > 1)
    return [
        " ".join(next(iter(spellings)).split())
        for key, cases in groups.items()
        for spellings in (
            common[key] if len(common[key]) > 1 and not is_habit else list(cases.values())[:1]
        )
    ]


def _common_cases(
    key: str, cases: Sequence[collections.Counter[str]]
) -> list[collections.Counter[str]]:
    """Each of `cases` counts one label's spellings in one letter case. Return the common ones."""
    share = COMMON_WORD_SHARE if _is_word(key) else COMMON_LETTER_SHARE
    fewest = max(FEWEST_OF_A_CASE, share * max(spellings.total() for spellings in cases))
    return [spellings for spellings in cases if spellings.total() >= fewest]


def apart_by_case(labels: Sequence[str]) -> list[str]:
    """Return those of these different labels that only letter case tells from another."""
    counts = collections.Counter(map(label_key, labels))
    return [label for label in labels if counts[label_key(label)] > 1]


def _is_word(label: str) -> bool:
    return sum(map(str.isalpha, label)) > 1


def respelt(examples: Sequence[Example], labels: Sequence[str], where: object) -> list[Example]:
    """Return `examples` with each label spelt as in `labels`, and note each change.

    Letter case counts only where it tells two of `labels` apart.
    """
    known, spellings = set(map(label_key, labels)), {example[-1] for example in examples}
    new = {given for given in spellings if label_key(given) not in known}
    unseen = (example[-1] for example in examples if example[-1] in new)
    choices = [*labels, *distinct_labels(unseen)][::-1]  # The first of equal keys is to win.
    by_case = {_cased_key(label): label for label in choices}
    by_key = {label_key(label): label for label in choices}
    spelling = {
        given: by_case.get(_cased_key(given)) or by_key[label_key(given)] for given in spellings
    }
    for given, taken in sorted(spelling.items()):
        if given != taken:
            log.warning(f"{where}: the label {given!r} was read as {taken!r}.")
    return [(*example[:-1], spelling[example[-1]]) for example in examples]


def training_labels(examples: Iterable[Example], where: object) -> list[str]:
    """Return the examples' `distinct_labels`, with a note on those kept apart by letter case."""
    labels = distinct_labels(example[-1] for example in examples)
    if apart := apart_by_case(labels):
        log.warning(
            f"{where}: the {listed('label', [*map(repr, apart)])} are kept apart, since each is "
            "common. Spell them alike if letter case makes no difference."
        )
    return labels


def note_unseen(labels: Iterable[str], known: Collection[str], where: object) -> None:
    keys = set(map(label_key, known))
    counts = collections.Counter(labels)
    if unseen := {one: count for one, count in counts.items() if label_key(one) not in keys}:
        log.warning(
            f"{where}: {listed('label', [*map(repr, unseen)])} never occurred in training, so "
            f"{sum(unseen.values())} answers count as wrong."
        )
