"""Comparing models that already exist."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.metrics.base import LABELS, applicable_metrics, blindness, choose_metric
from savedmodels.reading import TestFiles
from savedmodels.results import Results
from savedmodels.scoring import WRITTEN, score_systems
from savedmodels.systems import BASELINES, System, TestSet
from savedmodels.tasks.forecast.windows import respaced
from savedmodels.tasks.spelling import labels_like, tags_like
from zoo_io.annotations.trees import read_trees
from zoo_io.errors import InputError
from zoo_io.exports.folder import DESCRIPTION, read_description
from zoo_io.files import needing_space, remove_drafts, write_lines
from zoo_io.tables.labelled import label_key, note_unseen
from zoo_io.text.lines import PathLike
from zoo_io.text.parallel import LineFile
from zoo_io.wording import listed

INPUTS = "predictions/.inputs"  # Digests of what an evaluation's folder was made from.
FASTTEXT_PREFIX = "__label__"

log = logging.getLogger(__name__)


def evaluate(
    savedmodels: Sequence[PathLike] | PathLike = (),
    *,
    test: PathLike,
    reference: Sequence[PathLike] | PathLike | None = None,
    out: PathLike,
    systems: Mapping[str, PathLike] | None = None,
    metric: str | None = None,
    margin: float | None = None,
    encoding: str | None = None,
    task: str | None = None,
    columns: Mapping[str, Any] | None = None,
    sheet: str | int | None = None,
    links: PathLike | None = None,
    languages: Sequence[str] = (),
) -> Results:
    """Score exports on `test`, and write a report to `out`.

    `test` is a table, a file of tagged words or plain text; or lines, with their `reference`,
    of which translations may have several. `languages` choose from a TMX, XLIFF or PO file.
    `systems` maps names to files that hold other tools' answers, one line for each example.
    The `task`, `columns`, `metric` and `margin` are by default those of the exports' recipes.
    `margin` is the most that a cheaper model may lose and still be advised, in the metric's units.
    `links` holds word links between `test` and `reference`, to score the models' own against.
    """
    given = savedmodels if isinstance(savedmodels, list | tuple) else [savedmodels]
    paths = [Path(path) for path in given]  # type: ignore[arg-type]
    references: Any = reference if isinstance(reference, list | tuple) else [reference]
    described = {path: read_description(path) for path in paths}
    task = _task(described, task)
    paths += _baselines_beside(paths, next(iter(described.values()), {}))
    files = TestFiles(test, [*filter(None, references)], links, sheet, encoding, languages)
    tested, examples = files.read(task, [*map(read_description, paths)], columns or {})
    recipes = [
        description["recipe"] for description in described.values() if description.get("recipe")
    ]
    if metric is None:
        metric = _recipes_metric(recipes, task, tested)
    metric = choose_metric(task, metric, tested.references)
    if margin is None:
        margin = _recipes_margin(recipes, metric)
    for path, description in described.items():
        if description.get("labels"):
            _note_unseen(task, tested, description["labels"], path)

    compared = _exports(paths) + [
        _other_tool(name, path, task, tested, encoding) for name, path in (systems or {}).items()
    ]
    names = [system.name for system in compared]
    if not names:
        raise InputError("there is nothing to score. Give a SavedModel, or --system NAME=FILE.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"'{twice[0]}' is given twice. Leave one out, or rename it.")
    folder = Path(out)
    identities = [(system.name, _identity(system)) for system in compared]
    with needing_space(folder, "Then run it again."):
        _claim(folder, [examples, *tested.more_references, *identities])
        remove_drafts(folder)  # Not recursively, since it may hold any number of the user's files.
        remove_drafts(folder / "predictions", recursive=True)
        return score_systems(compared, [tested], metric, folder, task, margin=margin)


def _recipes_metric(recipes: Sequence[Mapping[str, Any]], task: str, test: TestSet) -> str | None:
    """Return the metric that the exports' recipes agree on, if it can score this test set."""
    named = sorted({recipe["metric"] for recipe in recipes if recipe.get("metric")})
    if not named:
        return None
    possible = applicable_metrics(task, test.references)
    if len(named) > 1:
        cause = f"The exports' recipes name different metrics ({', '.join(named)})"
    elif named[0] not in possible or blindness(named[0], test.references):
        cause = f"The recipe's metric, {named[0]}, does not apply to {test.name}"
    else:
        return named[0]
    log.warning(f"{cause}, so the verdict is by {possible[0]}. Choose another with --metric.")
    return None


def _recipes_margin(recipes: Sequence[Mapping[str, Any]], metric: str) -> float | None:
    """Return the smallest margin that the exports' recipes set for this metric, if any do."""
    # A margin is in its metric's units, so it means nothing for another metric.
    margins = {
        recipe["margin"]
        for recipe in recipes
        if recipe.get("metric") == metric and recipe.get("margin") is not None
    }
    if len(margins) > 1:
        log.warning(
            f"The exports' recipes set different margins, so the smallest holds: {min(margins):g}. "
            "Choose another with --margin."
        )
    return min(margins, default=None)


