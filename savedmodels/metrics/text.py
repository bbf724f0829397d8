"""Metrics of language models, trees and word alignments, as sums of per-example statistics."""

import math
from collections.abc import Sequence

import numpy as np

from savedmodels.metrics.base import Scorer, Share
from zoo_io.annotations.links import parse_links
from zoo_io.annotations.trees import brackets, plain_tree
from zoo_io.text.scripts import is_unspaced

LONGEST_MEAN_WORD = 25  # characters. Longer ones mean that spaces do not divide a text into words.
# Only a broken model gets here. The score must fit a float32, in which TensorBoard logs it.
LARGEST_PERPLEXITY = 1e30


def _costs(outputs: Sequence[str]) -> list[float]:
    """A language model's output for a passage starts with its log-probability."""
    return [-float(line.split()[0]) for line in outputs]


def _count_words(passage: str) -> int:
    return len(passage.split()) + passage.count("\n")


def perplexity_unit(passages: Sequence[str]) -> str:
    """Return "word" for text that spaces divide into words, and "character" for any other."""
    too_long = sum(map(len, passages)) > LONGEST_MEAN_WORD * sum(map(_count_words, passages))
    return "character" if too_long or is_unspaced(passages) else "word"


class Perplexity(Scorer):
    """exp(-log-probability / units), where the test set decides if units are words or characters.

    A line's end counts as one unit, as in papers on WikiText.
    """

    def __init__(self, references: Sequence[str]) -> None:
        self.unit = perplexity_unit(references)

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        count = _count_words if self.unit == "word" else len
        return np.column_stack([_costs(outputs), [count(passage) for passage in references]])

    def score(self, totals: np.ndarray) -> float:
        return math.exp(min(totals[0] / totals[1], math.log(LARGEST_PERPLEXITY)))

    def signature(self) -> str:
        return f"unit:{self.unit}|line-ends:counted"


class BitsPerByte(Scorer):
    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.column_stack([_costs(outputs), [len(text.encode()) for text in references]])

    def score(self, totals: np.ndarray) -> float:
        return float(totals[0] / totals[1] / math.log(2))

    def signature(self) -> str:
        return "encoding:utf-8"


class BracketF1(Share):
    """Labelled, as evalb has it with COLLINS.prm. The reference says what is punctuation."""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.array([self.counts(*pair) for pair in zip(outputs, references, strict=True)])

    def counts(self, output: str, reference: str) -> tuple[float, float]:
        right = plain_tree(reference, "the reference")
        tags = [tag for _, tag in right.pos()]
        said, wanted = brackets(plain_tree(output, "the output"), tags), brackets(right, tags)
        return 2.0 * (said & wanted).total(), said.total() + wanted.total()

    def signature(self) -> str:
        return "evalb:collins|punctuation:reference"


class CompleteMatch(BracketF1):
    """The share of trees whose brackets are all right."""

    def counts(self, output: str, reference: str) -> tuple[float, float]:
        matched, both = super().counts(output, reference)
        return float(matched == both), 1


class AlignmentError(Share):
    """1 - (|A ∩ sure| + |A ∩ possible|) / (|A| + |sure|)      (Och and Ney 2003)"""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        rows = []
        for output, reference in zip(outputs, references, strict=True):
            (_, said), (sure, possible) = parse_links(output), parse_links(reference)
            both = len(said) + len(sure)
            rows.append((both - len(said & sure) - len(said & possible), both))
        return np.array(rows, float)

    def signature(self) -> str:
        return "target:reference|links:one-per-target-word"
