"""From the models' scores on one test set to their comparisons, the verdict and the advice."""

import dataclasses
import itertools
from collections.abc import Collection, Mapping

from savedmodels.metrics.base import UNITS, Metric, blindness
from savedmodels.metrics.scales import scale_of
from savedmodels.report.precisions import originals, rivals
from savedmodels.results import Comparison
from savedmodels.stats.advice import NO_ADVICE, Advice, Adviser, cheaper_than
from savedmodels.stats.comparing import compare
from savedmodels.stats.intervals import Seeds, mean
from savedmodels.stats.significance import Estimate
from savedmodels.stats.verdict import shortfall, verdict
from savedmodels.systems import BASELINES, Output, TestSet

# The figure in each output line that comparable models share: masked tokens, and unknown ones.
ASKED = {"pretrain": 1, "language-model": 2}
ALIKE = {"pretrain": "split and cut the text alike", "language-model": "lack the same words"}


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
    task: str
    metric: str
    scorer: Metric
    outputs: Mapping[str, Output]  # best first
    seeds: Mapping[str, Seeds]
    exported: Mapping[str, Estimate]  # of the seed that each model's export holds

    def judge(self, margin: float | None) -> Judgement:
        """Compare the models and advise one. A `margin` of None stands for the metric's default."""
        if not self.outputs:
            return Judgement([], verdict({}, [], self.metric, 0))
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

        if blind := blindness(self.metric, self.test.references):
            return Judgement(comparisons, blind)
        duels = [pair for pair in comparisons if {pair.a, pair.b} <= counted]
        said = " ".join(self._verdict(contest, duels) for contest in contests)
        if len(groups) > 1:
            return Judgement(
                comparisons, f"Only models that {ALIKE[self.task]} are compared. {said}"
            )
        if self.task == "forecast" and top in BASELINES[self.task]:
            said = f"A baseline wins: no other model has a lower error. {said}"
        if margin is None:
            best = mean(next(iter(contests[0].values()))).score
            margin = scale_of(self.metric).default_margin(best)
        adviser = Adviser(
            models=contests[0],
            outputs=self.outputs,
            comparisons=duels,
            task=self.task,
            metric=self.metric,
            margin=margin,
            examples=len(self.test.sources),
            unit=UNITS[self.task],
            too_few=self._too_few,
        )
        return Judgement(comparisons, said, adviser.advise(), margin)

    @property
    def _too_few(self) -> str | None:
        return shortfall(len(self.test.sources), self.task, self.test.too_few)

    def _comparable_groups(self) -> list[list[str]]:
        """Group the models that answered the same questions, which depend on the tokenizer."""
        groups: dict[tuple[str, ...], list[str]] = {}
        for name, output in self.outputs.items():
            asked = [line.split()[ASKED[self.task]] for line in output.lines if self.task in ASKED]
            groups.setdefault(tuple(asked), []).append(name)
        return sorted(groups.values(), key=len, reverse=True)

    def _best_first(self, models: Mapping[str, Seeds]) -> dict[str, Seeds]:
        scores = {name: mean(seeds).score for name, seeds in models.items()}
        return {name: models[name] for name in scale_of(self.metric).ranked(scores)}

    def _compare(self, models: Mapping[str, Seeds], cheaper: Collection[str]) -> list[Comparison]:
        scale, too_few = scale_of(self.metric), bool(self._too_few)
        return [
            Comparison(a=a, b=b, test=self.test.name, metric=self.metric, **found._asdict())
            for (a, b), found in compare(self.scorer, models, scale, cheaper, too_few).items()
        ]

    def _verdict(self, models: Mapping[str, Seeds], duels: list[Comparison]) -> str:
        scores = {name: mean(seeds).score for name, seeds in models.items()}
        several = any(len(seeds) > 1 for seeds in models.values())
        lines = len(self.test.sources)
        return verdict(scores, duels, self.metric, lines, self.task, several, self.test.too_few)