def _note_unseen(task: str, test: TestSet, known: Sequence[str], export: Path) -> None:
    """Warn of the test set's labels or tags that an export cannot give. It must know some."""
    if task == "tag":
        known = tags_like(known, test.references)
    tested = list(dict.fromkeys(_labels(task, test.references)))
    if set(map(label_key, known)).isdisjoint(map(label_key, tested)):
        raise InputError(
            f"{test.name} has the {listed('label', [*map(repr, tested)])}, and {export} knows "
            f"only the {listed('label', [*map(repr, known)])}. Write the test's labels as those."
        )
    note_unseen(_labels(task, test.references), known, export)


def _labels(task: str, lines: Sequence[str]) -> Sequence[str]:
    return [tag for line in lines for tag in line.split()] if task == "tag" else lines


def _task(described: Mapping[Path, Mapping[str, Any]], task: str | None) -> str:
    task = task or next((one["task"] for one in described.values()), "translate")
    if task not in LABELS:
        raise InputError(f"only these tasks can be scored: {', '.join(LABELS)}; not {task}.")
    for path, description in described.items():
        if description["task"] != task:
            raise InputError(f"{path} is for {description['task']}, not {task}. Leave it out.")
    if len({(*(one.get("record") or ()), "sources" in one) for one in described.values()}) > 1:
        raise InputError("these models do not read the same columns. Score them apart.")
    if len({bool(one.get("pairs")) for one in described.values()}) > 1:
        raise InputError("some of these models read pairs and some do not. Score them apart.")
    return task


def _baselines_beside(paths: Sequence[Path], first: Mapping[str, Any]) -> list[Path]:
    """Return the baselines that were trained with the first export, unless they are given."""
    names = BASELINES.get(first["task"], ()) if first.get("recipe") else ()
    beside = [paths[0].parent / name for name in names if name not in [p.name for p in paths]]
    return [path for path in beside if (path / DESCRIPTION).exists()]


def _exports(paths: Sequence[Path]) -> list[System]:
    """Return a system for each export, named by the shortest end of its path that is unique."""
    parts = [path.resolve().parts for path in paths]

    def name(own: tuple[str, ...]) -> str:
        others = [other for other in parts if other != own]
        depth = next(n for n in range(1, len(own) + 1) if all(o[-n:] != own[-n:] for o in others))
        return "-".join(own[-depth:])

    return [System(name=name(own), savedmodel=path) for own, path in zip(parts, paths, strict=True)]


def _other_tool(
    name: str, path: PathLike, task: str, test: TestSet, encoding: str | None
) -> System:
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(f"'{name}' cannot name a system. Use letters, digits, '-', '_' and '.'.")
    if task in ("pretrain", "language-model", "generate-images"):
        raise InputError(f"the scores of {task} need the model itself. Leave out --system.")
    if task == "parse":
        return System(name=name, lines=_trees(path, test, encoding))
    file, count = LineFile.check(path, encoding), len(test.sources)
    if not file.last_text <= count <= file.lines:
        raise InputError(
            f"{path} has {file.lines} lines but the test set has {count}. "
            "It needs one answer for each line."
        )
    lines = list(file)[:count]
    for number, (line, right) in enumerate(zip(lines, test.references, strict=True), 1):
        if task == "tag" and len(line.split()) != len(right.split()):
            raise InputError(
                f"{path}, line {number}: {len(line.split())} tags for {len(right.split())} words. "
                "It needs one tag for each word."
            )
        if task == "forecast":
            lines[number - 1] = respaced(line, right, f"{path}, line {number}")
    if task in ("classify", "tag"):
        lines = _known_labels(path, lines, task, test)
    return System(name=name, lines=lines)


def _known_labels(path: PathLike, lines: list[str], task: str, test: TestSet) -> list[str]:
    """Spell another tool's answers as the test set does. Refuse them if none is a known label."""
    tested = set(_labels(task, test.references))
    if not any(label.startswith(FASTTEXT_PREFIX) for label in tested):
        lines = [line.removeprefix(FASTTEXT_PREFIX) for line in lines]
    lines = (tags_like if task == "tag" else labels_like)(lines, test.references)
    answers = set(_labels(task, lines))
    if len(tested) > 1 and answers.isdisjoint(tested):
        raise InputError(
            f"{path}: no answer is a known label. It has the "
            f"{listed('answer', [*map(repr, sorted(answers))], 3)}, and the test set has the "
            f"{listed('label', [*map(repr, sorted(tested))], 3)}. Write the test set's labels."
        )
    return lines


def _trees(path: PathLike, test: TestSet, encoding: str | None) -> list[str]:
    found = read_trees(path, encoding=encoding)
    if len(found) != len(test.sources):
        raise InputError(f"{path} has {len(found)} trees but the test set has {len(test.sources)}.")
    for number, ((words, _), right) in enumerate(zip(found, test.sources, strict=True), 1):
        if words != right:
            raise InputError(f"{path}, tree {number}: its words are not those of the test set's.")
    return [tree for _, tree in found]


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
