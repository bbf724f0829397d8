"""How often the verdict and the advice are wrong, on simulated systems whose true scores are known.

python benchmarks/verdicts.py [--only advice|winners] [--comparisons 1000]

`advice`: how often a cheaper model is advised over the top scorer, when it is truly worse by the
margin (which must happen at most 5% of the time), and when it is truly as good.
`winners`: how often a winner is named among four systems, of which some are equal.
"""

import argparse
import dataclasses
import functools
from collections.abc import Callable

from savedmodels.metrics.base import ERRORS, POINTS
from savedmodels.tasks.registry import SCORING

import zoo  # noqa: F401  # isort: skip (it must come before TensorFlow)
import numpy as np
import scipy.signal
import scipy.stats

from savedmodels.metrics.base import Scorer
from savedmodels.metrics.labels import Accuracy, MacroF1
from savedmodels.stats.advice import within_margin
from savedmodels.stats.comparing import compare
from savedmodels.stats.intervals import LEVEL
from savedmodels.stats.significance import RESAMPLES, ResampledScore
from savedmodels.tasks.forecast.windows import ForecastError, as_lines

Generator = np.random.Generator


@dataclasses.dataclass(frozen=True)
class Answers:
    """A classifier's accuracy. Rates are shares of the examples."""

    examples: int
    shared_errors: float  # those that every model makes
    own_errors: float  # those of the best model alone
    margin: float = 1
    cheaper: int = 1
    seeds: int = 1
    seed_spread: float = 0  # the standard deviation of a seed's own error rate

    name = "accuracy"
    metric = Accuracy()

    def statistics(self, chance: Generator, worse: bool) -> np.ndarray:
        """Return [models, seeds, examples, 2]. The first model is the truly best one."""
        shape = (1 + self.cheaper, self.seeds, self.examples)
        rates = self.own_errors + chance.normal(0, self.seed_spread, (*shape[:2], 1))
        rates[1:] += worse * self.margin / 100
        # On half of the examples, a model's seeds share their luck.
        luck = chance.random(shape)
        luck[..., ::2] = luck[:, :1, ::2]
        shared = chance.random(self.examples) < self.shared_errors
        right = ~shared & (luck * (1 - self.shared_errors) >= rates)
        return np.stack([right, np.ones(shape)], -1)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        return 100 * totals[..., 0] / totals[..., 1]

    def __str__(self) -> str:
        accuracy = 100 * (1 - self.shared_errors - self.own_errors)
        return (
            f"{self.examples:,} examples, accuracy {accuracy:g}, {self.own_errors:.1%} own errors"
        )


@dataclasses.dataclass(frozen=True)
class LuckyTwin(Answers):
    """A second costly model, only half the margin better than the cheap one and much like it.

    Where luck makes it the top scorer, the cheap one is close to the top, yet worse than the best.
    """

    def statistics(self, chance: Generator, worse: bool) -> np.ndarray:
        best, cheap = super().statistics(chance, worse)
        twin = cheap.copy()
        mended = chance.random(self.examples) * (self.shared_errors + self.own_errors)
        twin[:, mended < worse * self.margin / 200, 0] = 1
        return np.stack([best, twin, cheap])

    def __str__(self) -> str:
        return f"{super().__str__()}, a costly twin"


