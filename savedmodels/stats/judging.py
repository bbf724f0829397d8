"""From the models' scores on one test set to their comparisons, the verdict and the advice."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping
from typing import Any

from savedmodels.metrics.base import Metric, Scorer
from savedmodels.results import Comparison
from savedmodels.stats.advice import NO_ADVICE, Advice, Adviser, cheaper_than
from savedmodels.stats.comparing import compare
from savedmodels.stats.intervals import Seeds, mean
from savedmodels.stats.precisions import originals, rivals
from savedmodels.stats.significance import ResampledScore
from savedmodels.stats.verdict import shortfall, verdict
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.base import TaskScoring
from zoo_io.wording import joined, listed


@dataclasses.dataclass(frozen=True)
class Judgement:
    comparisons: list[Comparison]
    verdict: str
    advice: Advice = NO_ADVICE
    margin: float | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Contest:
    """The models that finished on one test set. Each mapping is by model."""

    test: TestSet
    task: TaskScoring[Any]
    metric: Metric
    scorer: Scorer
    outputs: Mapping[str, Output]  # best first
    seeds: Mapping[str, Seeds]
    exported: Mapping[str, ResampledScore]  # of the seed that each model's export holds

    def judge(self, margin: float | None) -> Judgement:
        """Compare the models and advise one. A `margin` of None stands for the metric's default."""
        if not self.outputs:
            return Judgement([], verdict({}, [], self.metric, 0, self.task.unit))
        groups, aside = self._comparable_groups(), originals(self.outputs)
        counted = rivals(self.outputs).keys()
        # Another precision holds one seed's weights, so it is compared with that seed alone.
        single = {name: [estimate] for name, estimate in self.exported.items()}
        runs = single if aside.keys() & counted else self.seeds
        contests = [
            self._best_first({name: runs[name] for name in group if name in counted})
            for group in groups
        ]
        top = next(iter(contests[0]))
        cheaper = cheaper_than(top, {name: self.outputs[name] for name in contests[0]})
        # Where the precisions stand aside, they are the candidates of their own table.
        precisions = cheaper if aside.keys() & counted else aside

        comparisons = []
        for group, contest in zip(groups, contests, strict=True):
            models = {name: contest[name] for name in contest if name not in aside}
            comparisons += self._compare(models, cheaper)
            # A precision does not count towards the number of comparisons among the models.
            for names in itertools.combinations(group, 2):
                if aside.keys() & names:
                    pair = self._best_first({name: single[name] for name in names})
                    comparisons += self._compare(pair, precisions)

        if blind := self.task.why_blind(self.metric.name, self.test.references):
            return Judgement(comparisons, blind)
        duels = [pair for pair in comparisons if {pair.a, pair.b} <= counted]
        said = " ".join(self._verdict(contest, duels) for contest in contests)
        if len(groups) > 1:
            return Judgement(
                comparisons, f"Only models that {self.task.comparable_if} are compared. {said}"
            )
        if remark := self.task.remark_on_winner(top):
            said = f"{remark} {said}"
        if margin is None:
            best = mean(next(iter(contests[0].values()))).score
            margin = self.metric.scale.default_margin(best)
        adviser = Adviser(
            models=contests[0],
            outputs=self.outputs,
            comparisons=duels,
            metric=self.metric,
            margin=margin,
            examples=len(self.test.sources),
            unit=self.task.unit,
            too_few=self._too_few,
        )
        advice = adviser.advise()
        if needs := self._needed_columns(contests[0]):
            advice = advice._replace(words=" ".join(filter(None, [advice.words, needs])))
        return Judgement(comparisons, said, advice, margin)

    def _needed_columns(self, models: Mapping[str, Seeds]) -> str | None:
        """Say which columns the models read beside the text. One may give the answer away."""
        readers = [name for name in models if self.outputs[name].features]
        if not readers:
            return None
        columns = dict.fromkeys(
            repr(column) for name in readers for column in self.outputs[name].features
        )
        words = (
            f"{joined(readers)} read{'s' * (len(readers) == 1)} the "
            f"{listed('column', list(columns), len(columns))}, which must be known at prediction "
            "time."
        )
        if alone := [
            name for name in models if name not in readers and self.outputs[name].megabytes
        ]:
            score = mean(models[alone[0]]).score
            words += (
                f" The best model without features is {alone[0]}, with {self.metric.spelt(score)}."
            )
        return words

    @property
    def _too_few(self) -> str | None:
        return shortfall(len(self.test.sources), self.task.unit, self.test.too_few)

    def _comparable_groups(self) -> list[list[str]]:
        """Group the models that answered the same questions, which depend on the tokenizer."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for name, output in self.outputs.items():
            groups.setdefault(self.task.questions_asked(output), []).append(name)
        return sorted(groups.values(), key=len, reverse=True)

    def _best_first(self, models: Mapping[str, Seeds]) -> dict[str, Seeds]:
        scores = {name: mean(seeds).score for name, seeds in models.items()}
        return {name: models[name] for name in self.metric.scale.ranked(scores)}

    def _compare(self, models: Mapping[str, Seeds], cheaper: Collection[str]) -> list[Comparison]:
        scale, too_few = self.metric.scale, bool(self._too_few)
        return [
            Comparison(a=a, b=b, test=self.test.name, metric=self.metric.name, **found._asdict())
            for (a, b), found in compare(self.scorer, models, scale, cheaper, too_few).items()
        ]

    def _verdict(self, models: Mapping[str, Seeds], duels: list[Comparison]) -> str:
        scores = {name: mean(seeds).score for name, seeds in models.items()}
        several = any(len(seeds) > 1 for seeds in models.values())
        lines = len(self.test.sources)
        return verdict(
            scores, duels, self.metric, lines, self.task.unit, several, self.test.too_few
        )
