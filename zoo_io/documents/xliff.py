"""XLIFF 1.2 with the extensions of Trados (SDLXLIFF) and memoQ (MQXLIFF), and XLIFF 2."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any
from xml.sax.saxutils import quoteattr

from zoo_io.documents.inline_codes import MEMOQ, read_parts
from zoo_io.documents.parts import (
    Gap,
    TextOrCode,
    Unit,
    choose_direction,
    language_code,
    plain_text,
)
from zoo_io.documents.xml_file import XmlEditor, XmlFile, is_empty, local_name, tag_beside
from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike

UNFINISHED_STATES = ("new", "needs-translation", "needs-l10n", "needs-adaptation", "initial")
CONFIRMED_STATES = ("translated", "signed-off", "final")
# These `state-qualifier`s mark a mere suggestion, until a translator confirms it.
SUGGESTIONS = ("fuzzy-match", "id-match", "mt-suggestion", "leveraged-mt", "rejected-")
TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
MEMOQ_UNFINISHED = ("notstarted", "partiallyedited", "machinetranslated", "rejected")

FOR_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
FOR_REVIEW_2 = {"state": "initial", "subState": "zoo:machine-translated"}
FOR_REVIEW_TRADOS = {"conf": "Draft", "origin": "mt"}


@dataclasses.dataclass
class Segment:
    """The elements that hold one source text and its translation."""

    source: Any
    target: Any  # None where the file has no element for it yet
    trados: Any = None  # the <sdl:seg> that holds its state


class Xliff(XmlFile):
    """A unit here is the parent of a `<source>`: a `<trans-unit>`, or XLIFF 2's `<segment>`."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path, "xliff")
        self._directions = {
            unit: (
                language_code(file.get("source-language") or self.root.get("srcLang") or "source"),
                language_code(file.get("target-language") or self.root.get("trgLang") or "target"),
            )
            for file in self.root.iter("{*}file")
            for unit in file.iter("{*}trans-unit", "{*}segment")
        }

    def units(self) -> Iterator[Unit]:
        for unit, (source, target) in self._directions.items():
            is_usable = _is_translatable(unit) and _is_finished(unit)
            for segment in _segments(unit):
                confirmed = segment.trados is None or segment.trados.get("conf") in TRADOS_CONFIRMED
                translation = _parts(unit, segment.target) if is_usable and confirmed else []
                original = _parts(unit, segment.source)
                yield {source: plain_text(original), target: plain_text(translation)}

    def template(self, languages: Sequence[str]) -> list[str | Gap]:
        direction = choose_direction(languages, self._directions.values(), self.path)
        editor = XmlEditor(self)
        if self.root.get("srcLang") and not self.root.get("trgLang"):
            if not languages:  # XLIFF 2 requires it as soon as there is a target.
                raise InputError(f"{self.path} has no `trgLang`. Name it, as in --languages en,de.")
            editor.set_attributes(self.root, {"trgLang": languages[1].replace("_", "-")})
        for unit, unit_direction in self._directions.items():
            if unit_direction != direction or not _is_translatable(unit):
                continue
            if segments := [segment for segment in _segments(unit) if _is_open(unit, segment)]:
                state = _mark_for_review(editor, unit, segments)
                _add_gaps(editor, unit, segments, state)
        return editor.template()


def _segments(unit: Any) -> list[Segment]:
    """Return a unit's sentences, where XLIFF 1.2 marks them on both sides, or else the whole."""
    target = unit.find("{*}target")
    sources, targets = _sentences(unit.find("{*}seg-source")), _sentences(target)
    if not sources or not (targets or is_empty(target)):
        return [Segment(unit.find("{*}source"), target)]
    states = {_sentence_id(state, "id"): state for state in unit.iter(f"{TRADOS}seg")}
    return [Segment(sources[key], targets.get(key), states.get(key)) for key in sources]


