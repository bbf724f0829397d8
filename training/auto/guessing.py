"""What a user's files seem to be for."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from training.auto.table_tasks import table_task
from training.auto.titles import header_among_rows
from zoo_io.documents.translations import TRANSLATIONS, languages_of, units_of
from zoo_io.errors import InputError
from zoo_io.tables.table import TABLES, read_table, suffix
from zoo_io.text.parallel import LineFile

BY_SUFFIX = {
    **dict.fromkeys((".conllu", ".conll", ".iob", ".iob2", ".bio"), "tag"),
    **dict.fromkeys((".mrg", ".tree", ".trees", ".ptb"), "parse"),
}
SAMPLED_LINES = 50

log = logging.getLogger(__name__)


class Guess(NamedTuple):
    task: str
    why: str
    data: dict[str, Any] = {}  # more keys of the recipe's `data`
    paired: bool = False  # whether the files are sources and targets in turn
    unread: Sequence[str] = ()  # a table's further columns


def guess(
    files: Sequence[Path], task: str | None, sheet: str | None, encoding: str | None
) -> Guess:
    """Guess the task from the first file; given a `task`, guess only what that one needs."""
    first, kind = files[0], suffix(files[0])
    if first.is_dir():
        return Guess(task or "generate-images", "a folder")
    if kind in TRANSLATIONS:
        held = languages_of(units_of(first, encoding))
        named = len(held) > 1 and not {"source", "target"} & {*held}
        return Guess(
            task or "translate",
            f"a {kind} file" + f" with the languages {', '.join(held)}" * named,
            {"languages": held[:2]} if named else {},
        )
    if kind in TABLES:
        return _guess_from_table(first, task, sheet, encoding)
    if kind in BY_SUFFIX:
        return Guess(task or BY_SUFFIX[kind], f"a {kind} file")
    lengths = [LineFile.check(path, encoding).last_text for path in files]
    are_paired = lengths[::2] == lengths[1::2]
    reads_tables = task in (None, "classify", "translate", "forecast")
    if reads_tables and not are_paired and _has_columns(first, encoding):
        return _guess_from_table(first, task, sheet, encoding)
    if task == "translate" or (task is None and are_paired):
        if len(files) % 2:
            raise InputError("give each file of sources, and after it that of their translations.")
        return Guess("translate", "files with equally many lines", paired=True)
    if task is None and len({suffix(path) for path in files}) > 1:
        counts = ", ".join(f"{path} has {n:,}" for path, n in zip(files, lengths, strict=True))
        raise InputError(
            f"to translate, a source and its target need equally many lines: {counts}. For running "
            "text, add --task language-model."
        )
    return Guess(task or "language-model", "running text")


def _guess_from_table(
    path: Path, task: str | None, sheet: str | None, encoding: str | None
) -> Guess:
    table = read_table(path, [], sheet=sheet, encoding=encoding)
    if names := header_among_rows(table):
        log.warning(f"{path}: the row that starts with {names[0]!r} was read as the header.")
        table = read_table(path, names, sheet=sheet, encoding=encoding)
    found, why, unread = table_task(table, task)
    return Guess(found.task, why, {"columns": found.columns}, unread=unread)


def _has_columns(path: Path, encoding: str | None) -> bool:
    """Return whether tabs divide a text file's lines, as in a spreadsheet saved as `.txt`."""
    lines = list(itertools.islice(LineFile.check(path, encoding), SAMPLED_LINES))
    return 10 * sum("\t" in line.strip() for line in lines) > 9 * len(lines)
