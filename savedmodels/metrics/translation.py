"""Metrics of translations, as sums of per-sentence statistics."""

from collections.abc import Iterator, Sequence

import numpy as np
import regex
import sacrebleu

from savedmodels.metrics.base import Scorer
from zoo_io.text.scripts import split_words

HAN = regex.compile(r"\p{Han}")
OTHER_UNSPACED = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# Split at spaces, a Chinese line is one word, and BLEU all but ignores it. So a small share of
# such text in a mixed test set is enough to need another tokenizer.
UNSPACED_SHARE = 0.25  # of the words, where each such character is a word
# Chinese may quote a Japanese name, but even formal Japanese has a kana for every few kanji.
FEWEST_HAN_PER_OTHER = 10


def real_references(references: Sequence[str]) -> list[str]:
    """Return one line's references without the blank ones, or one blank if it has no other."""
    return [reference for reference in references if reference.strip()] or [""]


def bleu_tokenizer(references: Sequence[str]) -> str:
    """Return the name of the sacreBLEU tokenizer that suits the references' script.

    Chinese gets `zh`, as in sacreBLEU. That one leaves runs of kana or Thai letters whole, so
    the other scripts without spaces get `char`, which needs no dictionary.
    """
    han = other = words = 0
    for reference in references:
        words += len(split_words(reference))
        if not reference.isascii():
            han += len(HAN.findall(reference))
            other += len(OTHER_UNSPACED.findall(reference))
    if han + other <= UNSPACED_SHARE * words:
        return "13a"
    return "zh" if han >= FEWEST_HAN_PER_OTHER * other else "char"


def make_bleu(references: Sequence[str]) -> sacrebleu.BLEU:
    # `force` turns off sacreBLEU's log of tokenised output, for which the report has a warning.
    return sacrebleu.BLEU(force=True, tokenize=bleu_tokenizer(references))


def too_short_for_bleu(references: Sequence[str]) -> bool:
    """Return whether even perfect output would score 0, since no reference holds a 4-gram."""
    bleu = make_bleu(references)
    return all(len(bleu.tokenizer(text).split()) < bleu.max_ngram_order for text in references)


class SacreScorer(Scorer):
    """One of sacreBLEU's metrics. `more` holds further references, a sequence for each file."""

    paired_test = "bootstrap"

    def __init__(
        self, metric: sacrebleu.metrics.base.Metric, more: Sequence[Sequence[str]]
    ) -> None:
        self._metric, self._more = metric, more

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.array(list(self._line_statistics(outputs, references)), float)

    def _line_statistics(
        self, outputs: Sequence[str], references: Sequence[str]
    ) -> Iterator[list[int]]:
        # sacreBLEU holds the n-grams of all the references that it is given at once, which for
        # chrF takes 50 KB a line. So it is given one line at a time.
        reference_counts = set()
        for output, *given in zip(outputs, references, *self._more, strict=True):
            real = real_references(given)
            reference_counts.add(len(real))
            yield from self._metric._extract_corpus_statistics([output], [[text] for text in real])
        # For the signature, in which -1 stands for a number that varies.
        self._metric.num_refs = reference_counts.pop() if len(reference_counts) == 1 else -1

    def score(self, totals: np.ndarray) -> float:
        return float(self._metric._compute_score_from_stats(totals.tolist()).score)

    def signature(self) -> str:
        return self._metric.get_signature().format()


class ExactMatch(Scorer):
    """The share of outputs that equal one of their references, outer spaces aside."""

    paired_test = "bootstrap"

    def __init__(self, more: Sequence[Sequence[str]]) -> None:
        self._more = more

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        matches = [
            output.strip() in map(str.strip, real_references(given))
            for output, *given in zip(outputs, references, *self._more, strict=True)
        ]
        return np.array([(match, 1) for match in matches], float)

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals[0] / totals[1])

    def signature(self) -> str:
        return "case:mixed|strip:yes"
