"""Running text as passages, for pretraining and for language models."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence

import regex

from zoo_io.text.scripts import is_unspaced, split_words

CHUNK = 20_000
PASSAGE_CHARACTERS = 4000
SENTENCE_END = regex.compile(
    r"""
    (?<=[.!?।])\s+
    # Chinese, Japanese, Khmer and Burmese stops need no space, and keep their closing quotes.
    | (?<=[。！？។။][”’」』）]*)(?![。！？។။”’」』）])\s*
    # Thai and Lao have no stop. They put a space between sentences, and none between words.
    | (?<=[\p{Thai}\p{Lao}])\s+(?=[\p{Thai}\p{Lao}])
    """,
    regex.VERBOSE,
)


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
    """Split a passage between two sentences, or between two words if it has only one."""
    if len(passage) > 1:
        cut = chance.randint(1, len(passage) - 1)
        return " ".join(passage[:cut]), " ".join(passage[cut:])
    words = len(split_words(passage[0]))
    return split_after_words(passage[0], chance.randint(1, max(1, words - 1)))


def split_after_words(text: str, count: int) -> tuple[str, str]:
    """Return the first `count` words and the rest, with single spaces where the text has any.

    In a script without spaces, each character is a word.
    """
    text, end = " ".join(text.split()), 0
    for word in split_words(text)[:count]:
        end = text.index(word, end) + len(word)
    return text[:end], text[end:].lstrip()


def join_lines(lines: Iterable[str]) -> Iterator[str]:
    """Passages for a language model: whole lines, each without outer spaces and with its end.

    Blank lines count, except at the end of the text.
    """
    passage, size, blank = "", 0, 0
    for line in map(str.strip, lines):
        if not line:
            blank += 1
            continue
        if size >= PASSAGE_CHARACTERS:
            yield passage
            passage, size = "", 0
        size += blank + _size(line) + 1
        passage, blank = passage + "\n" * blank + line + "\n", 0
    if passage:
        yield passage


def _size(line: str) -> int:
    """Return a line's characters, or its bytes if each character carries about a word.

    Passages are what the paired tests resample, so as much text must give as many of them in
    Chinese as in English.
    """
    return len(line.encode()) if not line.isascii() and is_unspaced([line]) else len(line)
