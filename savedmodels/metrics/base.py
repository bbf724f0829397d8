"""Metrics as sums of per-sentence statistics, which is the form that a bootstrap needs."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
import sacrebleu

from savedmodels.metrics.images import Frechet, Rarest, Sure, probabilities_of
from savedmodels.metrics.labels import Accuracy, Counted, EntityF1, MacroF1, TagAccuracy
from savedmodels.metrics.text import BitsPerByte, BracketF1, CompleteMatch, Perplexity
from savedmodels.metrics.translation import (
    ExactMatch,
    SacreMetric,
    bleu_tokenizer,
    make_bleu,
    too_short_for_bleu,
)
from savedmodels.tasks.forecast.windows import MeanError
from zoo_io.annotations.tagged import are_entities
from zoo_io.errors import InputError
from zoo_io.options import unknown

if TYPE_CHECKING:
    from savedmodels.results import Row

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
    "language-model": {"perplexity": "Perplexity", "bits_per_byte": "Bits per byte"},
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


def heading(task: str, name: str, rows: Sequence["Row"]) -> str:
    """Return a metric's label, with perplexity's unit if it is the same in all these rows."""
    units = {row.details.get("perplexity_unit") for row in rows if row.details} - {None}
    label = LABELS[task][name]
    return f"{label} per {units.pop()}" if name == "perplexity" and len(units) == 1 else label


def merit(name: str, score: float) -> float:
    """Return the score, negated if lower is better for this metric."""
    return -score if name in LOWER_IS_BETTER else score


def decimals(name: str, score: float) -> int:
    """Errors in the data's units, which may be of any size, get four digits."""
    if name in LABELS["forecast"]:
        return max(3 - math.floor(math.log10(score)), 0) if 0 < score < math.inf else 1
    return 3 if name == "bits_per_byte" else 1


class Metric(Protocol):
    test: str  # the paired test that suits it

    def statistics(self, outputs: Sequence[str], references: Sequence[str]) -> np.ndarray:
        """Return one row of counts for each example."""

    def score(self, totals: np.ndarray) -> float:
        """Return the score of the examples whose rows of counts were summed to `totals`."""

    def signature(self) -> str:
        """Return the settings that are needed to get the same score again."""


def make_metrics(
    task: str = "translate",
    references: Sequence[str] = (),
    outputs: Iterable[str] = (),
    more: Sequence[Sequence[str]] = (),
) -> dict[str, Metric]:
    """Return the task's metrics that apply to a test set, by name.

    `references` must be the whole test set's, since they decide BLEU's tokenizer and perplexity's
    unit. `more` holds further references, and `outputs` every answer that will be scored.
    """
    if task == "classify":
        return {"f1": MacroF1([*references, *outputs]), "accuracy": Accuracy()}
    if task == "tag":
        entities = are_entities(tag for line in references for tag in line.split())
        return {**({"f1": EntityF1()} if entities else {}), "accuracy": TagAccuracy()}
    if task == "pretrain":
        masked = Counted(0, f"masked:15%|mask-seed:{MASK_SEED}")
        return {"accuracy": masked, "commonest": Counted(2, "of:all-pieces")}
    if task == "language-model":
        return {"perplexity": Perplexity(references), "bits_per_byte": BitsPerByte()}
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
        "bleu": SacreMetric(make_bleu(references), more),
        "chrf": SacreMetric(sacrebleu.CHRF(), more),
        "exact_match": ExactMatch(more),
    }


def applicable_metrics(task: str, references: Sequence[str]) -> list[str]:
    """Return the metrics that can decide a comparison on these references, the default first."""
    names = [name for name in make_metrics(task, references) if name != "commonest"]
    if task == "translate" and (
        too_short_for_bleu(references) or bleu_tokenizer(references) == "char"
    ):
        # BLEU over single characters sees at most four in a row, and chrF sees six.
        names.sort(key=lambda name: name != "chrf")
    return names


def choose_metric(task: str, name: str | None, references: Sequence[str]) -> str:
    """Check that the metric `name` applies to these references, or for None return the default."""
    possible = applicable_metrics(task, references)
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
    """Explain why even perfect output would score zero by this metric, if it would."""
    if name != "bleu" or not too_short_for_bleu(references):
        return None
    words = "words" if bleu_tokenizer(references) == "13a" else "characters"
    return (
        f"BLEU is 0 for every model, since no reference has four {words}. "
        "Read chrF or exact match, or make one of them the `metric` or --metric."
    )
