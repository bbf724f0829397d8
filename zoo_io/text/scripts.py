"""Scripts that put no spaces between words, such as those of Chinese, Japanese and Thai."""

import itertools
from collections.abc import Iterable

import regex

# The inside of a character class, which RE2 (in TensorFlow's ops) and `regex` both read. The two
# marks at the end lengthen a kana's vowel, and belong to no script of their own.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ"
SAMPLED_TEXTS = 10_000

_CHARACTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*")


def split_words(text: str) -> list[str]:
    """Split a text at spaces, and around each character of a script without spaces."""
    return text.split() if text.isascii() else _CHARACTER.sub(r" \g<0> ", text).split()


def is_unspaced(texts: Iterable[str]) -> bool:
    """Return whether the texts are mostly in scripts without spaces, judging by the first ones."""
    characters = words = 0
    for text in itertools.islice(texts, SAMPLED_TEXTS):
        characters += len(_CHARACTER.findall(text))
        words += len(split_words(text))
    return 2 * characters > words
