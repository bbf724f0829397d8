"""What a cross-validation stores: each finished fold's outputs, and the answers out of fold."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from savedmodels.systems import Output
from training.store.progress import parse_stored, to_store
from zoo_io.files import write_text


class FoldRecord(NamedTuple):
    """One fold's model at each of its validations."""

    outputs: list[np.ndarray]  # for the examples that it did not see
    steps: list[int]
    seconds: list[float]
    labels: list[str]  # of the outputs' columns

    def save(self, path: Path) -> None:
        outputs = [rows.tolist() for rows in self.outputs]
        write_text(path, json.dumps(to_store(self._asdict() | {"outputs": outputs})))

    @classmethod
    def load(cls, path: Path) -> "FoldRecord":
        stored = parse_stored(path.read_bytes(), path)
        stored["outputs"] = [*map(np.array, stored["outputs"])]
        return cls(**stored)


def stored_answers(output: Output | None) -> dict[str, Any] | None:
    """Return the answers out of fold as JSON can hold them."""
    if output is None:
        return None
    confidence = None if output.confidence is None else output.confidence.tolist()
    return {"lines": list(output.lines), "confidence": confidence}


def restored_answers(stored: dict[str, Any] | None) -> Output | None:
    if stored is None:
        return None
    confidence = None if stored["confidence"] is None else np.array(stored["confidence"])
    return Output(stored["lines"], confidence=confidence)
