"""The files that an evaluation is given."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import read_parallel


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluationFiles:
    """A test set's files, and what decides how they are read."""

    test: PathLike
    references: Sequence[PathLike]  # files of lines, each with a right answer for each test line
    links: PathLike | None
    settings: FileSettings
    columns: Columns
    given_columns: Mapping[str, Any]  # those that the user named, and not the exports
    descriptions: Sequence[Mapping[str, Any]]  # each export's `zoo.json`

    def refuse_references(self, allowed: int = 0) -> None:
        """Refuse what only translators are scored with, and files of answers beyond `allowed`."""
        if self.given_columns.get("references"):
            raise InputError("the columns `references` are for a table of translations.")
        if self.references and not allowed:
            raise InputError(f"all that is scored must be in {self.test}. Leave out --reference.")
        if len(self.references) > max(allowed, 1):
            raise InputError("only translations have several references. Give one.")
        if self.links is not None:
            raise InputError("word alignments are for translators. Leave out --links.")

    def pairs(self, reference: PathLike, keep_blank: bool) -> list[Example]:
        """Return each test line with its line in a file of references."""
        encoding = self.settings.encoding
        return list(read_parallel(self.test, reference, encoding=encoding, keep_blank=keep_blank))
