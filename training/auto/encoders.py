"""The pretrained encoders that `auto` chooses from, and which of them suits a text's language."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import regex

from zoo.pretrained import hub, open_source, pinned
from zoo_io.errors import InputError
from zoo_io.text.scripts import split_words

PERMISSIVE = ("apache-2.0", "mit", "bsd-2-clause", "bsd-3-clause")

log = logging.getLogger(__name__)


class Pretrained(NamedTuple):
    name: str
    megabytes: float
    licence: str
    cost: float = 1.0  # of a token, as a multiple of the English encoder's


ENGLISH = Pretrained("sentence-transformers/all-MiniLM-L6-v2", 91, "apache-2.0", 1.0)
MULTILINGUAL = Pretrained(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 480, "apache-2.0", 2.0
)
LARGER_ENGLISH = Pretrained("sentence-transformers/all-distilroberta-v1", 331, "apache-2.0", 3.6)
# Those that a task's drafting may name.
DRAFTED = {
    model.name: model
    for model in (
        MULTILINGUAL,
        Pretrained("google-t5/t5-small", 242, "apache-2.0"),
        Pretrained("google/flan-t5-small", 308, "apache-2.0"),
        Pretrained("distilbert/distilbert-base-cased-distilled-squad", 261, "apache-2.0"),
    )
}


class UnavailableError(Exception):
    """An encoder cannot be used. The message completes "It was left out, since"."""


def fetch(encoder: Pretrained) -> str:
    """Name the download, make sure that the cache has it, and return it as `NAME@COMMIT`."""
    log.info(
        f"Fetching {encoder.name}, unless it is in the cache: {encoder.megabytes:,.0f} MB, "
        f"under the licence {encoder.licence}."
    )
    try:
        source = pinned(encoder.name)
        licence = hub.licence_of(source) or encoder.licence
        if licence not in PERMISSIVE:
            raise UnavailableError(f"the licence of {encoder.name} is now {licence}")
        open_source(source, {})
    except InputError as error:
        log.warning(str(error))
        raise UnavailableError(
            f"{encoder.name} is not in the cache, and could not be downloaded"
        ) from error
    return source


def english_share(source: str, texts: Iterable[str]) -> float:
    """Return the share of the texts' words that are whole in the English encoder's vocabulary."""
    listed = (hub.locate(source, hub.WITHOUT_WEIGHTS) / "vocab.txt").read_text(encoding="utf-8")
    known = set(filter(str.isascii, listed.split()))
    pieces = (piece for text in texts for piece in split_words(text.lower()))
    words = [word for piece in pieces for word in regex.findall(r"[\p{L}\p{M}]+", piece)]
    return sum(word in known for word in words) / len(words) if words else 1.0
