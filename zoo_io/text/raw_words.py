"""What counts as a word in raw text, for a tagger of entities.

RE2 (in TensorFlow's ops) and `regex` read these patterns alike, so training and exports agree.
"""

import regex

from zoo_io.text.scripts import UNSPACED

SPACE = r"\t-\r\x85\p{Z}"
RUN = rf"(?:[^\P{{L}}{UNSPACED}]|\p{{N}}|\p{{M}})+"  # of letters and digits
CHARACTER = rf"[^{SPACE}]\p{{M}}*"
# A run, or else one character: a mark of punctuation, or one of a script without spaces.
SMALLEST_WORD = rf"{RUN}|{CHARACTER}"
WORD = "|".join(
    [
        rf"https?://[^{SPACE}]*[^{SPACE}\p{{P}}]/?",
        r"(?:[A-Za-z]\.){2,}",  # U.S.
        r"['’]s\b",
        rf"{RUN}(?:[.&@_]{RUN})*",  # AT&T, example.org, 3.5
        CHARACTER,
    ]
)

# In RE2, only ASCII letters make a word boundary.
_WORD = regex.compile(WORD.replace(r"\b", r"(?![0-9A-Za-z_])"))


def word_spans(text: str) -> list[tuple[int, int]]:
    """Return where each word starts and ends, in characters."""
    return [match.span() for match in _WORD.finditer(text)]
