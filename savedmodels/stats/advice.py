"""Which model to ship: the top scorer, unless a cheaper one is shown to lose little enough.

This is a test of non-inferiority. That a difference is within the noise shows nothing, since on a
small test set every difference is.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from savedmodels.metrics.base import Metric, Scale
from savedmodels.results import Comparison
from savedmodels.stats.comparing import level_for
from savedmodels.stats.figures import decimals_where
from savedmodels.stats.intervals import LEVEL, Gap, Seeds, gap_between, mean
from savedmodels.stats.precisions import originals
from savedmodels.stats.verdict import is_clear, loss_interval
from savedmodels.systems import Output
from zoo_io.wording import joined

ALIKE = 1.1  # Speeds or sizes within this factor are no reason to choose.
GROWTH = [1.1**step for step in range(2, 98)]  # up to about 10,000 times the test set
MOST_SEEDS = 30


class Advice(NamedTuple):
    ship: str | None
    words: str | None


NO_ADVICE = Advice(None, None)


def cheaper_than(top: str, outputs: Mapping[str, Output]) -> list[str]:
    """Return the exports that are much faster or much smaller than the top scorer's."""
    return [name for name in outputs if max(gains_over(outputs[name], outputs[top])) > ALIKE]


def smaller_first(scores: Mapping[str, float], outputs: Mapping[str, Output]) -> dict[str, float]:
    """Order the scores so that of equal ones, a much smaller export comes before a larger one.

    Speed would not do, since it varies from run to run. Other precisions keep their places.
    """
    models = outputs.keys() - originals(outputs).keys()

    def smaller_equals(name: str) -> int:
        equal = (other for other in models if scores[other] == scores[name])
        return sum(gains_over(outputs[other], outputs[name])[1] > ALIKE for other in equal)

    places = {name: smaller_equals(originals(outputs).get(name, name)) for name in scores}
    return {name: scores[name] for name in sorted(scores, key=places.__getitem__)}


def gains_over(own: Output, other: Output) -> tuple[float, float]:
    """Return how many times faster and smaller an export is. Another tool's cost is unknown."""
    speeds = own.sentences_per_second, other.sentences_per_second
    return (
        speeds[0] / speeds[1] if speeds[0] and speeds[1] else 1.0,
        other.megabytes / own.megabytes if own.megabytes and other.megabytes else 1.0,
    )


def gaps_behind(name: str, models: Mapping[str, Seeds], scale: Scale) -> dict[str, Gap]:
    """Return a model's gap to each model that comes before it."""
    ahead = itertools.takewhile(lambda other: other != name, models)
    return {other: gap_between(models[other], models[name], scale) for other in ahead}


