"""What the report's first screen adds to the advice: the runner-up, and the next command."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from savedmodels.metrics.base import Metric
from savedmodels.results import Row, Summary
from savedmodels.stats.advice import ALIKE, gains_over
from savedmodels.stats.precisions import rivals
from savedmodels.systems import Output


def runner_up(
    ship: str, summaries: Sequence[Summary], outputs: Mapping[str, Output], metric: Metric
) -> str | None:
    """Say what the best of the other models scores, and what it would save."""
    scores = {one.model: one.score for one in summaries}
    if not (name := next((other for other in rivals(outputs) if other != ship), None)):
        return None
    form = f".{metric.decimals_for(scores[ship])}f"
    is_better = metric.merit(scores[name]) > metric.merit(scores[ship])
    role = "The top scorer" if is_better else "The runner-up"
    words = f"{role}, {name}, scores {scores[name]:{form}} against {scores[ship]:{form}}"
    if not (outputs[name].megabytes and outputs[ship].megabytes):
        return f"{words}."
    gains = zip(gains_over(outputs[name], outputs[ship]), ("the time", "the size"), strict=True)
    saved = [f"{min(1 - 1 / gain, 0.99):.0%} of {what}" for gain, what in gains if gain > ALIKE]
    return f"{words}, and would save {' and '.join(saved) or 'neither time nor size'}."


def next_command(ship: str, rows: Sequence[Row], seed: int | None) -> tuple[str, str] | None:
    """Return where to run the command that serves a model, and that command.

    A report may be shared, so it names no folder outside its own.
    """
    own = (row.savedmodel for row in rows if (row.model, row.seed) == (ship, seed))
    if not (path := next(own, None)):
        return None
    is_inside = not path.startswith("../")
    place = "In this report's folder" if is_inside else "Beside the export"
    shown = path if is_inside else PurePosixPath(path).name
    return place, f"zoo serve {shlex.quote('./' * shown.startswith('-') + shown)}"
