"""Comparing models that already exist."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.exported import columns_to_read, read_description
from savedmodels.forecasts import Windows, respaced
from savedmodels.judge import Judge
from savedmodels.metrics import LABELS, choose_metric
from savedmodels.references import FEWEST, References, check_count, in_hash_order
from savedmodels.results import Results
from savedmodels.running import spelt_like
from savedmodels.scoring import WRITTEN, score_systems
from savedmodels.systems import BASELINES, System, TestSet
from zoo.data.columns import Columns
from zoo.data.images import read_images, resized
from zoo.data.labelled import Example, note_unseen, respelt
from zoo.data.lines import PathLike
from zoo.data.links import links_of
from zoo.data.parallel import LineFile, read_parallel
from zoo.data.tables import TABLES, suffix
from zoo.data.translations import TRANSLATIONS
from zoo.data.trees import read_trees
from zoo.errors import InputError
from zoo.export.savedmodel import DESCRIPTION
from zoo.files import write_lines
from zoo.text.placeholders import pattern_of

INPUTS = "predictions/.inputs"  # Digests of what an evaluation's folder was made from.


def evaluate(
    savedmodels: Sequence[PathLike] | PathLike = (),
    *,
    test: PathLike,
    reference: Sequence[PathLike] | PathLike | None = None,
    out: PathLike,
    systems: Mapping[str, PathLike] | None = None,
    metric: str | None = None,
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
    The `task` and the `columns` are by default those that the exports were trained with.
    `links` holds word links between `test` and `reference`, to score the models' own against.
    """
    given = savedmodels if isinstance(savedmodels, list | tuple) else [savedmodels]
    paths = [Path(path) for path in given]  # type: ignore[arg-type]
    references: Any = reference if isinstance(reference, list | tuple) else [reference]
    reference, *more = references or [None]
    described = {path: read_description(path) for path in paths}
    task = _task(described, task)
    first = next(iter(described.values()), {})
    wanted, paths = (
        columns_to_read(first, columns or {}),
        [*paths, *_baselines_beside(paths, first)],
    )
    if task in ("forecast", "generate-images") and reference is not None:
        raise InputError(f"all that is scored must be in {test}. Leave out --reference.")
    if task == "forecast":
        tested: TestSet = _windows(test, wanted.read_series(test, sheet, encoding), paths)
        examples: Sequence[Example] = tested.examples()
    elif task == "generate-images":
        tested = _references(Path(test), list(described.values()))
        examples = tested.examples()
    else:
        kinds = {
            name: kind
            for one in described.values()
            for name, kind in one.get("sources", {}).items()
        }
        wanted = wanted.model_copy(update={"sources": kinds or wanted.sources})
        data = (first.get("recipe") or {}).get("data")
        languages = languages or (data.get("languages", ()) if isinstance(data, Mapping) else ())
        examples = _read(task, test, reference, wanted, sheet, encoding, languages)
        tested = TestSet.for_task(task, Path(test).name, examples, wanted.sources)
    if more and task != "translate":
        raise InputError(f"only translations have several references, not {task}. Give one.")
    if task == "translate":
        others = [
            [one for _, one in read_parallel(test, path, encoding=encoding, keep_blank=True)]
            for path in more
        ]
        tested = dataclasses.replace(
            tested, more_references=others, placeholder=_placeholder(described.values())
        )
    if links is not None:
        if task != "translate":
            raise InputError(f"word links are for translators, not for {task}. Leave out --links.")
        pairs = zip(tested.sources, tested.references, strict=True)
        tested = dataclasses.replace(tested, links=links_of(pairs, links, encoding))
    metric = choose_metric(task, metric, tested.references)
    for path, description in described.items():
        if description.get("labels"):
            right = " ".join(tested.references).split() if task == "tag" else tested.references
            note_unseen(right, description["labels"], path)

    compared = _exports(paths) + [
        _other_tool(name, path, task, tested, encoding) for name, path in (systems or {}).items()
    ]
    names = [system.name for system in compared]
    if not names:
        raise InputError("there is nothing to score. Give a SavedModel, or --system NAME=FILE.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"'{twice[0]}' is given twice. Leave one out, or rename it.")
    _claim(
        Path(out),
        [examples, *tested.more_references, *((one.name, _identity(one)) for one in compared)],
    )
    return score_systems(compared, [tested], metric, Path(out), task)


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


def _read(
    task: str,
    test: PathLike,
    reference: PathLike | None,
    columns: Columns,
    sheet: str | int | None,
    encoding: str | None,
    languages: Sequence[str],
) -> Sequence[Example]:
    if reference is None:
        if task == "translate" and suffix(test) not in (*TABLES, *TRANSLATIONS):
            raise InputError(f"{test} has no translations. Give them with --reference FILE.")
        return list(columns.read(task, test, sheet, encoding, languages))
    if task not in ("translate", "classify") or columns.text_pair or columns.sources:
        raise InputError(f"all that is scored must be in {test}. Leave out --reference.")
    pairs = list(read_parallel(test, reference, encoding=encoding, keep_blank=task == "translate"))
    return respelt(pairs, [label for _, label in pairs], reference) if task == "classify" else pairs


def _placeholder(described: Iterable[Mapping[str, Any]]) -> str | None:
    """The pattern of the first recipe that protects any."""
    tokenizers = ((one.get("recipe") or {}).get("tokenizer", {}) for one in described)
    return next(filter(None, (pattern_of(one.get("protect", False)) for one in tokenizers)), None)


def _windows(test: PathLike, series: Any, paths: Sequence[Path]) -> Windows:
    """All that fit, after the rows that the model with the longest history needs."""
    described = [read_description(path) for path in paths]
    if len({(*one["series"], one["limits"]["horizon"]) for one in described}) != 1:
        raise InputError("give one export or more that forecast the same series and horizon.")
    first, horizon = (
        max(one["limits"][key] for one in described) for key in ("history", "horizon")
    )
    if len(series) < first + horizon:
        raise InputError(
            f"{test} is too short for its windows: it has {len(series):,} steps, and one window "
            f"needs {first:,} before the {horizon:,} that are forecast. Add earlier rows."
        )
    return Windows.from_row(Path(test).name, series, first, horizon)


def _references(folder: Path, described: Sequence[Mapping[str, Any]]) -> References:
    """Half of the images train the judge, and the others are the references."""
    shapes = {tuple(one["limits"]["shape"]) for one in described}
    if len(shapes) != 1:
        raise InputError("give one export or more whose images have the same shape.")
    ((size, _, channels),) = shapes
    images = in_hash_order(resized(read_images(folder, size), size, channels))
    check_count(images, 2 * FEWEST, folder)
    real, others = (images.picked(slice(start, None, 2)) for start in (0, 1))
    return References.judged(folder.resolve().name, real, Judge(others), others)


def _baselines_beside(paths: Sequence[Path], first: Mapping[str, Any]) -> list[Path]:
    """Those that were trained with the first export, unless they are given."""
    names = BASELINES.get(first["task"], ()) if first.get("recipe") else ()
    beside = [paths[0].parent / name for name in names if name not in [p.name for p in paths]]
    return [path for path in beside if (path / DESCRIPTION).exists()]


def _exports(paths: Sequence[Path]) -> list[System]:
    """Each is named by the shortest end of its path that no other shares."""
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
    return System(
        name=name, lines=spelt_like(lines, test.references) if task == "classify" else lines
    )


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
