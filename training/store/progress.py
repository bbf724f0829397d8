"""How far a run has come, and the format in which its records are stored."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from zoo_io.errors import InputError

FORMAT = 2

Point = dict[str, Any]  # one validation: its `step`, `seconds`, `loss`, `score` and its `merit`


@dataclasses.dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0  # in training steps, without compilation and validation
    curve: list[Point] = dataclasses.field(default_factory=list)
    stopped: bool = False
    start: Point | None = None  # of the trained weights that the run continues, if any

    @property
    def origin(self) -> Point:
        """The `step` and `seconds` from which the run's budget is spent."""
        return self.start or {"step": 0, "seconds": 0.0}


def rank(point: Point) -> tuple[float, float]:
    """Higher is better. The loss decides between equal scores, such as the zeros at the start."""
    return point["merit" if "merit" in point else "score"], -point["loss"]


def steps_to_keep(curve: list[Point], average: int) -> list[int]:
    """The last validations if their weights are to be averaged, or else the best."""
    points = curve[-average:] if average > 1 else sorted(curve, key=rank, reverse=True)[:1]
    return [point["step"] for point in points]


def to_store(content: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT, **content}


def parse_stored(stored: str | bytes, path: Path) -> dict[str, Any]:
    content = json.loads(stored)
    if content.pop("format") > FORMAT:
        raise InputError(f"{path} was written by a later release. Upgrade attention-zoo.")
    return content
