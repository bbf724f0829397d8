"""Comparing models that already exist."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from savedmodels.results import Results
from savedmodels.runtime.columns import columns_to_read, feature_columns
from savedmodels.runtime.evaluation_files import EvaluationFiles
from savedmodels.runtime.foreign import as_savedmodel, describe_foreign, is_foreign
from savedmodels.scoring import WRITTEN, score_systems
from savedmodels.stats.gate import GateRequest
from savedmodels.systems import System, TestSet
from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.registry import SCORING, TASK_OF_BARE_LINES
from zoo_io.errors import InputError
from zoo_io.exports.folder import DESCRIPTION, read_description
from zoo_io.exports.formats import SAVEDMODEL, format_of
from zoo_io.files import needing_space, remove_drafts, write_lines
from zoo_io.options import unknown
from zoo_io.tables.frames import frames_as_files
from zoo_io.tables.table import FileSettings
from zoo_io.text.lines import PathLike

INPUTS = "predictions/.inputs"  # Digests of what an evaluation's folder was made from.

log = logging.getLogger(__name__)


def evaluate(
    savedmodels: Sequence[PathLike] | PathLike = (),
    *,
    test: PathLike | pd.DataFrame,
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
    baseline: PathLike | None = None,
    labels: Sequence[Any] = (),
) -> Results:
    """Score exports on `test`, and write a report to `out`.

    A `.keras` file or any other SavedModel that takes raw text may stand beside them. `labels`
    names the outputs of such a model in their order, if it gives only scores.
    `test` is a table or a DataFrame, a file of tagged words or plain text; or lines, with their
    `reference`, of which translations may have several.
    `languages` choose from a TMX, XLIFF or PO file.
    `systems` maps names to files that hold other tools' answers, one line for each example.
    The `task`, `columns`, `metric` and `margin` are by default those of the exports' recipes.
    `margin` is the most that a cheaper model may lose and still be advised, in the metric's units.
    `links` holds word alignments between `test` and `reference`, to score the models' own against.
    `baseline` is a model's name or an export's path. The results' `gate` then says whether another
    of the given models is clearly worse than that one by more than the margin.
    """
    given = savedmodels if isinstance(savedmodels, list | tuple) else [savedmodels]
    references: Any = reference if isinstance(reference, list | tuple) else [reference]
    with contextlib.ExitStack() as stack:
        test = stack.enter_context(frames_as_files())(test, "test")
        models = [Path(path) for path in given]  # type: ignore[arg-type]
        paths = [stack.enter_context(as_savedmodel(path)) for path in models]
        given_as = dict(zip(paths, models, strict=True))
        described = _described(paths, task, [str(label) for label in labels])
        scoring = _task_of(described, task)
        paths += _baselines_beside(described, scoring)
        descriptions = [described.get(path) or read_description(path) for path in paths]
        files = EvaluationFiles(
            test=test,
            references=[*filter(None, references)],
            links=links,
            settings=FileSettings(sheet, encoding, languages),
            columns=columns_to_read(scoring.ColumnKeys, descriptions, columns or {}),
            given_columns=columns or {},
            descriptions=descriptions,
        )
        tested, examples = scoring.read_test(files)
        if tested.features:  # The table may have other names for them than the exports have.
            trained = (feature.column for feature in feature_columns(*descriptions))
            features = dict(zip(trained, tested.features.values(), strict=True))
            tested = dataclasses.replace(tested, features=features)
        recipes = [
            description["recipe"] for description in described.values() if description.get("recipe")
        ]
        if metric is None:
            metric = _recipes_metric(recipes, scoring, tested)
        metric = scoring.choose_metric(metric, tested.references)
        if margin is None:
            margin = _recipes_margin(recipes, metric)
        for path, description in described.items():
            if description.get("labels") or "foreign" not in description:
                scoring.check_export(tested, description, given_as[path])

        compared = _exports(paths, given_as, described) + [
            _other_tool(name, path, scoring, tested, encoding)
            for name, path in (systems or {}).items()
        ]
        names = [system.name for system in compared]
        if not names:
            raise InputError("there is nothing to score. Give a SavedModel, or --system NAME=FILE.")
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"'{twice[0]}' is given twice. Leave one out, or rename it.")
        gate = None if baseline is None else _gate_request(baseline, compared, described)
        folder = Path(out)
        identities = [(system.name, _identity(system)) for system in compared]
        with needing_space(folder, "Then run it again."):
            _claim(folder, [examples, *tested.more_references, *identities])
            remove_drafts(
                folder
            )  # Not recursively, since it may hold any number of the user's files.
            remove_drafts(folder / "predictions", recursive=True)
            return score_systems(
                compared, [tested], metric, folder, scoring.name, margin, gate=gate
            )


def _gate_request(
    baseline: PathLike, compared: Sequence[System], given: Collection[Path]
) -> GateRequest:
    """Find the baseline by its name or its path. Only what the user gave is held against it."""
    names = [system.name for system in compared]
    paths = ((system.keras or system.savedmodel, system.name) for system in compared)
    by_path = {path.resolve(): name for path, name in paths if path}
    name = baseline if baseline in names else by_path.get(Path(baseline).resolve())
    if not isinstance(name, str):
        error = unknown("baseline", baseline, names)
        is_export = (Path(baseline) / DESCRIPTION).is_file()
        raise InputError(f"{error}{' Give that export as a SAVEDMODEL too.' * is_export}")
    models = [
        system.name
        for system in compared
        if system.name != name and (system.savedmodel is None or system.savedmodel in given)
    ]
    if not models:
        raise InputError(
            f"there is no model to hold against {name}. Give another SavedModel, or --system "
            "NAME=FILE."
        )
    return GateRequest(name, models)


def _recipes_metric(
    recipes: Sequence[Mapping[str, Any]], task: TaskScoring[Any], test: TestSet
) -> str | None:
    """Return the metric that the exports' recipes agree on, if it can score this test set."""
    named = sorted({recipe["metric"] for recipe in recipes if recipe.get("metric")})
    if not named:
        return None
    possible = task.deciding_metrics(test.references)
    if len(named) > 1:
        cause = f"The exports' recipes name different metrics ({', '.join(named)})"
    elif named[0] not in possible or task.why_blind(named[0], test.references):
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