@dataclasses.dataclass(frozen=True)
class Translations:
    """BLEU of outputs as long as their references. A worse model fails on a few whole lines."""

    lines: int
    own_share: float  # of the lines; on the rest all models agree, as two precisions mostly do
    margin: float = 1
    cheaper: int = 1
    seeds: int = 1

    name = "bleu"
    metric = SCORING["translate"].scorers(())["bleu"]
    precisions = np.array([0.65, 0.42, 0.28, 0.19])  # of n-grams, for a BLEU of 34.7

    def statistics(self, chance: Generator, worse: bool) -> np.ndarray:
        shape = (1 + self.cheaper, self.seeds, self.lines, 1)
        ngrams = chance.geometric(1 / 12, (self.lines, 1)) + 3 - np.arange(4)
        quality = chance.uniform(0.5, 1.5, shape)
        matches = chance.binomial(ngrams, quality * self.precisions)
        matches = np.where(chance.random(shape) < self.own_share, matches, matches[0])
        failing = worse * self.margin / (100 * scipy.stats.gmean(self.precisions))
        matches[1:] *= chance.random(shape)[1:] >= failing
        return np.concatenate(np.broadcast_arrays(matches, ngrams), -1)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        return 100 * np.prod(totals[..., :4] / totals[..., 4:], -1) ** 0.25

    def __str__(self) -> str:
        return f"{self.lines:,} lines, BLEU 35, {self.own_share:.0%} own outputs"


@dataclasses.dataclass(frozen=True)
class RareLabel:
    """Macro-F1 of two labels. The best model is perfect, and the others miss some rare examples."""

    examples: int
    rare: float
    margin: float = 1
    cheaper: int = 1
    seeds: int = 1

    name = "f1"
    metric = MacroF1(["common", "rare"])

    @functools.cached_property
    def missed(self) -> float:
        """The share of rare examples that a model must miss to lose the margin."""
        shares = np.linspace(0, 1, 1001)
        totals = self._columns(self.rare, self.rare * (1 - shares))
        return float(np.interp(self.margin, 100 - self.scores(totals), shares))

    def _columns(self, rare: np.ndarray | float, found: np.ndarray) -> np.ndarray:
        columns = np.broadcast_arrays(1 - rare, found, 2 - rare - found, rare + found)
        return np.stack(columns, -1)

    def statistics(self, chance: Generator, worse: bool) -> np.ndarray:
        rare = 1.0 * (chance.random(self.examples) < self.rare)
        found = chance.random((1 + self.cheaper, self.seeds, self.examples)) >= worse * self.missed
        found[0] = True
        return self._columns(rare, rare * found)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        hits, both = totals[..., :2], totals[..., 2:]
        return 100 * (2 * hits / np.maximum(both, 1e-9)).sum(-1) / (both > 0).sum(-1)

    def __str__(self) -> str:
        return f"{self.examples:,} examples, macro-F1, a label of {self.rare:.0%}"


@dataclasses.dataclass(frozen=True)
class Forecasts:
    """MAE over overlapping windows, in calm and stormy times. The best model's is truly 1."""

    windows: int
    own_share: float  # of the variance of a model's errors; the rest is common to all models
    margin: float | None = None
    cheaper: int = 1
    seeds: int = 1
    in_storms: bool = False  # whether a worse model loses only in the stormiest tenth of the time

    name = "mae"
    metric = ForecastError(1)
    horizon = 4

    @functools.cached_property
    def blocks(self) -> np.ndarray:
        """The number of windows in each block, as the metric cuts them."""
        lines = as_lines(np.zeros([self.windows, self.horizon, 1]))
        return self.metric.statistics(lines, lines)[:, 1].astype(int) // self.horizon

    def statistics(self, chance: Generator, worse: bool) -> np.ndarray:
        def drifting(memory: float, *shape: int) -> np.ndarray:
            """Return standard normal values, each correlated by `memory` with the one before."""
            shocks = chance.standard_normal((*shape, self.windows))
            shocks[..., 1:] *= np.sqrt(1 - memory**2)
            return scipy.signal.lfilter([1], [1, -memory], shocks)

        weather, own = drifting(0.9), drifting(0.75, 1 + self.cheaper, self.seeds)
        errors = np.sqrt(1 - self.own_share) * drifting(0.75) + np.sqrt(self.own_share) * own
        errors = np.abs(errors) * np.sqrt(np.pi / 2) * np.exp(0.7 * weather - 0.7**2 / 2)
        loss = self.margin or ERRORS.default_margin(1)
        errors[1:] += worse * loss * (10 * (weather > 1.2816) if self.in_storms else errors[1:])
        sums = np.add.reduceat(errors, np.cumsum(self.blocks) - self.blocks, axis=-1)
        return np.stack(np.broadcast_arrays(sums, self.blocks), -1)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        return totals[..., 0] / totals[..., 1]

    def __str__(self) -> str:
        return (
            f"{self.windows:,} windows in {len(self.blocks)} blocks, {self.own_share:.1%} own "
            f"errors{', a loss in storms only' * self.in_storms}"
        )


