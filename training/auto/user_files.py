"""The files that `zoo init` is given."""

import dataclasses
import functools
import itertools
import logging
from collections.abc import Sequence
from pathlib import Path

from training.auto.titles import header_among_rows
from zoo_io.tables.table import Table, read_table, suffix
from zoo_io.text.parallel import LineFile

SAMPLED_LINES = 50

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class UserFiles:
    """The first file stands for all, except where their numbers of lines are compared."""

    paths: Sequence[Path]
    sheet: str | None = None
    encoding: str | None = None
    answers: Sequence[str] = ()  # the columns to predict from a text, if the user has named them

    @property
    def first(self) -> Path:
        return self.paths[0]

    @property
    def suffix(self) -> str:
        return suffix(self.first)

    @functools.cached_property
    def lengths(self) -> list[int]:
        """The number of lines in each file."""
        return [LineFile.check(path, self.encoding).last_text for path in self.paths]

    @property
    def are_paired(self) -> bool:
        """Whether every second file has as many lines as the one before it."""
        return self.lengths[::2] == self.lengths[1::2]

    @property
    def has_tabs(self) -> bool:
        """Whether tabs divide the lines, as in a spreadsheet that was saved as `.txt`."""
        lines = list(itertools.islice(LineFile.check(self.first, self.encoding), SAMPLED_LINES))
        return 10 * sum("\t" in line.strip() for line in lines) > 9 * len(lines)

    def read_table(self) -> Table:
        table = read_table(self.first, [], sheet=self.sheet, encoding=self.encoding)
        if names := header_among_rows(table):
            log.warning(
                f"{self.first}: the row that starts with {names[0]!r} was read as the header."
            )
            table = read_table(self.first, names, sheet=self.sheet, encoding=self.encoding)
        return table
