"""The text that a vocabulary is learnt from, and which of its words several examples share.

A vocabulary is stored in every saved model. So that it gives away no name, number or password
from a single row, it may hold only what several distinct examples have in common.
"""

import collections
import functools
import hashlib
import random
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd
import regex

from zoo_io.errors import InputError

# A cell of bytes, such as an image, tells examples apart but is not learnt from.
Texts = Iterable[str | Sequence[str | bytes]]

MIN_EXAMPLES = 2
SAMPLE_SIZE = 1_000_000
LONGEST_TEXT = 4000  # characters; SentencePiece skips lines of more than 65,536 bytes

_SEPARATORS = regex.compile(r"[\pP\s]+")


def rows_with_text(examples: Any) -> Iterable[Any]:
    """Return the text in each of a DataFrame's rows, since iterating it gives only its header."""
    if not isinstance(examples, pd.DataFrame):
        return examples
    rows = examples.itertuples(index=False)
    return ([cell for cell in row if isinstance(cell, str | bytes)] for row in rows)


def example_key(cells: Iterable[str | bytes]) -> bytes:
    """Return a digest that copies of an example share.

    Copies may differ in letter case, Unicode form, spacing, punctuation and their cells' order.
    """
    plain = sorted(_plain(cell) if isinstance(cell, str) else cell for cell in cells)
    return hashlib.blake2b(b"\t".join(plain), digest_size=8).digest()


def _plain(text: str) -> bytes:
    return _SEPARATORS.sub(" ", unicodedata.normalize("NFKC", text).casefold()).strip().encode()


def repeated(examples: Iterable[tuple[bytes, Iterable[str]]], min_examples: int) -> set[str]:
    """Return the words that at least `min_examples` distinct examples hold.

    Each of `examples` is an `example_key` and words of that example. A key may occur many times.
    """
    holders = _holders(examples, min_examples)
    return {word for word, keys in holders.items() if len(keys) >= min_examples}


def _holders(
    examples: Iterable[tuple[bytes, Iterable[str]]], most: int
) -> dict[str, tuple[bytes, ...]]:
    """Map each word to the keys of the first `most` distinct examples that hold it."""
    holders: dict[str, tuple[bytes, ...]] = {}
    for key, words in examples:
        for word in words:
            keys = holders.get(word, ())
            if len(keys) < most and key not in keys:
                holders[word] = (*keys, key)
    return holders


class Sample:
    """At most `SAMPLE_SIZE` texts, drawn evenly in one pass, the same ones every time.

    Copies of an example are dropped, unless `min_examples` is 1. A checkpoint of format 1 fits only
    the vocabulary that is learnt with that value, so what it gives must not change.
    """

    def __init__(self, examples: Texts, min_examples: int) -> None:
        if min_examples < 1:
            raise InputError(f"min_examples is {min_examples}. Use 1 or more.")
        self.min_examples = min_examples
        drawn: list[tuple[bytes, str]] = []
        chance, key_of = random.Random(0), functools.lru_cache(maxsize=1)(example_key)
        for seen, (example, text) in enumerate(_texts_with_examples(rows_with_text(examples))):
            if seen < SAMPLE_SIZE:
                drawn.append((key_of(example), text))
            elif (place := chance.randrange(seen + 1)) < SAMPLE_SIZE:
                drawn[place] = key_of(example), text
        if not drawn:
            raise InputError("there is no text to learn a vocabulary from. Give at least one line.")
        self._drawn = drawn if min_examples == 1 else list(dict.fromkeys(drawn))
        self.texts = [text for _, text in self._drawn]

    def count(self, find: Callable[[str], Iterable[str]]) -> collections.Counter[str]:
        """Count all that `find` finds in the texts."""
        return collections.Counter(word for text in self.texts for word in find(text))

    def repeated(self, find: Callable[[str], Iterable[str]]) -> set[str]:
        """Return what `find` finds in enough examples for a vocabulary to hold it."""
        return repeated(((key, find(text)) for key, text in self._drawn), self.min_examples)

    def repeated_pieces(
        self, pieces: Iterable[str], split: Callable[[str], Iterable[str]]
    ) -> set[str]:
        """Return those of `pieces` that lie within a word, as `split` gives, in enough examples."""
        wanted = set(pieces)
        prefixes = {piece[:end] for piece in wanted for end in range(1, len(piece) + 1)}

        def pieces_in(word: str) -> Iterator[str]:
            for start in range(len(word)):
                for end in range(start + 1, len(word) + 1):
                    if (piece := word[start:end]) not in prefixes:
                        break
                    if piece in wanted:
                        yield piece

        # Searching each distinct word once is far quicker than searching the texts.
        holders = _holders(((key, split(text)) for key, text in self._drawn), self.min_examples)
        found = ((keys, list(pieces_in(word))) for word, keys in holders.items())
        return repeated(((key, own) for keys, own in found for key in keys), self.min_examples)

    def commonest(self, counts: collections.Counter[str]) -> list[str]:
        """Sort words by their counts, and those with the same count alphabetically.

        Left in the order of the text, the rare words of a vocabulary would spell out its sentences.
        """
        words = list(counts) if self.min_examples == 1 else sorted(counts)
        return sorted(words, key=counts.__getitem__, reverse=True)


def _texts_with_examples(examples: Texts) -> Iterator[tuple[tuple[str | bytes, ...], str]]:
    """Yield each text that is not blank, with all the cells of its example."""
    for example in examples:
        cells = (example,) if isinstance(example, str) else tuple(example)
        for cell in cells:
            if isinstance(cell, str) and (text := cell.strip()[:LONGEST_TEXT]):
                yield cells, text
