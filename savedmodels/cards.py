"""Writing a comparison's scores into the model cards of its exports."""

from collections.abc import Iterator
from pathlib import Path

from savedmodels.results import Results, Row
from savedmodels.stats.figures import spelt_score
from savedmodels.tasks.registry import SCORING
from zoo_io.exports.card import as_markdown, model_card
from zoo_io.exports.card_file import write_card
from zoo_io.exports.folder import read_description


def write_cards(results: Results, out: Path) -> None:
    """Rewrite the card of each scored export that lies within the output folder `out`."""
    scores: dict[Path, list[str]] = {}
    for row in results.rows:
        if row.savedmodel and row.scores:
            export = (out / row.savedmodel).resolve()
            if export.is_relative_to(out.resolve()):
                scores.setdefault(export, []).extend(_score_paragraphs(row, results))
    for export, paragraphs in scores.items():
        write_card(export, model_card(read_description(export), paragraphs))


def _score_paragraphs(row: Row, results: Results) -> Iterator[str]:
    """Yield what is known of one export on one test set. Speed is left out, since it varies."""
    assert row.scores and row.intervals
    task, tested = SCORING[results.task], results.test_sets[row.test]
    yield f"### On {as_markdown(row.test)}"
    if tested.folds:
        yield (
            f"These scores are from {tested.folds}-fold cross-validation on {tested.examples:,} "
            f"{task.unit}. This export was then trained on all of them, and was not itself scored."
        )
    else:
        yield f"The test set has {tested.examples:,} {task.unit}."
    lines = ["| Metric | Score [95% interval] |", "| --- | --- |"]
    for name, score in row.scores.items():
        metric = task.metric(name)
        spelt = spelt_score(score, row.intervals[name], metric.decimals_for(score))
        lines.append(f"| {task.report.heading(metric, results.rows)} | {spelt} |")
    yield "\n".join(lines)
    yield from task.card_notes(row.details or {})
