"""What the formats share: texts with inline codes, empty targets, and language codes."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, Protocol

from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike

UNNAMED = ("source", "target")  # These stand for languages that a file does not name.

Unit = dict[str, str]  # A segment's texts by language, source first. An unfinished one is empty.


@dataclasses.dataclass(frozen=True)
class Code:
    """An inline tag or a placeholder, which a translation must carry over unchanged."""

    text: str  # what a model reads, such as <b> or %s
    element: Any = None  # the XML element that it stands for
    side: Literal["start", "end"] | None = None  # for the two codes of a pair
    pair: Any = None  # a key that the two codes of a pair share


TextOrCode = str | Code


def plain_text(parts: Iterable[TextOrCode]) -> str:
    """Return the text that a model reads for these parts."""
    return "".join(part if isinstance(part, str) else part.text for part in parts)


@dataclasses.dataclass(frozen=True, eq=False)
class Gap:
    """An empty target. `write` spells a translation of `source` in the file's syntax."""

    source: Sequence[TextOrCode]
    line: int
    write: Callable[[Sequence[TextOrCode]], str]


class Document(Protocol):
    """A file of source texts and their translations."""

    def units(self) -> Iterator[Unit]:
        """Yield every segment, finished or not."""

    def template(self, languages: Sequence[str]) -> list[str | Gap]:
        """Return the file's text, with a gap and a mark for review at each empty target."""

    def encode(self, text: str) -> bytes:
        """Return a filled template in the file's encoding."""


def language_code(language: str) -> str:
    """Spell `de_DE` and `DE-de` alike."""
    return language.strip().lower().replace("_", "-")


def matching_languages(wanted: str, held: Collection[str]) -> list[str]:
    """Return `wanted` if it is held, or else its like: `de` finds `de-de`, and the other way."""
    code = language_code(wanted)
    if code in held:
        return [code]
    return [other for other in held if other.startswith(f"{code}-") or code.startswith(f"{other}-")]


def choose_languages(wanted: Sequence[str], held: Sequence[str], path: PathLike) -> list[str]:
    """Return the source and the target language, as the file's units name them."""
    if not wanted:
        if len(held) != 2:
            raise InputError(
                f"{path} has the languages {', '.join(held)}. Name the source and "
                "the target, as in `languages: [en, de]` under `data`, or --languages en,de."
            )
        return list(held)
    unnamed, chosen = [name for name in UNNAMED if name in held], []
    for language in wanted:
        found = matching_languages(language, held) or ([unnamed.pop(0)] if unnamed else [])
        if len(found) != 1:
            raise InputError(
                f"{path} has {'several languages like' if found else 'no language'} '{language}'. "
                f"Choose from: {', '.join(held)}."
            )
        chosen += found
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError("name two different languages, the source and then the target.")
    return chosen


def choose_direction(
    wanted: Sequence[str], directions: Iterable[tuple[str, str]], path: PathLike
) -> tuple[str, str]:
    """Return the file's (source, target) that `wanted` names, or else the only one that it has."""
    held = list(dict.fromkeys(directions))
    fitting = held
    for side, language in enumerate(wanted):
        named = matching_languages(language, {direction[side] for direction in fitting})
        fitting = [pair for pair in fitting if pair[side] in (named or UNNAMED)]
    if len(fitting) != 1:
        found = " and ".join(
            f"from {source} " * (source not in UNNAMED) + f"to {target}" for source, target in held
        )
        instead = f", not from {wanted[0]} to {wanted[1]}" if wanted and not fitting else ""
        raise InputError(
            f"{path} is to be translated {found}{instead}. Take a model for the file's "
            "languages, and name them as in --languages en,de."
        )
    return fitting[0]
