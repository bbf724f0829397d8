"""Results in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

import rich.box
import rich.console
import rich.table
import typer

if TYPE_CHECKING:
    from savedmodels import Results
    from training.loop.dry_run import DryRun

GATE_FAILED = 4  # the exit status


def print_results(results: "Results", out: Path) -> None:
    """A table and a verdict for each test set. Exits 4 if the gate failed, or 1 if a model did."""
    from savedmodels.report.plan import left_out_sentences, overrun_sentences
    from savedmodels.report.students import student_sentences
    from savedmodels.report.table import ablation_tables, mean_table, overview, score_table
    from savedmodels.tasks.registry import SCORING

    console, task = _console(), SCORING[results.task]
    metric = task.metric(results.metric)
    for test, verdict in results.verdicts.items():
        rows = [row for row in results.rows if row.test == test]
        table = as_table(*score_table(rows, task, metric))
        means = mean_table([one for one in results.summaries if one.test == test], metric)
        more = [
            as_table(*one) for one in (means, *ablation_tables(results, test, metric)) if one[1]
        ]
        said = filter(
            None, [verdict, results.advice.get(test), *student_sentences(results, test, metric)]
        )
        console.print(f"Test set: {test}", table, *more, *said, "", sep="\n")
    if results.plan:
        for sentence in [*left_out_sentences(results.plan), *overrun_sentences(results.plan)]:
            console.print(sentence)
    if (doubted := results.wrong_labels) and doubted.suspects:
        console.print(
            f"Likely wrong labels: {doubted.suspects:,} of {doubted.examples:,} differ most from "
            f"the held-out predictions of {doubted.model}, and are ranked in {out / doubted.file}"
        )
    for warning in results.warnings:
        console.print(f"Warning: {warning}")
    if len(results.verdicts) > 1:
        title = f"{metric.label} by test set"
        console.print(title, as_table(*overview(results.rows, metric)), sep="\n")
    failures = {f"{row.model} failed. {row.error}": None for row in results.rows if row.error}
    for failure in failures:
        console.print(failure)
    for name, signature in results.signatures.items():
        console.print(f"Settings of {name}: {signature}", style="dim")
    console.print(f"Report: {out / 'report.html'}")
    if results.gate:
        for model in results.gate.models:
            console.print(f"Gate: {model.words}")
        if not results.gate.passed:
            raise typer.Exit(GATE_FAILED)
    if failures:
        raise typer.Exit(1)


def print_estimates(found: "DryRun") -> None:
    from savedmodels.stats.verdict import FEWEST_LINES
    from zoo_io.wording import duration

    lines = [
        [
            one.name,
            f"{one.parameters:,}",
            str(one.runs),
            f"{one.steps:,}",
            f"{one.epochs:.1f}",
            duration(one.seconds),
        ]
        for one in found.models
    ]
    tested = ", ".join(
        f"{count:,} in {name}" + f" (a verdict takes {FEWEST_LINES})" * (count < FEWEST_LINES)
        for name, count in found.tested.items()
    )
    _console().print(
        f"The recipe and its data are sound. Test examples: {tested}.",
        as_table(["Model", "Parameters", "Runs", "Steps a run", "Epochs", "Training"], lines),
        f"Training takes about {duration(sum(one.seconds for one in found.models))} in one process "
        "here, without validation, export and scoring.",
        *[f"The whole comparison is planned for {found.total_minutes or 0:g} minutes."]
        * bool(found.total_minutes),
        *[f"As time allows, `auto` adds {', '.join(found.later)}, which are not measured here."]
        * bool(found.later),
        f"It needs about {found.gibibytes:.1f} GiB of main memory, and an export may take more.",
        sep="\n",
    )


def _console() -> rich.console.Console:
    """Wider than any table: a narrow terminal may fold a line, but no figure is ever cut."""
    return rich.console.Console(markup=False, highlight=False, emoji=False, width=1000)


def as_table(headings: list[str], lines: list[list[str]]) -> rich.table.Table:
    table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify="left" if heading == "Model" else "right")
    for line in lines:
        table.add_row(*line)
    return table
