"""Running text as passages, for pretraining and for language models."""

import itertools
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

CHUNK = 20_000
PASSAGE_CHARACTERS = 4000
SENTENCE_END = re.compile(r"(?<=[.!?।])\s+|(?<=[。！？])")


def pack_passages(
    lines: Iterable[str], lengths: Callable[[list[str]], Sequence[int]], room: int
) -> Iterator[list[str]]:
    """Whole sentences of one document, up to `room` tokens. A blank line ends a document."""
    sentences = (one for line in lines for one in _sentences(line))
    passage: list[str] = []
    used = 0
    while chunk := list(itertools.islice(sentences, CHUNK)):
        for sentence, length in zip(chunk, lengths(chunk), strict=True):
            if passage and (not sentence or used + length > room):
                yield passage
                passage, used = [], 0
            if sentence:
                passage.append(sentence)
                used += length
    if passage:
        yield passage


def _sentences(line: str) -> list[str]:
    return [one for one in SENTENCE_END.split(line.strip()) if one] or [""]


def with_next_sentences(passages: Iterable[list[str]]) -> Iterator[tuple[str, str, str]]:
    """(first part, second part, "1" if that is another passage's and "0" if it follows).

    Half of the passages swap their second parts, so no text is lost.
    """
    chance, passages = random.Random(0), iter(passages)
    while chunk := list(itertools.islice(passages, CHUNK)):
        parts = [_in_two(passage, chance) for passage in chunk]
        swapped = chance.sample(range(len(parts)), len(parts) // 2)
        donor = dict(zip(swapped, swapped[1:] + swapped[:1], strict=True))
        for number, (first, _) in enumerate(parts):
            other = donor.get(number, number)
            yield first, parts[other][1], str(int(other != number))


def _in_two(passage: list[str], chance: random.Random) -> tuple[str, str]:
    """Between two sentences, or between two words if it has only one."""
    units = passage if len(passage) > 1 else passage[0].split()
    cut = chance.randint(1, max(1, len(units) - 1))
    return " ".join(units[:cut]), " ".join(units[cut:])


def join_lines(lines: Iterable[str]) -> Iterator[str]:
    """Passages for a language model: whole lines, each without outer spaces and with its end.

    Blank lines count, except at the end of the text.
    """
    passage, blank = "", 0
    for line in map(str.strip, lines):
        if not line:
            blank += 1
            continue
        if len(passage) >= PASSAGE_CHARACTERS:
            yield passage
            passage = ""
        passage, blank = passage + "\n" * blank + line + "\n", 0
    if passage:
        yield passage
