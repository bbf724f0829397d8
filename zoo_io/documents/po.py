"""gettext's PO files. They are parsed here because filling them in needs each entry's lines."""

import dataclasses
import gettext
import logging
import re
from collections.abc import Iterator, Sequence

import webencodings
from babel.messages.plurals import DEFAULT_PLURAL, PLURALS
from babel.messages.pofile import escape, unescape

from zoo_io.documents.content import marked_encoding, read_content
from zoo_io.documents.parts import (
    Gap,
    TextOrCode,
    Unit,
    choose_direction,
    language_code,
    plain_text,
)
from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike
from zoo_io.text.placeholders import USUAL, placeholders

LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
FIELD = re.compile(r'(?P<keyword>msgctxt|msgid|msgid_plural|msgstr(?:\[\d+\])?)?\s*(?P<text>".*")')
CHARSET = re.compile(r"(Content-Type:[^\n]*?charset=)([\w.:-]+)", re.IGNORECASE)
COUNTS = range(200)  # enough to meet every form of a plural rule

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Entry:
    """One message. Lines are counted from 0."""

    fields: dict[str, str] = dataclasses.field(default_factory=dict)  # texts by keyword
    lines: dict[str, list[int]] = dataclasses.field(default_factory=dict)  # by keyword
    flags: list[str] = dataclasses.field(default_factory=list)
    flags_line: int | None = None
    first_line: int | None = None  # that of its first keyword, or of an earlier `#|` comment

    @property
    def translations(self) -> list[str]:
        """Return the keywords of its translations: `msgstr`, or `msgstr[0]` and so on."""
        return [keyword for keyword in self.fields if keyword.startswith("msgstr")]


class Po:
    """A PO file, or a POT template."""

    def __init__(self, path: PathLike, encoding: str | None = None) -> None:
        self.path = path
        text, self._encoding = _decode(read_content(path), encoding, path)
        self._mark = "\ufeff" * text.startswith("\ufeff")
        self._lines: list[str] = LINE.findall(text.removeprefix(self._mark))
        entries = list(_parse(self._lines, path))
        self._entries = [entry for entry in entries if entry.fields["msgid"]]
        headers = (entry.fields.get("msgstr", "") for entry in entries if not entry.fields["msgid"])
        fields = (line.partition(":") for line in next(headers, "").split("\n"))
        header = {name.strip().lower(): value.strip() for name, _, value in fields}
        self._language = language_code(header.get("language") or "target")
        self._counts = _counts_by_form(header.get("plural-forms", ""), self._language)

    def units(self) -> Iterator[Unit]:
        for entry in self._entries:
            for source, keyword in self._pairs(entry):
                translation = "" if "fuzzy" in entry.flags else entry.fields.get(keyword, "")
                yield {"source": entry.fields[source], self._language: translation}

    def template(self, languages: Sequence[str]) -> list[str | Gap]:
        choose_direction(languages, [("source", self._language)], self.path)
        lines: list[list[str | Gap]] = [[line] for line in self._lines]
        newline = "\r\n" if self._lines[0].endswith("\r\n") else "\n"
        for entry in self._entries:
            empty = [keyword for keyword in entry.translations if not entry.fields[keyword]]
            for keyword in empty:
                source, line = self._source_of(entry, keyword), entry.lines[keyword][0]
                gap = Gap([entry.fields[source]], entry.lines[source][0] + 1, _quoted)
                before, _, after = self._lines[line].partition('""')
                lines[line] = [before, gap, after]
            if not empty or "fuzzy" in entry.flags:
                continue
            if entry.flags_line is None:
                lines[entry.first_line or 0].insert(0, f"#, fuzzy{newline}")
            else:
                flags = "#, fuzzy," if any(entry.flags) else "#, fuzzy"
                lines[entry.flags_line] = [self._lines[entry.flags_line].replace("#,", flags, 1)]
        return [self._mark, *(piece for line in lines for piece in line)]

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self._encoding)
        except UnicodeEncodeError:
            log.warning(f"{self.path}: its charset cannot hold the translations, so this is UTF-8.")
            return CHARSET.sub(r"\1UTF-8", text, count=1).encode()

    def _pairs(self, entry: Entry) -> list[tuple[str, str]]:
        """Return the keywords of (source, translation): for a plural, one pair for each source."""
        if "msgid_plural" not in entry.fields:
            return [("msgid", "msgstr")]
        singular = next(form for form, counts in self._counts.items() if 1 in counts)
        # A form for one count alone, such as Arabic's dual, tends to spell the number out.
        general = [form for form, counts in self._counts.items() if sum(n > 1 for n in counts) > 1]
        general.sort(key=lambda form: (form == singular, min({*self._counts[form]} - {0, 1})))
        pairs = [("msgid", singular)] if self._fits_singular(entry, singular) else []
        return pairs + [("msgid_plural", form) for form in general[:1]]

    def _source_of(self, entry: Entry, keyword: str) -> str:
        """Return the keyword of the source from which a translation is to be made."""
        if "msgid_plural" not in entry.fields:
            return "msgid"
        is_singular = len(self._counts) > 1 and self._fits_singular(entry, keyword)
        return "msgid" if is_singular else "msgid_plural"

    def _fits_singular(self, entry: Entry, form: str) -> bool:
        """Russian's form for 1 serves 21 too, so it translates `%d file` but not `One file`."""
        counts = self._counts.get(form, [])
        singular, plural = (
            placeholders("|".join(USUAL), [entry.fields[key]]) for key in ("msgid", "msgid_plural")
        )
        return 1 in counts and (max(counts) == 1 or singular == plural)


