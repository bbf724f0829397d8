"""Telling the few languages apart that the pretrained writers and readers of `auto` know."""

import collections
import itertools
from collections.abc import Iterable

import regex

NAMES = {"en": "English", "de": "German", "fr": "French", "ro": "Romanian"}
# Common words that each of them shares with few other languages.
MARKERS = {
    "en": "the and with are you this that was have for from not your to it",
    "de": "der und ist ein eine einem einer mit nicht auf das sie ich für von wird",
    "fr": "les est une et dans des pour avec du vous pas sur au ce sont",
    "ro": "și şi în este cu pentru că pe să sunt din nu care",
}
SMALLEST_SHARE = 0.07  # of all words
FEWEST_MARKERS = 8
# Texts from a template have few different markers, so those must be a larger share.
TEMPLATE_SHARE, FEWEST_TEMPLATE_MARKERS = 0.2, 2
SAMPLED_TEXTS = 2000


def language_of(texts: Iterable[str]) -> str | None:
    """Return the code of the texts' language, or None if it is none of `NAMES`."""
    sample = " ".join(text[:1000] for text in itertools.islice(texts, SAMPLED_TEXTS))
    counts = collections.Counter(regex.findall(r"\p{L}+", sample.lower()))
    found = {code: [counts[word] for word in words.split()] for code, words in MARKERS.items()}
    code = max(found, key=lambda code: sum(found[code]))
    markers, share = sum(map(bool, found[code])), sum(found[code]) / max(counts.total(), 1)
    is_prose = markers >= FEWEST_MARKERS and share >= SMALLEST_SHARE
    is_template = markers >= FEWEST_TEMPLATE_MARKERS and share >= TEMPLATE_SHARE
    return code if is_prose or is_template else None
