"""The gate of `zoo evaluate --baseline`: is a model clearly worse by more than the margin?"""

from collections.abc import Sequence
from typing import NamedTuple

from savedmodels.metrics.base import Metric
from savedmodels.results import Comparison, Gate, GatedModel, Summary
from savedmodels.stats.figures import decimals_where
from savedmodels.stats.verdict import find_pair, loss_interval


class GateRequest(NamedTuple):
    baseline: str
    models: Sequence[str]  # those that are held against it


def judge_gate(
    request: GateRequest,
    summaries: Sequence[Summary],
    comparisons: Sequence[Comparison],
    metric: Metric,
    margin: float | None,
    obstacle: str | None = None,
) -> Gate:
    """Hold each model against the baseline, by the intervals that the report shows.

    A `margin` of None stands for the metric's default. An `obstacle` says why this test set can
    tell no models apart.
    """
    baseline, scores = request.baseline, {summary.model: summary.score for summary in summaries}
    if margin is None:
        margin = metric.scale.default_margin(scores.get(baseline, 0.0))

    def untested(name: str, reason: str) -> GatedModel:
        words = f"{name} cannot be tested against {baseline}: {reason}."
        return GatedModel(model=name, outcome="untested", loss_interval=None, words=words)

    def judge(name: str) -> GatedModel:
        if unscored := [model for model in (name, baseline) if model not in scores]:
            return untested(name, f"{unscored[0]} could not be scored")
        if obstacle:
            return untested(name, obstacle)
        if (pair := find_pair(comparisons, name, baseline)) is None:
            return untested(name, "their scores are not comparable")
        if pair.interval is None:
            return untested(name, "their difference has no interval")
        least, most = loss_interval(pair, name, metric.scale)
        words = _reading(least, most, baseline, metric, metric.decimals_for(scores[name]), margin)
        return GatedModel(
            model=name,
            outcome="fails" if least > margin else "passes",
            loss_interval=[least, most],
            words=f"{name} {words}.",
        )

    models = [judge(name) for name in request.models]
    passed = all(model.outcome != "fails" for model in models)
    return Gate(baseline=baseline, margin=margin, passed=passed, models=models)


def _reading(
    least: float, most: float, baseline: str, metric: Metric, decimals: int, margin: float
) -> str:
    """Say whether a loss from `least` to `most` passes, and how much the test shows."""

    def amount(loss: float) -> str:
        places = decimals_where(lambda shown: (shown > margin, shown > 0), [loss], decimals)
        unit = "points of" if metric.scale.bounded else "in"
        return f"{loss:,.{places}f} {unit} {metric.in_words}"

    allowed = f"the margin of {margin:,.12g}"
    if least > margin:
        return f"fails: it loses at least {amount(least)} to {baseline}, more than {allowed}"
    if most <= 0:
        return f"passes: it is at least as good as {baseline}"
    if most <= margin:
        return f"passes: it loses at most {amount(most)} to {baseline}, within {allowed}"
    return (
        f"passes: it is not clearly worse than {baseline} by more than {allowed}, though it may "
        f"lose as much as {amount(most)}"
    )
