"""How many characters of a text each token stands for."""

import re
from collections.abc import Iterable

# A byte-level vocabulary spells each byte as one visible character.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_OTHERS = [byte for byte in range(256) if byte not in _VISIBLE]
LETTER_OF_BYTE = [byte if byte in _VISIBLE else 256 + _OTHERS.index(byte) for byte in range(256)]
SPELT_BYTE = re.compile(r"<0x([0-9A-F]{2})>")


def characters_begun(vocabulary: Iterable[str], word_prefix: str, unknown_id: int) -> list[int]:
    """Return how many of a word's characters each id begins."""
    later_bytes = {chr(LETTER_OF_BYTE[byte]) for byte in (0x20, *range(0x80, 0xC0))}

    def count(piece: str) -> int:
        if word_prefix:  # It spells bytes, and the space before a word.
            return sum(letter not in later_bytes for letter in piece)
        if byte := SPELT_BYTE.fullmatch(piece):
            return int(not 0x80 <= int(byte[1], 16) < 0xC0)
        return len(piece.removeprefix("##").strip("\u2581 "))

    return [1 if number == unknown_id else count(piece) for number, piece in enumerate(vocabulary)]
