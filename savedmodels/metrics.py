"""Metrics as sums of per-sentence statistics, which is the form that a bootstrap needs."""

import heapq
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import sacrebleu

LABELS = {"bleu": "BLEU", "chrf": "chrF", "exact_match": "Exact match"}


class Metric(Protocol):
    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """One row of counts for each sentence."""

    def score(self, totals: np.ndarray) -> float:
        """From the sum of some rows; 0 to 100."""

    def signature(self) -> str:
        """What is needed to get the same score again."""


class SacreMetric:
    """One of sacreBLEU's metrics with its default settings."""

    def __init__(self, metric: sacrebleu.metrics.base.Metric) -> None:
        self._metric = metric

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.array(self._metric._extract_corpus_statistics(outputs, [references]), float)

    def score(self, totals: np.ndarray) -> float:
        return float(self._metric._compute_score_from_stats(totals.tolist()).score)

    def signature(self) -> str:
        return self._metric.get_signature().format()


class ExactMatch:
    """The share of outputs that equal their reference, outer spaces aside."""

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        pairs = zip(outputs, references, strict=True)
        return np.array([(one.strip() == other.strip(), 1) for one, other in pairs], float)

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals[0] / totals[1])

    def signature(self) -> str:
        return "case:mixed|strip:yes"


def make_metrics() -> dict[str, Metric]:
    return {
        "bleu": SacreMetric(sacrebleu.BLEU()),
        "chrf": SacreMetric(sacrebleu.CHRF()),
        "exact_match": ExactMatch(),
    }


def corpus_score(name: str, outputs: Sequence[str], references: Sequence[str]) -> float:
    metric = make_metrics()[name]
    return metric.score(metric.statistics(outputs, references).sum(axis=0))


def blindness(name: str, references: Sequence[str]) -> str | None:
    """Why even perfect output would score zero, if it would: BLEU needs four words in a row."""
    longest = heapq.nlargest(20, references, key=lambda reference: len(reference.split()))
    if name != "bleu" or corpus_score(name, longest, longest) > 0:
        return None
    return (
        "BLEU is 0 for every model, since no reference has four words. "
        "Read chrF or exact match, or make one of them the metric."
    )
