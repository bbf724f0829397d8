"""What a translation must carry over unchanged: placeholders and inline tags."""

import collections
import re
from collections.abc import Iterable, Sequence

from zoo_io.errors import InputError

USUAL = (
    r"</?[A-Za-z][\w:.-]*(?: [^<>]{0,200})?/?>",  # <b>, <x id="1"/>
    r"\{\{ ?[\w.]+ ?\}\}|\$?\{[\w.]*(?::[^{} ]*)?\}",  # {{name}}, ${name}, {0}, {n:.2f}
    r"%(?:\(\w+\)|\d+\$)?[-+#0]?\d*(?:\.\d+)?l{0,2}[sdifuxg@]|(?<!\d)%\d\b",  # %s, %(n)d, %1$s, %1
    r"&(?:[a-z]+|#\d+);",
)
# RE2 cannot look behind. There a % must not follow a letter or a digit, as it does in `100%ig`.
# A written percent sign stays with its number, as in `%.2f%%`.
IN_THE_GRAPH = "|".join(USUAL).replace(r"|%(?:", r"|\B%(?:").replace(r"|(?<!\d)", r"(?:%%)?|\B")
MOST_IN_A_TEXT = 64  # A text with more is translated as it is.
STAND_INS = 8  # of each kind: opening tags, closing tags and variables
SENTENCE_END = r"[.!?:…。！？]"
HELD_SPACE = "\x00"  # A space within a tag must not part words. No output has this character.

Protect = bool | Sequence[str]  # the usual ones, or these regular expressions


def pattern_of(protect: Protect) -> str | None:
    patterns = (
        USUAL if protect is True else [protect] if isinstance(protect, str) else protect or ()
    )
    pattern = "|".join(f"(?:{one})" for one in patterns)
    try:
        re.compile(pattern)
    except re.error as error:
        raise InputError(f"this is not a regular expression ({error}). Correct it.") from None
    return pattern or None


def kind_of(mark: str) -> str:
    """Return < for an opening tag, > for a closing one, and { for any other placeholder."""
    return ">" if mark.startswith("</") else "<" if mark.startswith("<") else "{"


def stand_ins(known: Sequence[str]) -> list[str]:
    """Return those of a model's own placeholders that it may read in place of unknown ones."""
    by_kind = ([mark for mark in known if kind_of(mark) == kind] for kind in "<>{")
    return [mark for marks in by_kind for mark in marks[:STAND_INS]]


def placeholders(pattern: str, texts: Iterable[str]) -> collections.Counter[str]:
    found = (match[0].strip() for text in texts for match in re.finditer(pattern, text))
    return collections.Counter(filter(None, found))
