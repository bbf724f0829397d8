"""Reading an XML file, and editing it so that every other byte stays as it is."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

from zoo_io.documents.content import marked_encoding, read_content
from zoo_io.documents.parts import Gap, TextOrCode
from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike

ATTRIBUTE = re.compile(rb"""\s+(?P<name>[^\s=]+)\s*=\s*(?P<value>"[^"]*"|'[^']*')""")
START_TAG = re.compile(rb"""<[^\s/>]+(?:\s+[^\s=]+\s*=\s*(?:"[^"]*"|'[^']*'))*(?P<close>\s*/?>)""")
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
MAX_DEPTH = 256  # libxml2's own limit, which `huge_tree` lifts


class XmlFile:
    """A parsed XML file. Entities are neither fetched nor expanded."""

    def __init__(self, path: PathLike, root_name: str) -> None:
        self.path, self.content = path, read_content(path)
        # `huge_tree` allows a text of over 10 MB, such as the original that Trados embeds.
        parser = etree.XMLParser(
            resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True
        )
        try:
            self.root = etree.fromstring(self.content, parser)
        except etree.XMLSyntaxError as error:
            cause = error.msg.replace("\n", "")
            raise InputError(f"{path} cannot be read as XML ({cause}). Export it again.") from error
        if self.root.xpath("/*" * (MAX_DEPTH + 1)):
            raise InputError(f"{path} nests its elements over {MAX_DEPTH} deep. Export it again.")
        if (found := local_name(self.root)).lower() != root_name:
            raise InputError(f"{path} begins with <{found}>, not <{root_name}>. Check its suffix.")

    @property
    def encoding(self) -> str:
        unmarked_utf16 = {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(self.content[:2])
        declared = self.root.getroottree().docinfo.encoding
        return marked_encoding(self.content) or unmarked_utf16 or declared

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, "xmlcharrefreplace")


def local_name(element: Any) -> str:
    return str(etree.QName(element).localname)


def tag_beside(element: Any, name: str) -> str:
    """Return how a new element `name` is spelt in the namespace of `element`."""
    return f"{element.prefix}:{name}" if element.prefix else name


def is_empty(element: Any) -> bool:
    return element is None or not (len(element) or (element.text or "").strip())


class Span(NamedTuple):
    """Where an element lies in the file's UTF-8 bytes."""

    start: int
    attributes_end: int
    content_start: int
    content_end: int
    end: int


class XmlEditor:
    """Collects changes to a file's text. Writing lxml's tree would respell all of the file."""

    def __init__(self, file: XmlFile) -> None:
        try:
            self._bytes = file.content.decode(file.encoding).encode()
            spans = _find_spans(self._bytes)
        except (LookupError, UnicodeError, expat.ExpatError) as error:
            raise InputError(
                f"{file.path} cannot be edited ({error}). Save it as UTF-8."
            ) from error
        self._spans = dict(zip(file.root.iter(etree.Element), spans, strict=True))
        self._edits: list[tuple[int, int, Sequence[str | Gap]]] = []
        self._attributes: dict[tuple[Any, str], str] = {}

    def gap(self, source_element: Any, source: Sequence[TextOrCode]) -> Gap:
        return Gap(source, source_element.sourceline, self._markup)

    def set_attributes(self, element: Any, values: Mapping[str, str]) -> None:
        self._attributes |= {(element, name): value for name, value in values.items()}

    def append(self, element: Any, pieces: Sequence[str | Gap]) -> None:
        """Add to the content of `element`. Content that is only white space is replaced."""
        span = self._spans[element]
        if span.content_start == span.end:
            end_tag = f"</{tag_beside(element, local_name(element))}>"
            self._edits.append((span.attributes_end, span.end, [">", *pieces, end_tag]))
        else:
            is_blank = self._bytes[span.content_start : span.content_end].isspace()
            start = span.content_start if is_blank else span.content_end
            self._edits.append((start, span.content_end, pieces))

    def insert_before(self, element: Any, markup: str) -> None:
        start = self._spans[element].start
        self._edits.append((start, start, [markup, self._indentation(element)]))

    def insert_after(self, element: Any, pieces: Sequence[str | Gap]) -> None:
        end = self._spans[element].end
        self._edits.append((end, end, [self._indentation(element), *pieces]))

    def copy_content(self, element: Any, gaps: Mapping[Any, Gap]) -> list[str | Gap]:
        """Return the content of `element`, with gaps for the contents of some descendants."""
        spans, outer = self._spans, self._spans[element]
        edits = [(spans[key].content_start, spans[key].content_end, [gaps[key]]) for key in gaps]
        return self._edited(outer.content_start, outer.content_end, edits)

    def template(self) -> list[str | Gap]:
        """Return the whole file with its changes."""
        edits = [self._attribute_edit(*key, value) for key, value in self._attributes.items()]
        return self._edited(0, len(self._bytes), [*edits, *self._edits])

    def _edited(
        self, position: int, stop: int, edits: Sequence[tuple[int, int, Sequence[str | Gap]]]
    ) -> list[str | Gap]:
        pieces: list[str | Gap] = []
        for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self._text(position, start), *replacement]
            position = end
        return [*pieces, self._text(position, stop)]

    def _attribute_edit(self, element: Any, name: str, value: str) -> tuple[int, int, list[str]]:
        span = self._spans[element]
        for found in ATTRIBUTE.finditer(self._bytes, span.start, span.attributes_end):
            if found["name"].decode() == name:
                return found.start("value"), found.end("value"), [quoteattr(value)]
        return span.attributes_end, span.attributes_end, [f" {name}={quoteattr(value)}"]

    def _markup(self, parts: Sequence[TextOrCode]) -> str:
        return "".join(map(self._part_markup, parts))

    def _part_markup(self, part: TextOrCode) -> str:
        """Escape text, and copy a code as the source spells it."""
        if isinstance(part, str) or part.element is None:
            return escape(NOT_IN_XML.sub("", part if isinstance(part, str) else part.text))
        if part.element.tag is etree.Entity:
            return part.text
        span = self._spans[part.element]
        if part.pair is not part.element:  # The code is a whole element, and not one of its tags.
            return self._text(span.start, span.end)
        if part.side == "start":
            return self._text(span.start, span.content_start)
        return self._text(span.content_end, span.end)

    def _indentation(self, element: Any) -> str:
        """Return the line break and the spaces before an element that begins a line."""
        start = self._spans[element].start
        before = self._bytes[self._bytes.rfind(b">", 0, start) + 1 : start]
        found = re.search(rb"\r?\n[ \t]*\Z", before)
        return found[0].decode() if found else ""

    def _text(self, start: int, end: int) -> str:
        return self._bytes[start:end].decode()


def _find_spans(content: bytes) -> list[Span]:
    """Locate each element, in document order. Expat reports byte offsets, and lxml does not."""
    parser = expat.ParserCreate("utf-8")
    spans: list[Span] = []
    unclosed: list[tuple[int, bool]] = []

    def start(*_: object) -> None:
        tag = START_TAG.match(content, parser.CurrentByteIndex)
        assert tag
        unclosed.append((len(spans), tag["close"].endswith(b"/>")))
        spans.append(Span(tag.start(), tag.start("close"), tag.end(), tag.end(), tag.end()))

    def end(_: str) -> None:
        index, closes_itself = unclosed.pop()
        if not closes_itself:
            at = parser.CurrentByteIndex
            spans[index] = spans[index]._replace(content_end=at, end=content.index(b">", at) + 1)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.DefaultHandler = lambda _: None  # With this handler, Expat leaves entities unexpanded.
    parser.Parse(content, True)
    return spans