def _quoted(parts: Sequence[TextOrCode]) -> str:
    return escape(plain_text(parts).replace("\0", ""))


def _decode(content: bytes, encoding: str | None, path: PathLike) -> tuple[str, str]:
    """Return the text and its encoding. Editors save UTF-8 without updating the header."""
    found = CHARSET.search(content.decode("latin-1"))
    declared = found[2] if found else "utf-8"
    given = [known.codec_info.name] if encoding and (known := webencodings.lookup(encoding)) else []
    candidates = [declared, "ascii"] if content.isascii() else ["utf-8", *given, declared]
    if marked := marked_encoding(content):
        candidates = [marked]
    elif b"\0" in content[:2]:  # UTF-16 without a byte-order mark
        candidates = given
    line = 1
    for name in candidates:
        try:
            return content.decode(name), name
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
        except LookupError:  # A template declares the charset CHARSET.
            continue
    raise InputError(
        f"{path}, line {line}: this is not {declared} text. Save the file as UTF-8, or name its "
        "encoding, such as cp1252 or utf-16le, with the recipe's `encoding` key or --encoding."
    )


def _parse(lines: Sequence[str], path: PathLike) -> Iterator[Entry]:
    """Yield the entries that are not obsolete, the header among them."""
    entry, keyword = Entry(), ""

    def fault(number: int, cause: str) -> InputError:
        return InputError(f"{path}, line {number + 1}: {cause}. Correct this PO file.")

    for number, line in enumerate(line.strip() for line in lines):
        field = FIELD.fullmatch(line)
        begins_entry = line.startswith(("#", "msgctxt", "msgid"))
        if entry.translations and begins_entry:
            yield entry
            entry, keyword = Entry(), ""
        if line.startswith("#~") and not entry.fields:  # The comments so far belong to it too.
            entry = Entry()
        elif line.startswith("#,"):
            entry.flags += [flag.strip() for flag in line[2:].split(",")]
            entry.flags_line = number
        elif (field or line.startswith("#|")) and entry.first_line is None:
            entry.first_line = number
        if not line or line.startswith("#"):
            continue
        if not field or not (field["keyword"] or keyword):
            raise fault(number, "this is no comment, keyword or quoted text")
        if field["keyword"] in entry.fields:
            raise fault(number, f"a second {field['keyword']} in one message")
        keyword = field["keyword"] or keyword
        if keyword.startswith("msgstr") and "msgid" not in entry.fields:
            raise fault(number, "a msgstr without a msgid")
        entry.fields[keyword] = entry.fields.get(keyword, "") + unescape(field["text"])
        entry.lines.setdefault(keyword, []).append(number)
    if entry.translations:
        yield entry
    elif entry.fields:
        raise fault(len(lines) - 1, "the last message has no msgstr")


def _counts_by_form(plural_forms: str, language: str) -> dict[str, list[int]]:
    """Map `msgstr[0]` and so on to the counts that they serve, by the header's or usual rule."""
    declared = re.search(r"\bplural\s*=([^;]*)", plural_forms)
    try:
        forms = list(map(gettext.c2py(declared[1] if declared else ""), COUNTS))
    except (ValueError, ZeroDivisionError):  # A template has only the word EXPRESSION there.
        _, usual = PLURALS.get(language.partition("-")[0], DEFAULT_PLURAL)
        forms = list(map(gettext.c2py(usual), COUNTS))
    return {f"msgstr[{form}]": [n for n in COUNTS if forms[n] == form] for form in set(forms)}
