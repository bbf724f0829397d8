"""Faults of translations that a score does not explain, found from the text alone."""

import re
from collections.abc import Sequence
from typing import Any

from savedmodels.systems import TestSet
from zoo_io.text.placeholders import placeholders

# Lengths are in bytes of UTF-8, of which a sentence takes a similar number in most scripts.
PHRASE_BYTES = 8
FEWEST_REPEATS = 12
REPEATED_SHARE = 0.3
LENGTH_FACTOR, LENGTH_SLACK_BYTES = 2, 30
LISTED_LINES = 8
# A full stop or comma that stands alone, or the subword marks of subword-nmt and SentencePiece.
TOKENISED = re.compile(r"\S [.,](?: |$)|@@ |▁")


def translation_faults(test: TestSet, outputs: Sequence[str]) -> dict[str, Any]:
    """Return a translator's `details`: its runaway and tokenised lines, and lost placeholders."""
    runaway = [
        line + 1 for line, output in enumerate(outputs) if ran_away(output, originals(test, line))
    ]
    found = {
        "runaway": len(runaway),
        "runaway_lines": runaway[:LISTED_LINES],
        "tokenised": count_tokenised(outputs),
    }
    if test.placeholder:
        found |= _lost_placeholders(test.placeholder, test.sources, outputs)
    return found


def originals(test: TestSet, line: int) -> list[str]:
    """Return the source and the references of one line, counted from 0."""
    return [texts[line] for texts in (test.sources, test.references, *test.more_references)]


def ran_away(output: str, originals: Sequence[str]) -> bool:
    """Return whether an output is far longer or far more repetitive than all its `originals`.

    A loop that a length cap ended early is not long, but it is still repetitive.
    """
    written, given = output.encode(), [text.encode() for text in originals]
    if len(written) > LENGTH_FACTOR * max(map(len, given)) + LENGTH_SLACK_BYTES:
        return True
    surplus = _repeats(written) - max(FEWEST_REPEATS, REPEATED_SHARE * len(written))
    return surplus >= 0 and surplus >= max(map(_repeats, given))


def _repeats(text: bytes) -> int:
    """Count the positions at which a phrase starts that occurred earlier in the text."""
    starts = range(len(text) - PHRASE_BYTES + 1)
    return len(starts) - len({text[start : start + PHRASE_BYTES] for start in starts})


def count_tokenised(lines: Sequence[str]) -> int:
    return sum(bool(TOKENISED.search(line)) for line in lines)


def _lost_placeholders(
    pattern: str, sources: Sequence[str], outputs: Sequence[str]
) -> dict[str, int]:
    total = lost = 0
    for source, output in zip(sources, outputs, strict=True):
        given, kept = placeholders(pattern, [source]), placeholders(pattern, [output])
        total += given.total()
        lost += (given - kept).total()
    return {"placeholders": total, "lost": lost}
