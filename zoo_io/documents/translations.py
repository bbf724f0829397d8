"""Translators' own files: TMX, XLIFF 1.2 and 2, and gettext's PO."""

import logging
from collections.abc import Callable, Sequence

from zoo_io.documents.parts import Document, Unit, choose_languages
from zoo_io.documents.po import Po
from zoo_io.documents.tmx import Tmx
from zoo_io.documents.xliff import Xliff
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.table import suffix
from zoo_io.text.lines import PathLike

# By suffix, the function that opens a file, given its path and the encoding that the user named.
TRANSLATIONS: dict[str, Callable[[PathLike, str | None], Document]] = {
    ".tmx": lambda path, _: Tmx(path),
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mqxliff"), lambda path, _: Xliff(path)),
    **dict.fromkeys((".po", ".pot"), Po),
}

log = logging.getLogger(__name__)


def read_translations(
    path: PathLike, languages: Sequence[str] = (), *, encoding: str | None = None
) -> list[Example]:
    """Return (source, target) pairs. Units without a finished translation are left out.

    `languages` are needed only for a file with more than two, or to turn the direction round.
    """
    units = units_of(path, encoding)
    if not units:
        raise InputError(f"{path} holds no translations.")
    source, target = choose_languages(languages, languages_of(units), path)
    pairs = [(unit.get(source, ""), unit.get(target, "")) for unit in units]
    found: list[Example] = [
        (" ".join(a.split()), " ".join(b.split())) for a, b in pairs if a.strip() and b.strip()
    ]
    if not found:
        raise InputError(f"{path} has no finished translation from {source} to {target}.")
    if left := len(pairs) - len(found):
        log.warning(
            f"{path}: left out {left:,} of {len(pairs):,} units, with no finished translation."
        )
    return found


def open_document(path: PathLike, encoding: str | None = None) -> Document:
    """Read a file by its suffix. `encoding` is for a PO file whose header names none that fits."""
    return TRANSLATIONS.get(suffix(path), TRANSLATIONS[".xlf"])(path, encoding)


def units_of(path: PathLike, encoding: str | None = None) -> list[Unit]:
    """Return the texts of each of a file's segments, by language."""
    return list(open_document(path, encoding).units())


def languages_of(units: Sequence[Unit]) -> list[str]:
    """Return the languages, source first. One that a file does not name is `source` or `target`."""
    return list(dict.fromkeys(language for unit in units for language in unit))
