"""Lines of text from a file or a stream. Every text file that a user gives is read here."""

import os
import re
from collections.abc import Iterator
from typing import IO

import webencodings
from xopen import xopen

from zoo_io.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
CONTROL_CHARACTERS = re.compile(r"\0+|[\x01-\x09\x0b\x0c\x0e-\x1a]")

PathLike = str | os.PathLike[str]


class EncodingError(InputError):
    """The bytes are not text in the encoding they were read with."""


def read_lines(path: PathLike, encoding: str = "utf-8") -> Iterator[str]:
    """Stream a file's lines, without their ends. It may be compressed (gzip, bzip2, xz, zstd).

    A line ends at a line feed and nowhere else. A byte-order mark overrules `encoding`. A stray
    NUL is dropped.
    """
    try:
        with xopen(path, "rb", threads=0) as stream:
            yield from decode_lines(stream, str(path), encoding)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # Each decompressor has exceptions of its own.
        raise InputError(f"{path} is damaged or cut off ({error}). Copy it again.") from error


def decode_lines(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines of an open binary stream, each as soon as it has arrived."""
    if webencodings.lookup(encoding) is None:
        raise InputError(f"unknown encoding '{encoding}'. Try cp1252, utf-16le or shift_jis.")
    number, line = 1, ""
    try:
        chunks = iter(lambda: stream.readline(1 << 16), b"")
        for text in webencodings.iter_decode(chunks, encoding, errors="strict")[0]:
            *complete, line = (line + text).split("\n")
            for whole_line in complete:
                yield _cleaned(whole_line, name, number, encoding)
                number += 1
            _check_length(line, name, number)
    except UnicodeDecodeError as error:
        raise _not_text(name, number, encoding) from error
    if line.strip("\0"):
        yield _cleaned(line, name, number, encoding)


def _cleaned(line: str, name: str, number: int, encoding: str) -> str:
    """Return a line without its carriage return and stray NULs."""
    _check_length(line, name, number)
    if "\0" in line:
        # UTF-16 without a byte-order mark can be valid UTF-8, but every other byte is a control.
        controls = CONTROL_CHARACTERS.findall(line)
        if len(controls) - controls.count("\t") > 1 and 3 * len(controls) >= len(line):
            raise _not_text(name, number, encoding)
    return line.replace("\0", "").rstrip("\r")


def _check_length(line: str, name: str, number: int) -> None:
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputError(
            f"{name}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
            "Put one sentence on each line."
        )


def _not_text(name: str, number: int, encoding: str) -> EncodingError:
    return EncodingError(
        f"{name}, line {number}: this is not {encoding} text. Save the file as UTF-8, or name its "
        "encoding, such as cp1252 or utf-16le, with the recipe's `encoding` key or --encoding."
    )
