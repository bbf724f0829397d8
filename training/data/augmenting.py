"""New texts made from the given ones, for a teacher to answer (Tang et al. 2019).

They need not be good sentences, nor keep their label: they only show the student what the teacher
makes of each word in new company.
"""

import random
from collections.abc import Sequence

import regex

from zoo_io.tables.cells import Example
from zoo_io.text.scripts import UNSPACED

WORD = regex.compile(rf"\s*(?:[{UNSPACED}]\p{{M}}*|[^\s{UNSPACED}]+)")  # with the space before it
DROPPED_SHARE, REPLACED_SHARE = 0.15, 0.15  # of a text's words
SPLICED_SHARE, CROPPED_SHARE = 0.35, 0.15  # of the new texts
ATTEMPTS = 3  # for each text that is wanted, since a few short texts have few variations


def augmented(
    inputs: Sequence[Example], count: int, texts: int, seed: int, whole_words: bool = False
) -> list[Example]:
    """Return up to `count` new and distinct inputs, in which the first `texts` fields are changed.

    With `whole_words`, only spaces divide a text.
    """
    chance = random.Random(seed)
    split = (lambda text: [f" {word}" for word in text.split(" ")]) if whole_words else WORD.findall
    words = [[split(f" {text}") for text in row[:texts]] for row in inputs]
    made: dict[Example, None] = {}
    given = set(inputs)
    for attempt in range(ATTEMPTS * count if inputs else 0):
        if len(made) == count:
            break
        place = attempt % len(inputs) if count >= len(inputs) else chance.randrange(len(inputs))
        others = [chance.choice(words) for _ in range(2)]
        changed = [
            "".join(_changed(own, others[0][side], others[1][side], chance)).strip()
            for side, own in enumerate(words[place])
        ]
        row = (*changed, *inputs[place][texts:])
        if all(changed) and row not in given:
            made[row] = None
    return list(made)


def _changed(
    words: list[str], spliced: list[str], replacing: list[str], chance: random.Random
) -> list[str]:
    """Join a text to part of another or crop it, and then drop and replace some words."""
    kind = chance.random()
    if kind < SPLICED_SHARE:
        words = words[: chance.randint(0, len(words))] + spliced[chance.randint(0, len(spliced)) :]
    elif kind < SPLICED_SHARE + CROPPED_SHARE:
        start = chance.randint(0, len(words) // 2)
        words = words[start : start + chance.randint(len(words) // 3, len(words))]
    return [
        chance.choice(replacing) if replacing and chance.random() < REPLACED_SHARE else word
        for word in words
        if chance.random() >= DROPPED_SHARE
    ]
