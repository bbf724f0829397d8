"""A document's bytes. They are kept whole, so that what is not filled in can be written back."""

import codecs

from xopen import xopen

from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def read_content(path: PathLike) -> bytes:
    """Return the bytes of a file, which may be compressed."""
    try:
        with xopen(path, "rb", threads=0) as stream:
            return stream.read()
    except Exception as error:  # Each decompressor has exceptions of its own.
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read ({cause}). Check the path and file.") from error


def marked_encoding(content: bytes) -> str | None:
    """Return the encoding that a byte-order mark names. Decoding with it keeps the mark."""
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if content.startswith(mark)), None)