def within_margin(
    models: Mapping[str, Seeds], cheaper: Sequence[str], scale: Scale, margin: float
) -> list[str]:
    """Return the cheaper models that are shown to lose less than the margin to every better one.

    The models come best first. The first alone is not enough, since it may owe its place to luck.
    """
    return [
        name
        for name in cheaper
        if all(
            gap.most(level_for(cheaper)) < margin
            for gap in gaps_behind(name, models, scale).values()
        )
    ]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Adviser:
    """Turns the comparison of some models on one test set into advice."""

    models: Mapping[str, Seeds]  # best first
    outputs: Mapping[str, Output]
    comparisons: Sequence[Comparison]
    metric: Metric
    margin: float
    examples: int
    unit: str  # what the examples are called
    too_few: str | None  # the test set's size in words, if that is too small for any comparison

    def advise(self) -> Advice:
        if len(self.models) == 1:
            return Advice(self._top, None)
        if self.too_few:
            return Advice(
                self._top,
                f"Ship {self._top}, the top scorer. The test does not settle the choice, since it "
                f"has only {self.too_few}.",
            )
        cheaper = cheaper_than(self._top, {name: self.outputs[name] for name in self.models})
        if good_enough := within_margin(self.models, cheaper, self.metric.scale, self.margin):
            return self._cheapest(good_enough)
        return Advice(self._top, self._none_shown(cheaper) if cheaper else self._none_cheaper())

    @property
    def _top(self) -> str:
        return next(iter(self.models))

    def _losses(self, name: str) -> dict[str, tuple[float, float]]:
        """Return the interval of a model's loss to each better one, as the table has it."""
        return {
            pair.a: loss_interval(pair, name, self.metric.scale)
            for pair in self.comparisons
            if pair.b == name
        }

    def _most_lost(self, name: str) -> float:
        return max(most for _, most in self._losses(name).values())

    def _cheapest(self, good_enough: Sequence[str]) -> Advice:
        """Advise the fastest model, or of about equally fast ones the smallest."""
        top = self.outputs[self._top]
        gains = {name: gains_over(self.outputs[name], top) for name in (self._top, *good_enough)}

        def smallest(names: Sequence[str]) -> str:
            # The names come best first, so among about equally small models the score decides.
            most = max(gains[name][1] for name in names)
            return next(name for name in names if ALIKE * gains[name][1] >= most)

        fastest = max(speed for speed, _ in gains.values())
        first = smallest([name for name in gains if ALIKE * gains[name][0] >= fastest])
        if first == self._top:
            words = f"Ship {first}, the top scorer."
        else:
            words = f"Ship {first}: {self._case_for(first)}."
        small = smallest(list(gains))
        if gains[small][1] > ALIKE * gains[first][1]:
            reason = "it is the top scorer" if small == self._top else self._case_for(small)
            words += f" If size matters more than speed, ship {small}: {reason}."
        return Advice(first, words)

    def _case_for(self, name: str) -> str:
        return (
            f"it {self._costs(name)}, and loses at most {self._amount(self._most_lost(name))}, "
            f"which is less than the margin of {self._margin()}"
        )

    def _costs(self, name: str) -> str:
        """Say how a model's speed and size compare with the top scorer's, for better or worse."""

        def times(factor: float) -> str:
            return f"{factor:,.{1 if factor < 10 else 0}f}×"

        speed, size = gains_over(self.outputs[name], self.outputs[self._top])
        if speed <= ALIKE:
            drawback = f" (though {times(1 / speed)} slower)" if 1 / speed > ALIKE else ""
            return f"is {times(size)} smaller than {self._top}{drawback}"
        words = f"is {times(speed)} as fast as {self._top}"
        if size > ALIKE:
            return f"{words} and {times(size)} smaller"
        return f"{words} (though {times(1 / size)} as large)" if 1 / size > ALIKE else words

    def _none_shown(self, cheaper: Sequence[str]) -> str:
        """Advise the top scorer, where no cheaper model is shown to be within the margin."""
        undecided = [
            name
            for name in cheaper
            if all(least <= self.margin for least, _ in self._losses(name).values())
        ]
        if not undecided:
            cost, lose = ("is", "loses") if len(cheaper) == 1 else ("are", "lose")
            return (
                f"Ship {self._top}: {joined(cheaper)} {cost} faster or smaller, but {lose} more "
                f"than the margin of {self._margin()}."
            )
        name = min(undecided, key=self._most_lost)
        words = (
            f"Ship {self._top}, the top scorer. The test does not settle whether {name} is good "
            f"enough: it {self._costs(name)}"
        )
        gaps, level = gaps_behind(name, self.models, self.metric.scale), level_for(cheaper)
        if not all(gap.measurable for gap in gaps.values()):
            return f"{words}, but these {self.unit} give no bound on what it may lose."
        rival = max(gaps, key=lambda other: gaps[other].most(level))
        words += (
            f", but may lose as much as {self._amount(self._most_lost(name))}"
            f"{f' to {rival}' * (rival != self._top)}, and the margin is {self._margin()}."
        )
        loss = gaps[self._top].size.score
        if loss < self.margin:
            needed = self._needed(gaps.values(), lambda gap: gap.most(level) < self.margin)
            outcome = f"{needed} would settle it"
        else:
            needed = self._needed([gaps[self._top]], lambda gap: gap.least(level) > self.margin)
            outcome = f"{needed} would rule out {name}"
        return f"{words} If the gap stays at {self._amount(loss, named=False)}, {outcome}."

    def _none_cheaper(self) -> str:
        """Advise the top scorer, where there is nothing to gain from any other model."""
        unclear = {
            pair.b for pair in self.comparisons if pair.a == self._top and not is_clear(pair)
        }
        tied = [name for name in self.models if name in unclear]
        if not tied:
            return f"Ship {self._top}."
        gap = gap_between(self.models[self._top], self.models[tied[0]], self.metric.scale)
        timed = all(output.megabytes for output in self.outputs.values())
        reason = ": no other model is much faster or smaller" if timed else ""
        words = (
            f"Ship {self._top}, the top scorer{reason}. "
            f"The test does not settle whether it is better than {tied[0]}."
        )
        if not gap.size.score or not gap.measurable:
            return words
        needed = self._needed([gap], lambda larger: larger.least(LEVEL) > 0)
        return f"{words} If its lead holds, {needed} would settle it."

    def _needed(self, gaps: Collection[Gap], settles: Callable[[Gap], bool]) -> str:
        """Estimate how many more examples, seeds or both would settle all of these gaps."""
        noises = [noise for gap in gaps for noise in gap.size.seed_noise]
        seeds = int(max((noise.seeds for noise in noises), default=MOST_SEEDS))

        def settled(growth: float, count: int) -> bool:
            return all(settles(gap.enlarged(growth, count / seeds)) for gap in gaps)

        def more_examples(count: int) -> str:
            growth = next(growth for growth in GROWTH if settled(growth, count))
            more = math.ceil(float(f"{self.examples * (growth - 1):.2g}"))
            return f"about {more:,} more {self.unit}"

        if settled(GROWTH[-1], seeds):
            return more_examples(seeds)
        counts = range(seeds + 1, MOST_SEEDS + 1)
        for count in counts:
            if settled(1, count):
                return f"about {count} seeds in place of {seeds}"
        for count in counts:
            if settled(GROWTH[-1], count):
                # With the fewest seeds that could ever do, the examples needed would be endless.
                ample = min(2 * count, MOST_SEEDS)
                return f"about {ample} seeds in place of {seeds} and {more_examples(ample)}"
        return f"no practical number of {self.unit}{' or seeds' * bool(noises)}"

    def _decimals(self) -> int:
        return self.metric.decimals_for(mean(self.models[self._top]).score)

    def _margin(self) -> str:
        return f"{self.margin:,.12g}"

    def _amount(self, loss: float, named: bool = True) -> str:
        """Write a loss, with enough decimals to show on which side of the margin it lies."""
        margin = self.margin
        places = decimals_where(
            lambda shown: (shown < margin, shown > margin, shown > 0), [loss], self._decimals()
        )
        label = self.metric.in_words
        name = f" points of {label}" if self.metric.scale.bounded else f" in {label}"
        return f"{loss:,.{places}f}{name * named}"