def _sentences(element: Any) -> dict[str, Any]:
    marks = () if element is None else element.iter("{*}mrk")
    return {_sentence_id(mark, "mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _sentence_id(element: Any, attribute: str) -> str:
    """Trados calls the halves of a split segment `1 a` and `1 b`, and may escape the space."""
    return str(element.get(attribute, "")).replace("_x0020_", " ")


def _parts(unit: Any, element: Any) -> list[TextOrCode]:
    is_xliff_2 = local_name(unit) == "segment"
    stored = unit.getparent().iterfind("{*}originalData/{*}data") if is_xliff_2 else ()
    return read_parts(element, {data.get("id"): plain_text(read_parts(data)) for data in stored})


def _is_translatable(unit: Any) -> bool:
    """The nearest `translate` attribute decides: the unit's own, a group's, or the file's."""
    values = (element.get("translate") for element in (unit, *unit.iterancestors()))
    return next(filter(None, values), "yes") != "no"


def _is_finished(unit: Any) -> bool:
    """A translation counts as finished unless the file says otherwise."""
    target = unit.find("{*}target")
    status, percent = unit.get(f"{MEMOQ}status", "").lower(), unit.get(f"{MEMOQ}percent", "")
    is_fuzzy = status == "pretranslated" and percent.isdecimal() and int(percent) < 100
    if target is None or status in MEMOQ_UNFINISHED or is_fuzzy:
        return False
    state = target.get("state") or unit.get("state")
    if state in UNFINISHED_STATES:
        return False
    is_confirmed = state in CONFIRMED_STATES or unit.get("approved") == "yes"
    return is_confirmed or not target.get("state-qualifier", "").startswith(SUGGESTIONS)


def _is_open(unit: Any, segment: Segment) -> bool:
    """Return whether a segment has a source, has no translation, and is not locked."""
    is_locked = unit.get(f"{MEMOQ}locked") == "locked" or (
        segment.trados is not None and segment.trados.get("locked") == "true"
    )
    return is_empty(segment.target) and not is_empty(segment.source) and not is_locked


def _mark_for_review(editor: XmlEditor, unit: Any, segments: Sequence[Segment]) -> dict[str, str]:
    """Mark the segments as their dialect does. Return the attributes that the target needs."""
    if local_name(unit) == "segment":
        editor.set_attributes(unit, FOR_REVIEW_2)
        return {}
    if all(segment.trados is not None for segment in segments):
        for segment in segments:
            editor.set_attributes(segment.trados, FOR_REVIEW_TRADOS)
        return {}
    if unit.get("approved") == "yes":
        editor.set_attributes(unit, {"approved": "no"})
    if unit.get(f"{MEMOQ}status"):
        prefix = next(prefix for prefix, uri in unit.nsmap.items() if f"{{{uri}}}" == MEMOQ)
        editor.set_attributes(unit, {f"{prefix}:status": "MachineTranslated"})
        return {}
    return FOR_REVIEW_1


def _add_gaps(
    editor: XmlEditor, unit: Any, segments: Sequence[Segment], state: dict[str, str]
) -> None:
    gaps = {
        segment.source: editor.gap(segment.source, _parts(unit, segment.source))
        for segment in segments
    }
    source, segmented, target = map(unit.find, ("{*}source", "{*}seg-source", "{*}target"))
    if target is not None:
        editor.set_attributes(target, state)
    if not is_empty(target):  # It has a mark for each sentence, or for some.
        for segment in segments:
            if segment.target is not None:
                editor.append(segment.target, [gaps[segment.source]])
            else:
                mrk, key = tag_beside(segment.source, "mrk"), quoteattr(segment.source.get("mid"))
                start_tag = f' <{mrk} mtype="seg" mid={key}>'
                editor.append(target, [start_tag, gaps[segment.source], f"</{mrk}>"])
        return
    content = [gaps[source]] if source in gaps else editor.copy_content(segmented, gaps)
    if target is not None:
        editor.append(target, content)
        return
    name = tag_beside(unit, "target")
    attributes = "".join(f" {key}={quoteattr(value)}" for key, value in state.items())
    last = source if segmented is None else segmented
    editor.insert_after(last, [f"<{name}{attributes}>", *content, f"</{name}>"])