Scenario = Answers | Translations | RareLabel | Forecasts
SCENARIOS: list[Scenario] = [
    Answers(30, 0, 0),
    Answers(30, 0.1, 0.05, margin=20),
    Answers(130, 0, 0, margin=5, cheaper=4),
    Answers(400, 0, 0),
    Answers(700, 0.005, 0, cheaper=4),
    Answers(1000, 0.003, 0.002),
    Answers(1000, 0.1, 0.05, margin=3, cheaper=4),
    Answers(5000, 0.1, 0.03),
    Answers(5000, 0.1, 0.03, cheaper=4),
    Answers(400, 0, 0, seeds=3),
    Answers(2000, 0.1, 0.03, margin=3, seeds=2, seed_spread=0.01),
    Answers(2000, 0.1, 0.03, margin=3, seeds=3, seed_spread=0.01),
    Answers(2000, 0.1, 0.03, margin=3, cheaper=4, seeds=3, seed_spread=0.01),
    LuckyTwin(4000, 0.1, 0.05, margin=1),
    Translations(50, 1, margin=10),
    Translations(1000, 0.05),
    Translations(3000, 1, cheaper=4),
    RareLabel(500, 0.02),
    RareLabel(5000, 0.02),
    Forecasts(100, 0.1, margin=0.8),
    Forecasts(100, 0.001, in_storms=True),
    Forecasts(100, 0.001, margin=0.3, in_storms=True),
    Forecasts(100, 0.001, margin=1.2, in_storms=True),
    Forecasts(200, 0.001, margin=0.4, in_storms=True),
    Forecasts(600, 0.1, margin=0.25, cheaper=4),
    Forecasts(600, 0.1, margin=0.15, seeds=3),
    Forecasts(600, 0.001, margin=0.2, in_storms=True),
    Forecasts(20_000, 0.01),
    Forecasts(20_000, 0.001, margin=0.03, cheaper=4, in_storms=True),
]


@functools.cache
def resampling(units: int) -> np.ndarray:
    """Return how often each resample draws each example: [examples, resamples]."""
    draws = np.random.default_rng(1).multinomial(units, np.full(units, 1 / units), RESAMPLES)
    return draws.T.astype(np.float32)


def estimates(
    statistics: np.ndarray, metric: Scorer, scores: Callable[[np.ndarray], np.ndarray]
) -> list[list[ResampledScore]]:
    """Bootstrap every model and seed in one product, as `bootstrap` does one at a time."""
    *runs, units, columns = statistics.shape
    flat = statistics.swapaxes(-1, -2).reshape(-1, units).astype(np.float32)
    totals = (flat @ resampling(units)).reshape(*runs, columns, RESAMPLES).swapaxes(-1, -2)
    fields = scores(statistics.sum(-2)), scores(totals.astype(float)), statistics
    return [
        [
            ResampledScore(score, resampled, rows, units, metric.example_weight(rows))
            for score, resampled, rows in zip(*model, strict=True)
        ]
        for model in zip(*fields, strict=True)
    ]


