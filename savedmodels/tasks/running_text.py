"""Running text as examples, for the tasks that learn from plain lines."""

import dataclasses
from collections.abc import Iterable, Iterator

from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import read_columns
from zoo_io.tables.table import TABLES, FileSettings, suffix
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile


@dataclasses.dataclass(frozen=True)
class RunningText:
    """Lines that stream from disk each time they are iterated."""

    file: LineFile

    def __iter__(self) -> Iterator[Example]:
        return ((line,) for line in self.file)


def read_running_text(
    path: PathLike, columns: Columns, settings: FileSettings
) -> Iterable[Example]:
    """Return a file's lines, blank ones included. In a table, each row is a document."""
    if suffix(path) in TABLES or columns.text:
        rows = read_columns(path, columns.texts[:1], settings.sheet, settings.encoding)
        return [line for row in rows for line in (row, ("",))]
    file = LineFile.check(path, settings.encoding)
    if not file.last_text:
        raise InputError(f"{path} is empty. It needs lines of text.")
    return RunningText(file)
