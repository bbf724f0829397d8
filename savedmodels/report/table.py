"""The table of scores as text cells, for the terminal and the report alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from savedmodels.metrics.base import Metric
from savedmodels.results import Comparison, Results, Row, Summary
from savedmodels.stats.figures import spelt_difference, spelt_p, spelt_score
from savedmodels.stats.verdict import reading
from savedmodels.tasks.base import TaskScoring
from zoo_io.wording import duration

Cells = tuple[list[str], list[list[str]]]  # headings, and lines


def score_table(rows: Sequence[Row], task: TaskScoring[Any], metric: Metric) -> Cells:
    """Headings and cells for rows of one test set, best first. Empty columns are left out."""

    def score(shown: Metric) -> Callable[[Row], str]:
        name = shown.name

        def cell(row: Row) -> str:
            if not (row.scores and row.intervals):
                return "failed" if shown == metric else ""
            if name not in row.scores:
                return ""
            interval = row.intervals[name] if shown == metric else None
            return spelt_score(row.scores[name], interval, places(rows, shown))

        return cell

    def number(field: str, form: Callable[[float], str]) -> Callable[[Row], str]:
        return lambda row: "" if getattr(row, field) is None else form(getattr(row, field))

    columns: dict[str, Callable[[Row], str]] = {
        "Model": lambda row: row.model,
        "Seed": number("seed", lambda seed: str(seed) if several_seeds(rows) else ""),
        f"{task.report.heading(metric, rows)} [95%]": score(metric),
        **{
            task.report.heading(other, rows): score(other)
            for other in task.metrics
            if other != metric
        },
        **task.report.further_columns(),
        "Validation": number("validation", lambda score: f"{score:.{places(rows, metric)}f}"),
        "Parameters": number("parameters", "{:,}".format),
        "MB": number("megabytes", lambda size: f"{size:.{1 if size >= 0.1 else 2}f}"),
        "Training": number("train_seconds", duration),
        task.report.speed_heading: number("sentences_per_second", "{:,.0f}".format),
        "One input, ms": number("latency_ms", lambda time: f"{time:,.{int(time < 10)}f}"),
    }
    ordered = sorted(
        rows, key=lambda row: -metric.merit(row.scores[metric.name]) if row.scores else math.inf
    )
    filled = {name: cell for name, cell in columns.items() if any(map(cell, rows))}
    return list(filled), [[cell(row) for cell in filled.values()] for row in ordered]


def mean_table(summaries: Sequence[Summary], metric: Metric) -> Cells:
    """Return the mean of each model's seeds. It has no lines if each model has one."""
    fewest = metric.decimals_for(min((summary.score for summary in summaries), default=0))
    lines = [
        [summary.model, str(summary.seeds), spelt_score(summary.score, summary.interval, fewest)]
        for summary in summaries
    ]
    several = any(one.seeds > 1 for one in summaries)
    return ["Model", "Seeds", f"Mean {metric.label} [95%]"], lines if several else []


def pair_table(comparisons: Sequence[Comparison], fewest_decimals: int) -> list[list[str]]:
    """Return a line for each pair: both names, their difference, its p, and how to read it."""
    return [
        [
            pair.a,
            pair.b,
            spelt_difference(pair.difference, pair.interval, fewest_decimals),
            spelt_p(pair.p),
            reading(pair),
        ]
        for pair in comparisons
    ]


def ablation_tables(results: Results, test: str, metric: Metric) -> list[Cells]:
    """For each model with variants: what each one changes, and what that costs."""
    rows = {row.model: row for row in results.rows if row.test == test and row.scores}
    scores = {one.model: one.score for one in results.summaries if one.test == test}
    fewest, label = places(results.rows, metric), metric.label
    gaps = {}
    for one in (one for one in results.comparisons if one.test == test):
        for pair, sign in (((one.a, one.b), 1), ((one.b, one.a), -1)):
            gap = spelt_difference(one.difference, one.interval, fewest, sign)
            gaps[pair] = [gap, spelt_p(one.p)]

    def table(base: str) -> Cells:
        own = {
            name: row.variant
            for name, row in rows.items()
            if row.variant and row.variant["of"] == base
        }
        changes = {name: {one["key"]: str(one["value"])} for name, one in own.items()}
        keys = list(dict.fromkeys(one["key"] for one in own.values()))
        return ["Model", *keys, label, "Change [95%]", "p", "Parameters"], [
            [
                name,
                *(changes.get(name, {}).get(key, "") for key in keys),
                f"{scores[name]:.{fewest}f}",
                *gaps.get((name, base), ["", ""]),
                f"{rows[name].parameters:,}",
            ]
            for name in (base, *own)
            if name in scores
        ]

    return [*map(table, dict.fromkeys(row.variant["of"] for row in rows.values() if row.variant))]


def tuning_table(results: Results, metric: Metric) -> Cells:
    def line(name: str, trial: Mapping[str, Any]) -> list[str]:
        score = trial["score"]
        return [
            name,
            ", ".join(f"{key}: {value}" for key, value in trial["values"].items()),
            "diverged" if score is None else f"{score:.{metric.decimals_for(score)}f}",
            "chosen" * trial["chosen"],
        ]

    trials = {row.model: row.trials for row in results.rows if row.trials}
    headings = ["Model", "Trial", f"Validation {metric.label}", ""]
    return headings, [line(name, one) for name in trials for one in trials[name]]


def overview(rows: Sequence[Row], metric: Metric) -> Cells:
    """The metric, with a line for each model and a column for each test set."""
    lines: dict[str, list[str]] = {}
    for row in rows:
        name = row_name(row, rows)
        lines.setdefault(name, [name]).append(
            f"{row.scores[metric.name]:.{places(rows, metric)}f}" if row.scores else "failed"
        )
    return ["Model", *dict.fromkeys(row.test for row in rows)], list(lines.values())


def places(rows: Sequence[Row], metric: Metric) -> int:
    """Return the decimals of a metric's column."""
    name = metric.name
    scores = (row.scores[name] for row in rows if row.scores and name in row.scores)
    return metric.decimals_for(min(scores, default=0))


def several_seeds(rows: Sequence[Row]) -> bool:
    return len({row.seed for row in rows} - {None}) > 1


def row_name(row: Row, rows: Sequence[Row]) -> str:
    seeded = row.seed is not None and several_seeds(rows)
    return f"{row.model}, seed {row.seed}" if seeded else row.model
