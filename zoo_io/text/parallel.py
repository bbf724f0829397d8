"""Parallel text: two files in which line n of one is translated by line n of the other."""

import dataclasses
import itertools
import logging
from collections.abc import Iterator

from zoo_io.errors import InputError
from zoo_io.text.lines import EncodingError, PathLike, read_lines

Pair = tuple[str, str]

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class LineFile:
    """A text file that has been read through once without a fault."""

    path: PathLike
    encoding: str
    lines: int
    last_text: int  # The number of the last line that is not blank.

    @classmethod
    def check(cls, path: PathLike, encoding: str | None = None) -> "LineFile":
        """`encoding` is for a file that is not UTF-8: the other side of a pair often is."""
        file = cls._decodable(path, encoding)
        if file.lines == 1 and "\r" in next(iter(file)):
            raise InputError(
                f"{path}: its lines seem to end in carriage returns alone, which do not end a "
                "line. Save it with Unix or Windows line ends."
            )
        return file

    @classmethod
    def rows(cls, path: PathLike, encoding: str | None) -> list[str]:
        """The lines of a file of columns. Excel's Macintosh formats end them in CR alone."""
        lines = list(cls._decodable(path, encoding))
        return lines[0].split("\r") if len(lines) == 1 else lines

    @classmethod
    def _decodable(cls, path: PathLike, encoding: str | None) -> "LineFile":
        try:
            return cls._scan(path, "utf-8")
        except EncodingError:
            if encoding is None:
                raise
            return cls._scan(path, encoding)

    @classmethod
    def _scan(cls, path: PathLike, encoding: str) -> "LineFile":
        number = last_text = 0
        for number, line in enumerate(read_lines(path, encoding), 1):
            if line.strip():
                last_text = number
        return cls(path, encoding, number, last_text)

    def __iter__(self) -> Iterator[str]:
        return read_lines(self.path, self.encoding)


class ParallelText:
    """(source, target) pairs that stream from disk each time they are iterated."""

    def __init__(self, source: LineFile, target: LineFile, keep_blank: bool) -> None:
        self._source, self._target, self._keep_blank = source, target, keep_blank
        self._lines = max(source.last_text, target.last_text)
        for file in (source, target):
            if not file.last_text:
                raise InputError(f"{file.path} is empty. It needs one sentence on each line.")
        if self._lines > min(source.lines, target.lines):
            raise InputError(
                f"{source.path} has {source.last_text} lines but {target.path} has "
                f"{target.last_text}. Line n of one must be the translation of line n of the other."
            )
        blank = [n for n, pair in enumerate(self._aligned(), 1) if not self._is_kept(pair)]
        self._length = self._lines - len(blank)
        if blank:
            log.warning(
                f"{source.path}, {target.path}: left out {len(blank)} of {self._lines} pairs "
                f"that have a blank side (the first at line {blank[0]})."
            )

    def _aligned(self) -> Iterator[Pair]:
        return itertools.islice(zip(self._source, self._target, strict=False), self._lines)

    def _is_kept(self, pair: Pair) -> bool:
        return self._keep_blank or all(side.strip() for side in pair)

    def __iter__(self) -> Iterator[Pair]:
        return filter(self._is_kept, self._aligned())

    def __len__(self) -> int:
        return self._length


def read_parallel(
    source: PathLike, target: PathLike, *, encoding: str | None = None, keep_blank: bool = False
) -> ParallelText:
    """Check two files of lines, and return their (source, target) pairs as a stream.

    Pairs with a blank side are left out with a note, unless `keep_blank` (as for a test set).
    `encoding` names the encoding of a file that is neither UTF-8 nor has a byte-order mark.
    """
    files = LineFile.check(source, encoding), LineFile.check(target, encoding)
    return ParallelText(*files, keep_blank)
