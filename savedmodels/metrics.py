"""Metrics as sums of per-sentence statistics, which is the form that a bootstrap needs."""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np
import sacrebleu

from savedmodels.forecasts import MeanError
from savedmodels.image_metrics import Frechet, Rarest, Sure, probabilities_of
from savedmodels.label_metrics import Accuracy, Counted, EntityF1, MacroF1, TagAccuracy
from savedmodels.text_metrics import BitsPerByte, BracketF1, CompleteMatch, Perplexity
from zoo.data.tagged import are_entities
from zoo.errors import InputError
from zoo.options import unknown

# Each task's metrics, and what they are called in print.
LABELS = {
    "translate": {
        "bleu": "BLEU",
        "chrf": "chrF",
        "exact_match": "Exact match",
        "aer": "Alignment error",
    },
    "classify": {"f1": "Macro-F1", "accuracy": "Accuracy"},
    "tag": {"f1": "Entity F1", "accuracy": "Accuracy"},
    "pretrain": {"accuracy": "Masked accuracy", "commonest": "Commonest piece"},
    "language-model": {"perplexity": "Perplexity per word", "bits_per_byte": "Bits per byte"},
    "parse": {"f1": "Bracket F1", "exact_match": "Complete match"},
    "forecast": {"mae": "MAE", "rmse": "RMSE"},
    "generate-images": {
        "frechet": "Fréchet distance",
        "sure": "Sure, %",
        "rarest": "Rarest label, %",
    },
}
LOWER_IS_BETTER = ("perplexity", "bits_per_byte", "aer", "mae", "rmse", "frechet")
UNITS = {
    "translate": "lines",
    "classify": "examples",
    "tag": "sentences",
    "pretrain": "lines",
    "language-model": "passages",
    "parse": "sentences",
    "forecast": "windows",
    "generate-images": "images",
}
MASK_SEED = 1


def merit(name: str, score: float) -> float:
    """Higher is better."""
    return -score if name in LOWER_IS_BETTER else score


def decimals(name: str, score: float) -> int:
    """Errors in the data's units, which may be of any size, get four digits."""
    if name in LABELS["forecast"]:
        return max(3 - math.floor(math.log10(score)), 0) if 0 < score < math.inf else 1
    return 3 if name == "bits_per_byte" else 1


class Metric(Protocol):
    test: str  # the paired test that suits it

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """One row of counts for each sentence."""

    def score(self, totals: np.ndarray) -> float:
        """From the sum of some rows."""

    def signature(self) -> str:
        """What is needed to get the same score again."""


class SacreMetric:
    """One of sacreBLEU's metrics with its default settings."""

    test = "bootstrap"

    def __init__(
        self, metric: sacrebleu.metrics.base.Metric, more: Sequence[Sequence[str]]
    ) -> None:
        self._metric, self._more = metric, more

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        return np.array(
            self._metric._extract_corpus_statistics(outputs, [references, *self._more]), float
        )

    def score(self, totals: np.ndarray) -> float:
        return float(self._metric._compute_score_from_stats(totals.tolist()).score)

    def signature(self) -> str:
        return self._metric.get_signature().format()


class ExactMatch:
    """The share of outputs that equal a reference of theirs, outer spaces aside."""

    test = "bootstrap"

    def __init__(self, more: Sequence[Sequence[str]]) -> None:
        self._more = more

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        lines = zip(outputs, references, *self._more, strict=True)
        return np.array([(one.strip() in map(str.strip, right), 1) for one, *right in lines], float)

    def score(self, totals: np.ndarray) -> float:
        return float(100 * totals[0] / totals[1])

    def signature(self) -> str:
        return "case:mixed|strip:yes"


def make_metrics(
    task: str = "translate",
    references: Sequence[str] = (),
    outputs: Iterable[str] = (),
    more: Sequence[Sequence[str]] = (),
) -> dict[str, Metric]:
    """Those that apply to these references, and `more`. `outputs` are all that will be scored."""
    if task == "classify":
        return {"f1": MacroF1([*references, *outputs]), "accuracy": Accuracy()}
    if task == "tag":
        entities = are_entities(" ".join(references).split())
        return {**({"f1": EntityF1()} if entities else {}), "accuracy": TagAccuracy()}
    if task == "pretrain":
        masked = Counted(0, f"masked:15%|mask-seed:{MASK_SEED}")
        return {"accuracy": masked, "commonest": Counted(2, "of:all-pieces")}
    if task == "language-model":
        return {"perplexity": Perplexity(), "bits_per_byte": BitsPerByte()}
    if task == "parse":
        return {"f1": BracketF1(), "exact_match": CompleteMatch()}
    if task == "generate-images":
        labelled = probabilities_of(references[:1]).size
        return {
            "frechet": Frechet(references),
            **({"sure": Sure(), "rarest": Rarest()} if labelled else {}),
        }
    if task == "forecast":
        return {"mae": MeanError(1), "rmse": MeanError(2)}
    return {
        "bleu": SacreMetric(sacrebleu.BLEU(force=True), more),
        "chrf": SacreMetric(sacrebleu.CHRF(), more),
        "exact_match": ExactMatch(more),
    }


def choose_metric(task: str, name: str | None, references: Sequence[str]) -> str:
    """`name` if it applies, or by default the first that does."""
    possible = [one for one in make_metrics(task, references) if one != "commonest"]
    if name == "f1" and task == "tag" and name not in possible:
        raise InputError("metric: f1 needs entity tags, such as B-PER and I-PER. Use accuracy.")
    if name is not None and name not in possible:
        raise unknown("metric", name, possible)
    return name or possible[0]


def corpus_score(
    name: str, outputs: Sequence[str], references: Sequence[str], task: str = "translate"
) -> float:
    metric = make_metrics(task, references, outputs)[name]
    return metric.score(metric.statistics(outputs, references).sum(axis=0))


def blindness(name: str, references: Sequence[str]) -> str | None:
    """Why even perfect output would score zero, if it would: BLEU needs four words in a row."""
    longest = heapq.nlargest(20, references, key=lambda reference: len(reference.split()))
    if name != "bleu" or corpus_score(name, longest, longest) > 0:
        return None
    return (
        "BLEU is 0 for every model, since no reference has four words. "
        "Read chrF or exact match, or make one of them the `metric` or --metric."
    )
