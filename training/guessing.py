"""What a user's files seem to be for."""

import contextlib
import re
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from zoo.data.labelled import label_key
from zoo.data.numbers import readings
from zoo.data.parallel import LineFile
from zoo.data.tables import TABLES, Table, read_table, suffix
from zoo.data.times import times_of
from zoo.data.translations import TRANSLATIONS, languages_of, units_of
from zoo.errors import InputError

BY_SUFFIX = {
    **dict.fromkeys((".conllu", ".conll", ".iob", ".iob2", ".bio"), "tag"),
    **dict.fromkeys((".mrg", ".tree", ".trees", ".ptb"), "parse"),
}
LABEL_NAMES = r"label|class|categor|sentiment|topic|intent|rating|stars|type"
TARGET_NAMES = r"target|translation|answer|summary|output|report"
ID_NAMES = r"(.*[ _-])?(id|no\.?|nr\.?|number|index)|#|"
MOST_LABELS = 100


class Guess(NamedTuple):
    task: str
    why: str
    data: dict[str, Any] = {}  # more keys of the recipe's `data`
    paired: bool = False  # whether the files are sources and targets in turn


def guess(
    files: Sequence[Path], task: str | None, sheet: str | None, encoding: str | None
) -> Guess:
    """By the first file. With a `task`, only what that needs."""
    first, kind = files[0], suffix(files[0])
    if first.is_dir():
        return Guess(task or "generate-images", "a folder")
    if kind in TRANSLATIONS:
        held = languages_of(units_of(first, encoding))
        named = len(held) > 1 and not {"source", "target"} & {*held}
        return Guess(
            task or "translate",
            f"a {kind} file" + f" with the languages {', '.join(held)}" * named,
            {"languages": held[:2]} if named else {},
        )
    if kind in TABLES:
        return _of_table(read_table(first, [], sheet=sheet, encoding=encoding), task)
    if kind in BY_SUFFIX:
        return Guess(task or BY_SUFFIX[kind], f"a {kind} file")
    lengths = [LineFile.check(path, encoding).last_text for path in files]
    if task == "translate" or (task is None and lengths[::2] == lengths[1::2]):
        if len(files) % 2:
            raise InputError("give each file of sources, and after it that of their translations.")
        return Guess("translate", "files with equally many lines", paired=True)
    if task is None and len({suffix(path) for path in files}) > 1:
        counts = ", ".join(f"{path} has {n:,}" for path, n in zip(files, lengths, strict=True))
        raise InputError(
            f"to translate, a source and its target need equally many lines: {counts}. For running "
            "text, add --task language-model."
        )
    return Guess(task or "language-model", "running text")


def _kind(name: str, cells: Sequence[str]) -> str:
    filled = [cell for cell in cells if cell]
    distinct = len(set(map(label_key, filled)))
    numeric = 2 * sum(bool(readings(cell)) for cell in filled) > len(filled)
    if distinct < 2 or re.fullmatch(ID_NAMES, name.strip(), re.IGNORECASE):
        return "other"
    for kind, ends in (("image", (".png", ".jpg", ".jpeg")), ("vectors", (".npy",))):
        if 2 * sum(cell.lower().endswith(ends) for cell in filled) > len(filled):
            return kind
    if not numeric or re.search("date|time|year|day|week|month|step", name, re.IGNORECASE):
        with contextlib.suppress(InputError):
            _as_time(filled)
            return "time"
    repeats = distinct <= min(MOST_LABELS, len(filled) / 3) and _words(filled) < 4
    return ("grade" if repeats else "number") if numeric else "label" if repeats else "text"


def _as_time(cells: Sequence[str]) -> None:
    """An ambiguous date is a date too."""
    for cell in cells[:20]:
        times_of([re.sub(r"^\d\d?([/-])\d\d?\1", r"1\g<1>1\1", cell)], str)


def _words(cells: Sequence[str]) -> float:
    return statistics.fmean(len(cell.split()) for cell in cells)


def _of_table(table: Table, task: str | None) -> Guess:
    cells = {name: table.column(name) for name in table.header if table.header.count(name) == 1}
    kinds = {name: _kind(name, column) for name, column in cells.items()}

    def of(*wanted: str, named: str = "") -> list[str]:
        """Those whose names fit come last."""
        names = [name for name in kinds if kinds[name] in wanted]
        return sorted(names, key=lambda name: bool(re.search(named, name, re.IGNORECASE)))

    texts = sorted(of("text"), key=lambda name: -sum(map(len, cells[name])))
    labels, targets = of("label", "grade", named=LABEL_NAMES), of("text", named=TARGET_NAMES)
    numbers, media = of("number", "grade"), of("image", "vectors")
    options: list[tuple[str, dict[str, Any]]] = []
    if media and (answers := of("text", "label", "grade", named=f"{TARGET_NAMES}|{LABEL_NAMES}")):
        sources = {
            name: kinds[name] if name in media else "text" for name in [*answers[:-1], *media]
        }
        options.append(("translate", {"sources": sources, "target": answers[-1]}))
    if texts and labels:
        options.append(("classify", {"text": texts[0], "label": labels[-1]}))
    if of("time") and numbers:
        options.append(("forecast", {"time": of("time")[0], "value": numbers}))
    if len(texts) > 1:
        source = next(name for name in texts if name != targets[-1])
        two = "translate", {"source": source, "target": targets[-1]}
        is_named = re.search(TARGET_NAMES, targets[-1], re.IGNORECASE) and not media
        options.insert(0 if is_named else len(options), two)
    if texts:
        options += [(one, {"text": texts[0]}) for one in ("language-model", "pretrain")]
    seen = ", ".join(f"{' '.join(name.split())} ({kind})" for name, kind in kinds.items())
    for found, columns in options:
        if task in (None, found):
            return Guess(found, f"the columns {seen}", {"columns": columns})
    raise InputError(
        f"{table.path}: its columns are {seen}, which do not fit {task or 'any task'}. It needs a "
        "text and a label, two texts, or times and numbers. Or write a recipe by hand."
    )
