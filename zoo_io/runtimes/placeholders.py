"""Keeping placeholders by the rules of `zoo.tasks.translate.placeholders`, without TensorFlow."""

import collections
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import re2

from zoo_io.annotations.tagged import split_words
from zoo_io.runtimes.sentences import compiled, matches
from zoo_io.runtimes.tokenizing import ASCII_SPACES
from zoo_io.text.placeholders import (
    HELD_SPACE,
    IN_THE_GRAPH,
    MOST_IN_A_TEXT,
    SENTENCE_END,
    kind_of,
    stand_ins,
)

_MARK = re2.compile(IN_THE_GRAPH)


class Marked(NamedTuple):
    """A text is plain[0] marks[0] plain[1] … plain[-1]."""

    plain: list[str]
    marks: list[str]

    @classmethod
    def of(cls, text: str) -> "Marked":
        spans = [found.span() for found in _MARK.finditer(text)]
        edges = itertools.chain(*spans) if len(spans) <= MOST_IN_A_TEXT else ()
        parts = [text[start:end] for start, end in itertools.pairwise([0, *edges, len(text)])]
        return cls(parts[0::2], parts[1::2])

    def joined(self, marks: Sequence[str]) -> str:
        return "".join(itertools.chain(*zip(self.plain, [*marks, ""], strict=True)))


class KeptText:
    """One source. `known` are the model's own placeholders. `spells` says what else it reads."""

    def __init__(self, text: str, known: Sequence[str], spells: Callable[[str], bool]) -> None:
        self._source = Marked.of(text)
        marks = self._source.marks
        if known:
            spare = [mark for mark in stand_ins(known) if mark not in marks]
            wanted = ["" if mark in known else kind_of(mark) for mark in marks]
            chosen = _paired(wanted, list(map(kind_of, spare)))
            self._fed = [
                spare[chosen[place]] if place in chosen else mark * (mark in known)
                for place, mark in enumerate(marks)
            ]
        else:
            self._fed = [mark * spells(mark) for mark in marks]
        self.to_read = self._source.joined(self._fed)

    def restored(self, line: str) -> str:
        """Give each written placeholder its source's spelling, drop new ones, add lost ones."""
        if not self._fed:
            return line
        source, output = self._source, Marked.of(line)
        pairs = _paired(output.marks, self._fed)
        invented = [kind_of(mark) * (n not in pairs) for n, mark in enumerate(output.marks)]
        lost = [kind_of(mark) * (n not in pairs.values()) for n, mark in enumerate(source.marks)]
        pairs |= _paired(invented, lost)
        held = [mark.replace(" ", HELD_SPACE) for mark in source.marks]
        line = output.joined([held[pairs[n]] if n in pairs else "" for n in range(len(invented))])
        missing = [mark * (n not in pairs.values()) for n, mark in enumerate(held)]
        line = compiled(" +").sub(" ", _inserted(line, source.plain, missing))
        return str(line.strip(ASCII_SPACES).replace(HELD_SPACE, " "))


def _paired(left: Sequence[str], right: Sequence[str]) -> dict[int, int]:
    """Pair the place of the k-th of each key on the left with that of its k-th on the right."""
    places = collections.defaultdict(list)
    for place, key in enumerate(right):
        places[key].append(place)
    return {place: places[key].pop(0) for place, key in enumerate(left) if key and places[key]}


def _inserted(line: str, plain: Sequence[str], marks: Sequence[str]) -> str:
    """Put each mark after as large a share of the line's words as it follows in the source."""
    body = compiled(rf"\s*{SENTENCE_END}+\s*$").sub("", line)
    words = split_words(body)
    counts = [len(compiled(r"\S*[\pL\pN]\S*").findall(part)) for part in plain]
    ends = [matches(part, rf".*{SENTENCE_END}\s*") for part in plain]
    gaps, total = [""] * (len(words) + 2), sum(counts)
    for place, mark in enumerate(marks):
        before = sum(counts[: place + 1])
        slot = (2 * before * len(words) + total) // max(2 * total, 1)
        if before == total > 0 and not any(ends[place + 1 :]):
            slot = len(words) + 1
        left, right = matches(plain[place], r".*\s"), matches(plain[place + 1], r"\s.*|[,;].*")
        gaps[slot] += mark and " " * left + mark + " " * right
    spaced = ((gap or " ") + word for gap, word in zip(gaps, words, strict=False))
    return "".join([*spaced, gaps[-2], line[len(body) :], gaps[-1]])
