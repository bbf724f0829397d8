"""Translators' own files: TMX, XLIFF 1.2 and 2, and gettext's PO."""

import logging
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import babel.messages.pofile
from lxml import etree
from xopen import xopen

from zoo.data.labelled import Example
from zoo.data.lines import PathLike
from zoo.data.parallel import LineFile
from zoo.data.tables import suffix
from zoo.errors import InputError

TRANSLATIONS = (".tmx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".po")
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
NATIVE_CODE = ("bpt", "ept", "ph", "it", "ut")  # elements whose text is the document's own tag
MERE_MARKS = ("mrk", "hi", "sub", "sm", "em")
UNFINISHED = ("new", "needs-translation")

Unit = dict[str, str]  # its texts, by language

log = logging.getLogger(__name__)


def read_translations(
    path: PathLike, languages: Sequence[str] = (), *, encoding: str | None = None
) -> list[Example]:
    """(source, target) pairs. Units that are untranslated or fuzzy are left out, with a note.

    `languages` are needed only for a TMX file with more than two, or to turn the direction round.
    """
    units = units_of(path, encoding)
    held = languages_of(units)
    if not units:
        raise InputError(f"{path} holds no translations.")
    if not languages and len(held) != 2:
        raise InputError(
            f"{path} has the languages {', '.join(held)}. Name the source and "
            "the target, as in `languages: [en, de]` under `data`, or --languages en,de."
        )
    source, target = _chosen(languages, held, path) if languages else held
    pairs = [(one.get(source, ""), one.get(target, "")) for one in units]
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


def units_of(path: PathLike, encoding: str | None = None) -> list[Unit]:
    if suffix(path) == ".po":
        return list(_po(path, encoding))
    try:
        with xopen(path, "rb", threads=0) as stream:
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            root = etree.parse(stream, parser).getroot()
    except (OSError, EOFError, etree.XMLSyntaxError) as error:
        raise InputError(f"{path} cannot be read as XML ({error}). Export it again.") from error
    return list(_tmx(root) if suffix(path) == ".tmx" else _xliff(root))


def languages_of(units: Sequence[Unit]) -> list[str]:
    """The source's first. One that a file does not name is `source` or `target`."""
    return list(dict.fromkeys(language for unit in units for language in unit))


def _code(language: str) -> str:
    return language.strip().lower().replace("_", "-")


def _chosen(wanted: Sequence[str], held: Collection[str], path: PathLike) -> list[str]:
    """`de` stands for `de-DE`, and the other way round, where there is no other German."""
    alike = [
        [one for one in held if one == code]
        or [one for one in held if f"{one}-".startswith(f"{code}-") or code.startswith(f"{one}-")]
        for code in map(_code, wanted)
    ]
    unnamed = [one for one in ("source", "target") if one in held]
    for code, found in zip(wanted, alike, strict=True):
        found += [unnamed.pop(0)] if unnamed and not found else []
        if len(found) != 1:
            raise InputError(
                f"{path} has {'several languages like' if found else 'no language'} '{code}'. "
                f"Choose from: {', '.join(held)}."
            )
    if len(wanted) != 2 or alike[0] == alike[1]:
        raise InputError("name two different languages, the source and then the target.")
    return [found[0] for found in alike]


def _text(element: Any) -> str:
    """With inline tags as text: the document's own if the file holds them, or else XLIFF's."""
    parts = ["" if element is None else element.text or ""]
    for child in () if element is None else element:
        if child.tag is etree.Entity:
            parts += [child.text, child.tail or ""]
            continue
        name, inner = etree.QName(child).localname, _text(child)
        number = child.get("id") or child.get("x") or child.get("startRef")
        tag = f'{name} id="{number}"' if number else name
        is_plain = name in MERE_MARKS or (name in NATIVE_CODE and inner)
        parts += [inner if is_plain else f"<{tag}>{inner}</{name}>" if inner else f"<{tag}/>"]
        parts.append(child.tail or "")
    return "".join(parts)


def _tmx(root: Any) -> Iterator[Unit]:
    source = _code(next((one.get("srclang", "") for one in root.iter("{*}header")), ""))
    for unit in root.iter("{*}tu"):
        texts = {
            _code(one.get(XML_LANG) or one.get("lang", "")): _text(one.find("{*}seg"))
            for one in unit.iter("{*}tuv")
        }
        yield dict(sorted(texts.items(), key=lambda one: one[0] != source))


def _xliff(root: Any) -> Iterator[Unit]:
    for file in root.iter("{*}file"):
        source = _code(file.get("source-language") or root.get("srcLang") or "source")
        target = _code(file.get("target-language") or root.get("trgLang") or "target")
        for unit in file.iter("{*}trans-unit", "{*}segment"):
            said = unit.find("{*}target")
            fixed = "no" in (unit.get("translate"), unit.getparent().get("translate"))
            unfinished = fixed or said is None or said.get("state") in UNFINISHED
            yield {source: _text(unit.find("{*}source")), target: "" if unfinished else _text(said)}


def _po(path: PathLike, encoding: str | None) -> Iterator[Unit]:
    """A plural entry gives its first two forms."""
    lines = [f"{line}\n" for line in LineFile.check(path, encoding)]
    try:
        catalog = babel.messages.pofile.read_po(lines, ignore_obsolete=True, abort_invalid=True)
    except (babel.messages.pofile.PoFileError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a PO file ({error}). Correct it.") from error
    target = _code(catalog.locale_identifier or "target")
    for message in (one for one in catalog if one.id):
        sides: Any = (
            (message.id, message.string)
            if message.pluralizable
            else ([message.id], [message.string])
        )
        for text, said in zip(*sides, strict=False):
            yield {"source": text, target: "" if message.fuzzy else said or ""}
