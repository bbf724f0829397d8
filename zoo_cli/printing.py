"""Results in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

import rich.box
import rich.console
import rich.table
import typer

if TYPE_CHECKING:
    from savedmodels import Results


def print_results(results: "Results", out: Path) -> None:
    """A table and a verdict for each test set. Exits 1 if a model failed."""
    from savedmodels.metrics import LABELS
    from savedmodels.table import overview, score_table

    # Wider than any table: a narrow terminal may fold a line, but no figure is ever cut.
    console = rich.console.Console(markup=False, highlight=False, emoji=False, width=1000)
    for test, verdict in results.verdicts.items():
        rows = [row for row in results.rows if row.test == test]
        table = _table(*score_table(rows, results.task, results.metric))
        console.print(f"Test set: {test}", table, verdict, "", sep="\n")
    if len(results.verdicts) > 1:
        title = f"{LABELS[results.task][results.metric]} by test set"
        console.print(title, _table(*overview(results.rows, results.metric)), sep="\n")
    failures = {f"{row.model} failed. {row.error}": None for row in results.rows if row.error}
    for failure in failures:
        console.print(failure)
    for metric, signature in results.signatures.items():
        console.print(f"{metric}: {signature}", style="dim")
    console.print(f"Report: {out / 'report.html'}")
    if failures:
        raise typer.Exit(1)


def _table(headings: list[str], lines: list[list[str]]) -> rich.table.Table:
    table = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify="left" if heading == "Model" else "right")
    for line in lines:
        table.add_row(*line)
    return table
