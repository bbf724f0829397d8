"""What a user asks `zoo predict` for."""

import dataclasses
import functools
import select
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.runtime.columns import feature_columns
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from zoo_io.errors import InputError
from zoo_io.exports.folder import read_description
from zoo_io.tables.table import TABLES, FileSettings, suffix
from zoo_io.text.lines import decode_lines
from zoo_io.text.parallel import LineFile
from zoo_io.wording import listed

STANDARD_INPUT = "-"
LINES_AT_ONCE = 2048

# From some lines, the name of their file and the number of the first, to an answer for each.
AnswerLines = Callable[[Exported, Sequence[str], str, int], list[str]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class PredictionJob:
    """An export, a file, and the command's flags."""

    savedmodel: Path
    file: str
    given_columns: Mapping[str, Any]
    settings: FileSettings
    decoding: Decoding | None = None
    align: bool = False
    images: Path | None = None

    @functools.cached_property
    def description(self) -> dict[str, Any]:
        return read_description(self.savedmodel)

    @functools.cached_property
    def model(self) -> Exported:
        """The export is loaded on first use, so that a faulty file is refused without delay."""
        model = Exported(self.savedmodel)
        if self.decoding:
            self.decoding.check(model)
        return model

    @property
    def table_path(self) -> str:
        if self.file == STANDARD_INPUT:
            names = [repr(feature.column) for feature in feature_columns(self.description)]
            cause = f"this model also reads the {listed('column', names)}, and " * bool(names)
            raise InputError(f"{cause}a table cannot come from standard input. Give its file.")
        return self.file

    @property
    def must_be_a_table(self) -> bool:
        """Whether the user has named columns, or the file is no text."""
        known = TABLES.get(suffix(self.file))
        return bool(self.given_columns) or not (known is None or known.is_text)

    def answer_lines(self, answer: AnswerLines) -> Iterator[bytes]:
        """Yield one line for each line of the input, as soon as it has arrived."""
        from_stdin, encoding = self.file == STANDARD_INPUT, self.settings.encoding
        name = "standard input" if from_stdin else self.file
        if from_stdin:
            lines = decode_lines(sys.stdin.buffer, name, encoding or "utf-8")
        else:
            lines = iter(LineFile.check(self.file, encoding))
        model, number = self.model, 1
        for texts in _arrived(lines, from_stdin):
            yield "".join(f"{line}\n" for line in answer(model, texts, name, number)).encode()
            number += len(texts)


def _arrived(lines: Iterable[str], from_stdin: bool) -> Iterator[list[str]]:
    """Yield the lines that have arrived: a person or a program may wait for the answer to each."""
    texts = []
    for line in lines:
        texts.append(line)
        waiting = from_stdin and not select.select([sys.stdin], [], [], 0)[0]
        if waiting or len(texts) == LINES_AT_ONCE:
            yield texts
            texts = []
    if texts:
        yield texts