def cheaper_advised(scenario: Scenario, count: int, worse: bool = True) -> float:
    """Return the share of comparisons in which a cheap model is advised.

    The first model is the truly best one, and the last `scenario.cheaper` are the cheap ones.
    If they are truly worse, one counts only where it is advised in spite of a lower score than the
    first model's: no rule can keep a worse model from scoring higher by luck.
    """
    chance, advised = np.random.default_rng(0), 0
    scale = ERRORS if isinstance(scenario, Forecasts) else POINTS
    for _ in range(count):
        statistics = scenario.statistics(chance, worse)
        names = [f"model {number}" for number in range(len(statistics))]
        scores = dict(zip(names, scenario.scores(statistics.sum(-2)).mean(-1), strict=True))
        ranked, cheap = scale.ranked(scores), names[-scenario.cheaper :]
        if ranked[0] in cheap:
            advised += not worse
            continue
        runs = dict(
            zip(names, estimates(statistics, scenario.metric, scenario.scores), strict=True)
        )
        margin = scenario.margin or scale.default_margin(scores[ranked[0]])
        shown = within_margin({name: runs[name] for name in ranked}, cheap, scale, margin)
        advised += any(not worse or ranked.index(name) > ranked.index(names[0]) for name in shown)
    return advised / count


def print_advice(count: int) -> None:
    print("test set | margin | cheap models | seeds | advised if worse by the margin | if as good")
    for scenario in SCENARIOS:
        shares = (f"{cheaper_advised(scenario, count, worse):.1%}" for worse in (True, False))
        settings = scenario.margin or "default", scenario.cheaper, scenario.seeds
        print(scenario, *settings, *shares, sep=" | ", flush=True)


EXAMPLES, SYSTEMS = 200, "abcd"
GAPS = [0, 0, 0, 0], [10, 10, 0, 0], [4, 0, 0, 0]


def outcomes(count: int, seeds: int, seed_noise: float, gaps: list[int]) -> tuple[float, float]:
    """The shares in which a winner is named, and in which a pair is clear.

    A run's score is its mean over 200 examples. It has the example's difficulty, the system's luck
    with that example, the seed's luck with it, and the seed's luck on all alike.

    `gaps` are in standard errors of a difference. If `a` alone is ahead, only it counts as the
    winner, and only its pair with `b`. Otherwise only pairs of equals count.
    """
    chance, named, found = np.random.default_rng(0), 0, 0
    times = chance.multinomial(EXAMPLES, np.full(EXAMPLES, 1 / EXAMPLES), RESAMPLES) / EXAMPLES
    error = np.sqrt(2 * ((1 + 1 / seeds) / EXAMPLES + seed_noise**2 / seeds))
    truth, leads = dict(zip(SYSTEMS, gaps, strict=True)), gaps[0] > gaps[1]
    for _ in range(count):
        shapes = [1, 1, EXAMPLES], [4, 1, EXAMPLES], [4, seeds, EXAMPLES]
        runs = sum(map(chance.standard_normal, shapes)) + chance.normal(
            0, seed_noise, [4, seeds, 1]
        )
        runs += error * np.reshape(gaps, [4, 1, 1])
        models = {
            SYSTEMS[n]: [ResampledScore(run.mean(), times @ run, run, EXAMPLES) for run in runs[n]]
            for n in np.argsort(-runs.mean((1, 2)))
        }
        clear = {pair: gap.p < LEVEL for pair, gap in compare(Accuracy(), models).items()}
        best, *others = models
        named += all(clear[best, other] for other in others) and (best == "a" or not leads)
        equals = (clear[a, b] for a, b in clear if truth[a] == truth[b])
        found += clear.get(("a", "b"), False) if leads else any(equals)
    return named / count, found / count


def print_winners(count: int) -> None:
    print("seeds, seed noise | a winner, and a clear pair, for each of", *GAPS)
    for seeds in (3, 5):
        for seed_noise in (0.07, 0.2):  # about the test set's own noise, and three times that
            shares = (share for one in GAPS for share in outcomes(count, seeds, seed_noise, one))
            print(seeds, seed_noise, *(f"{share:.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    parts = {"advice": print_advice, "winners": print_winners}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--comparisons", type=int, default=1000)
    arguments = parser.parse_args()
    for name, print_part in parts.items():
        if arguments.only in (None, name):
            print_part(arguments.comparisons)
