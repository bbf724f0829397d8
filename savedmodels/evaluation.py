"""Comparing models that already exist."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from savedmodels.exported import read_description
from savedmodels.metrics import LABELS
from savedmodels.results import Results
from savedmodels.scoring import WRITTEN, score_systems
from savedmodels.systems import System, TestSet
from zoo.data.lines import PathLike
from zoo.data.parallel import LineFile, read_parallel
from zoo.errors import InputError
from zoo.files import write_lines
from zoo.options import unknown

INPUTS = "predictions/.inputs"  # Digests of what an evaluation's folder was made from.


def evaluate(
    savedmodels: Sequence[PathLike] | PathLike = (),
    *,
    test: PathLike,
    reference: PathLike,
    out: PathLike,
    systems: Mapping[str, PathLike] | None = None,
    metric: str = "bleu",
    encoding: str | None = None,
) -> Results:
    """Score exports on the lines of `test` against `reference`, and write a report to `out`.

    `systems` maps names to files that hold other tools' translations of `test`.
    """
    if metric not in LABELS:
        raise unknown("metric", metric, LABELS)
    pairs = list(read_parallel(test, reference, encoding=encoding, keep_blank=True))
    paths = savedmodels if isinstance(savedmodels, list | tuple) else [savedmodels]
    compared = _exports([Path(path) for path in paths]) + [  # type: ignore[arg-type]
        _other_tool(name, path, len(pairs), encoding) for name, path in (systems or {}).items()
    ]
    names = [system.name for system in compared]
    if not names:
        raise InputError("there is nothing to score. Give a SavedModel, or --system NAME=FILE.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"'{twice[0]}' is given twice. Leave one out, or rename it.")
    _claim(Path(out), [pairs, *((one.name, _identity(one)) for one in compared)])
    return score_systems(compared, [TestSet.of(Path(test).name, pairs)], metric, Path(out))


def _exports(paths: Sequence[Path]) -> list[System]:
    """Each is named by the shortest end of its path that no other shares."""
    for path in paths:
        read_description(path)
    parts = [path.resolve().parts for path in paths]

    def name(own: tuple[str, ...]) -> str:
        others = [other for other in parts if other != own]
        depth = next(n for n in range(1, len(own) + 1) if all(o[-n:] != own[-n:] for o in others))
        return "-".join(own[-depth:])

    return [System(name=name(own), savedmodel=path) for own, path in zip(parts, paths, strict=True)]


def _other_tool(name: str, path: PathLike, count: int, encoding: str | None) -> System:
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(f"'{name}' cannot name a system. Use letters, digits, '-', '_' and '.'.")
    file = LineFile.check(path, encoding)
    if not file.last_text <= count <= file.lines:
        raise InputError(
            f"{path} has {file.lines} lines but the test set has {count}. "
            "It needs one translation for each line."
        )
    return System(name=name, lines=list(file)[:count])


def _identity(system: System) -> object:
    if system.savedmodel is None:
        return system.lines
    # The index holds a checksum of every weight.
    return [file.read_bytes().hex() for file in system.savedmodel.glob("variables/*.index")]


def _claim(out: Path, inputs: Sequence[object]) -> None:
    """An evaluation may replace an earlier one only if it scores all that the other did."""
    digests = [hashlib.sha256(json.dumps(one).encode()).hexdigest() for one in inputs]
    if (out / INPUTS).is_file():
        finished = (out / "results.json").exists()
        foreign = finished and not set((out / INPUTS).read_text().split()) <= set(digests)
    else:
        foreign = any((out / name).exists() for name in WRITTEN)
    if foreign:
        raise InputError(
            f"{out} holds results for other models or test lines. Choose another --out."
        )
    write_lines(out / INPUTS, digests)
