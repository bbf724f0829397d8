"""SQuAD's F1 and exact match (Rajpurkar et al. 2016)."""

import collections
import re
import string
from collections.abc import Callable, Sequence

import numpy as np
import regex

from savedmodels.metrics.base import Share
from zoo_io.annotations.questions import Answers
from zoo_io.text.scripts import split_words

# SQuAD's script drops ASCII's punctuation. That of Chinese and Japanese goes too, as in MLQA's.
PUNCTUATION = regex.compile(rf"[{re.escape(string.punctuation)}]|(?=[\u3000-\uffff])\p{{P}}")
ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def normalized(answer: str) -> list[str]:
    """Return its words. In a script without spaces, each character is one."""
    return split_words(ARTICLES.sub(" ", PUNCTUATION.sub("", answer.lower())))


def word_f1(said: list[str], right: list[str]) -> float:
    shared = (collections.Counter(said) & collections.Counter(right)).total()
    return 2 * shared / (len(said) + len(right)) if said or right else 1.0


def exact_match(said: list[str], right: list[str]) -> float:
    return float(said == right)


class SquadScorer(Share):
    """The mean over the questions of the best agreement with any of the right answers."""

    paired_test = "bootstrap"

    def __init__(self, agreement: Callable[[list[str], list[str]], float]) -> None:
        self._agreement = agreement

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        def best(output: str, reference: str) -> float:
            rights = list(filter(None, map(normalized, Answers.from_json(reference).text))) or [[]]
            return max(self._agreement(normalized(output), right) for right in rights)

        return np.array([(best(*pair), 1) for pair in zip(outputs, references, strict=True)])

    def signature(self) -> str:
        return "squad|unspaced:characters"
