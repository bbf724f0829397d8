"""TMX, the format in which translation memories are exchanged."""

import collections
from collections.abc import Iterator, Sequence
from typing import Any
from xml.sax.saxutils import quoteattr

from zoo_io.documents.inline_codes import read_parts
from zoo_io.documents.parts import (
    Gap,
    Unit,
    choose_languages,
    language_code,
    matching_languages,
    plain_text,
)
from zoo_io.documents.xml_file import XmlEditor, XmlFile, is_empty, tag_beside
from zoo_io.text.lines import PathLike

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# TMX has no state of its own for a translation, but lets a tool add properties named x-….
STATE, NEEDS_REVIEW = "x-state", "needs-review"


class Tmx(XmlFile):
    """Each unit `<tu>` has a variant `<tuv>` for each of its languages."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path, "tmx")
        self._units = {
            unit: {language_code(_language(variant)): variant for variant in unit.iter("{*}tuv")}
            for unit in self.root.iter("{*}tu")
        }
        self._spellings = {
            language: _language(variant)
            for variants in self._units.values()
            for language, variant in variants.items()
        }

    def units(self) -> Iterator[Unit]:
        source = dict.fromkeys(self._languages()[:1], "")
        for variants in self._units.values():
            yield source | {language: _finished(variants[language]) for language in variants}

    def template(self, languages: Sequence[str]) -> list[str | Gap]:
        spellings = dict(self._spellings)
        if languages and not matching_languages(languages[1], spellings):
            spellings[language_code(languages[1])] = languages[1].replace("_", "-")
        held = list(dict.fromkeys([*self._languages(), *spellings]))
        source, target = choose_languages(languages, held, self.path)
        editor = XmlEditor(self)
        for variants in self._units.values():
            segment = variants[source].find("{*}seg") if source in variants else None
            if is_empty(segment):
                continue
            gap = editor.gap(segment, read_parts(segment))
            tuv, prop, seg = (tag_beside(segment, name) for name in ("tuv", "prop", "seg"))
            mark = f'<{prop} type="{STATE}">{NEEDS_REVIEW}</{prop}>'
            content: list[str | Gap] = [f"{mark}<{seg}>", gap, f"</{seg}>"]
            if target not in variants:
                attribute = "xml:lang" if variants[source].get(XML_LANG) else "lang"  # TMX 1.1
                start_tag = f"<{tuv} {attribute}={quoteattr(spellings[target])}>"
                editor.insert_after([*variants.values()][-1], [start_tag, *content, f"</{tuv}>"])
            elif (translation := variants[target].find("{*}seg")) is None:
                editor.append(variants[target], content)
            elif is_empty(translation):
                editor.insert_before(translation, mark)
                editor.append(translation, [gap])
        return editor.template()

    def _languages(self) -> list[str]:
        """Return the languages, beginning with the one that most units name as their source."""
        default = next((header.get("srclang", "") for header in self.root.iter("{*}header")), "")
        sources = collections.Counter(
            language
            for unit, variants in self._units.items()
            for language in matching_languages(unit.get("srclang", default), variants)
        )
        return sorted(self._spellings, key=lambda language: -sources[language])


def _language(variant: Any) -> str:
    return str(variant.get(XML_LANG) or variant.get("lang", ""))


def _finished(variant: Any) -> str:
    properties = [(prop.get("type"), prop.text) for prop in variant.iterchildren("{*}prop")]
    if (STATE, NEEDS_REVIEW) in properties:
        return ""
    return plain_text(read_parts(variant.find("{*}seg")))