def _described(
    paths: Sequence[Path], task: str | None, labels: Sequence[str]
) -> dict[Path, dict[str, Any]]:
    """Describe each SavedModel. The zoo's own come first, since the first sets the defaults."""
    described = {path: read_description(path) for path in paths if not is_foreign(path)}
    task = task or next((description["task"] for description in described.values()), None)
    if labels and len(described) == len(set(paths)):
        raise InputError("--labels is for a SavedModel that the zoo did not write. Leave it out.")
    for path in filter(is_foreign, paths):
        if task is None:
            raise InputError(f"{path.name} does not say what it does. Name its task with --task.")
        described[path] = describe_foreign(path, SCORING[task].name, labels)
    return described


def _task_of(described: Mapping[Path, Mapping[str, Any]], named: str | None) -> TaskScoring[Any]:
    """Return the task that the user named, or else that of the exports, which must agree."""
    tasks = (description["task"] for description in described.values())
    task = SCORING[named or next(tasks, TASK_OF_BARE_LINES)]
    for path, description in described.items():
        if description["task"] != task.name:
            raise InputError(f"{path} is for {description['task']}, not {task.name}. Leave it out.")
    if len({bool(description.get("pairs")) for description in described.values()}) > 1:
        raise InputError("some of these models read pairs and some do not. Score them apart.")
    return task


def _baselines_beside(
    described: Mapping[Path, Mapping[str, Any]], task: TaskScoring[Any]
) -> list[Path]:
    """Return the baselines that were trained with the first export, unless they are given.

    One that reads a column which no given export reads is left out: the test set may lack it.
    They are SavedModels, so they stay out of an evaluation that needs no TensorFlow otherwise.
    """

    def features(*descriptions: Mapping[str, Any]) -> set[str]:
        return {feature.column for feature in feature_columns(*descriptions)}

    first = next(iter(described), None)
    are_portable = SAVEDMODEL not in map(format_of, described.values())
    if first is None or are_portable or not described[first].get("recipe"):
        return []
    given = {path.name for path in described}
    beside = [first.parent / name for name in task.baselines if name not in given]
    return [
        path
        for path in beside
        if (path / DESCRIPTION).exists()
        and features(read_description(path)) <= features(*described.values())
    ]


def _other_tool(
    name: str, path: PathLike, task: TaskScoring[Any], test: TestSet, encoding: str | None
) -> System:
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(f"'{name}' cannot name a system. Use letters, digits, '-', '_' and '.'.")
    if task.needs_the_model:
        raise InputError(f"the scores of {task.name} need the model itself. Leave out --system.")
    return System(name=name, lines=task.read_answers(path, test, encoding))


def _exports(
    paths: Sequence[Path],
    given_as: Mapping[Path, Path],
    described: Mapping[Path, Mapping[str, Any]],
) -> list[System]:
    """Return a system for each export, named by the shortest end of its path that is unique."""
    named = [given_as.get(path, path).resolve() for path in paths]
    parts = [path.parts for path in named]

    def name(own: tuple[str, ...]) -> str:
        others = [other for other in parts if other != own]
        depth = next(n for n in range(1, len(own) + 1) if all(o[-n:] != own[-n:] for o in others))
        return "-".join(own[-depth:])

    def system(path: Path, given: Path) -> System:
        description, is_keras = described.get(path, {}), given != path.resolve()
        return System(
            name=name(given.parts),
            savedmodel=path,
            keras=given if is_keras else None,
            is_temporary=is_keras,
            foreign=description if "foreign" in description else None,
        )

    return list(map(system, paths, named))


def _identity(system: System) -> object:
    if system.savedmodel is None:
        return system.lines
    if format_of(description := system.description()) != SAVEDMODEL:
        return description["files"]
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
