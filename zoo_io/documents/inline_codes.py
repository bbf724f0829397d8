"""The content of an XLIFF or TMX segment, as text and inline codes."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from lxml import etree

from zoo_io.documents.parts import Code, TextOrCode, plain_text
from zoo_io.documents.xml_file import local_name

NATIVE_CODES = ("bpt", "ept", "ph", "it", "ut")  # Their text is the original document's own tag.
ANNOTATIONS = ("mrk", "hi", "sub", "sm", "em")
SIDES: dict[str, Literal["start", "end"]] = {
    **dict.fromkeys(("bpt", "bx", "sc"), "start"),
    **dict.fromkeys(("ept", "ex", "ec"), "end"),
}
MEMOQ = "{MQXliff}"


def read_parts(element: Any, original_data: Mapping[str, str] | None = None) -> list[TextOrCode]:
    """Split an element's content into text and codes.

    A code reads as the original document's own tag if the file holds that, in the code's element
    or in XLIFF 2's `original_data`. Otherwise it reads as XLIFF spells it: `<g id="1">`.
    """
    if element is None:
        return []
    parts: list[TextOrCode] = [element.text or ""]
    for child in element:
        parts += [*_child_parts(child, original_data or {}), child.tail or ""]
    return [part for part in parts if part]


def _child_parts(child: Any, original_data: Mapping[str, str]) -> list[TextOrCode]:
    if child.tag is etree.Entity:
        return [Code(child.text, child)]
    name, inner = local_name(child), read_parts(child, original_data)
    if name == "cp":
        return [Code(_code_point(child.get("hex", "")), child)]
    if name in ANNOTATIONS:
        if child.get("mtype") == "x-sdl-deleted" or child.get(f"{MEMOQ}tctype") == "del":
            return []  # Trados and memoQ keep what a tracked change has deleted.
        is_protected = child.get("mtype") == "protected" or child.get("translate") == "no"
        return [Code(plain_text(inner), child)] if is_protected and inner else inner

    number = child.get("id") or child.get("x") or child.get("startRef")
    tag = f'{name} id="{number}"' if number else name
    start, end = (original_data.get(child.get(key), "") for key in ("dataRefStart", "dataRefEnd"))
    if inner and name not in NATIVE_CODES:
        return [
            Code(start or f"<{tag}>", child, "start", pair=child),
            *inner,
            Code(end or f"</{name}>", child, "end", pair=child),
        ]
    native = plain_text(inner) or original_data.get(child.get("dataRef")) or start + end
    pair = child.get("rid") or child.get("i") or child.get("startRef") or child.get("id")
    return [Code(native or f"<{tag}/>", child, SIDES.get(name), pair)]


def _code_point(digits: str) -> str:
    """Return the character of XLIFF 2's `<cp hex="0007"/>`, or U+FFFD if UTF-8 has none for it."""
    number = int(digits, 16) if re.fullmatch("[0-9A-Fa-f]{1,8}", digits) else -1
    return chr(number) if 0 <= number < 0xD800 or 0xE000 <= number <= 0x10FFFF else "\ufffd"
