"""The task that a table seems to be for, and the columns that it would read."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from training.auto.column_kinds import (
    CLASS_NAMES,
    LABEL_NAMES,
    TARGET_NAMES,
    TEXT_NAMES,
    Column,
    columns_of,
    is_a_cell,
)
from zoo_io.errors import InputError
from zoo_io.tables.labelled import label_key
from zoo_io.tables.table import Table
from zoo_io.wording import listed

SCORE_NAMES = "score|similarity|relatedness|rating|target|label"
PAIR_NAMES = (("premise", "hypothesis"), ("text", "text_pair"))
YES = ("1", "true", "yes", "y", "x")
MOST_COLUMNS_SHOWN = 12


class TableTask(NamedTuple):
    task: str
    columns: dict[str, Any]  # as a recipe's `data.columns`
    refusal: str | None = None  # the cause, for a task that is not supported


def table_task(table: Table, task: str | None) -> tuple[TableTask, str, list[str]]:
    """Return the likeliest task, or `task`; what it was told from; and the columns left unread."""
    columns = columns_of(table)
    if table.delimiter is not None:
        _check_header(table, columns)
    kinds = [f"{' '.join(column.name.split())} ({column.kind})" for column in columns]
    seen = listed("column", kinds, MOST_COLUMNS_SHOWN)
    fitting = (likely for likely in _likely_tasks(columns) if task in (None, likely.task))
    found = next(fitting, None)
    repeated = [name for name in table.header if name.strip() and len(table.places(name)) > 1]
    if repeated and (found is None or (task is None and found.task == "language-model")):
        raise InputError(f"{table.path} has several columns named '{repeated[0]}'. Rename them.")
    if found is None and (objects := _of_kind(columns, "object")):
        raise InputError(
            f"{table.path}: '{objects[0].name}' holds objects, such as {objects[0].cells[0][:60]}. "
            "Give each of their keys a column of its own."
        )
    if found is None:
        raise InputError(
            f"{table.path}, with the {seen}, does not fit {task or 'any task'}. It needs a text "
            "and a label, two texts, or times and numbers. Or write a recipe by hand."
        )
    if found.refusal:
        raise InputError(f"{table.path}: {found.refusal}")
    read = {
        name
        for names in found.columns.values()
        for name in ([names] if isinstance(names, str) else names)
    }
    useful = [column.name for column in columns if column.kind != "other"]
    return found, f"the {seen}", [name for name in [*useful, *repeated] if name not in read]


def _check_header(table: Table, columns: Sequence[Column]) -> None:
    """Refuse a table whose first row is an example."""
    telling = _of_kind(columns, "label", "several labels", "grade")
    texts, numbers = _of_kind(columns, "text"), _of_kind(columns, "number")
    if any(text.is_named(f"^({TEXT_NAMES}|0|1)$") for text in texts):  # pandas numbers its columns.
        return
    if times := _of_kind(columns, "time"):
        headless = any(map(is_a_cell, times))
    elif telling:
        headless = any(map(is_a_cell, telling))
    else:
        headless = any(map(is_a_cell, texts)) and all(map(is_a_cell, numbers))
    if headless:
        first_row = ", ".join(repr(name[:40]) for name in table.header[:3])
        raise InputError(
            f"{table.path} seems to have no header: its first row ({first_row}) looks like the "
            "others. Add a header that names the columns, such as `text` and `label`."
        )


def _of_kind(columns: Sequence[Column], *kinds: str, named: Sequence[str] = ()) -> list[Column]:
    """Return the columns of these kinds. Those whose names fit the patterns best come last."""
    found = [column for column in columns if column.kind in kinds]
    return sorted(found, key=lambda column: [column.is_named(pattern) for pattern in named])


def _likely_tasks(columns: Sequence[Column]) -> Iterator[TableTask]:
    """Yield each task that fits, the likeliest first."""
    texts = sorted(_of_kind(columns, "text"), key=lambda column: -column.characters)
    media = _of_kind(columns, "image", "vectors")
    answers = _of_kind(columns, "text", "label", "grade", named=[f"{TARGET_NAMES}|{LABEL_NAMES}"])
    if media and answers:
        sources = {column.name: "text" for column in answers[:-1]}
        sources |= {column.name: column.kind for column in media}
        yield TableTask("translate", {"sources": sources, "target": answers[-1].name})
    translation = _translation(columns, texts)
    if translation and re.search(TARGET_NAMES, translation.columns["target"], re.IGNORECASE):
        yield translation
    forecast = _forecast(columns)
    if forecast and all(2 * text.cells.count("") > len(text.cells) for text in texts):
        yield forecast  # A text that most rows lack is a remark.
    if texts:
        yield from _labelling(columns, texts)
    yield from filter(None, (forecast, translation))
    if texts:
        for task in ("language-model", "pretrain"):
            yield TableTask(task, {"text": texts[0].name})


def _forecast(columns: Sequence[Column]) -> TableTask | None:
    times, numbers = _of_kind(columns, "time"), _of_kind(columns, "number", "grade")
    if not (times and numbers):
        return None
    values = [column.name for column in numbers]
    return TableTask("forecast", {"time": times[0].name, "value": values})


def _translation(columns: Sequence[Column], texts: Sequence[Column]) -> TableTask | None:
    lists = _of_kind(columns, "several texts")
    listed_references = [one.name for one in lists if one.is_named(f"{TARGET_NAMES}|reference")]
    if len(texts) == 1 and listed_references:
        sides = {"source": texts[0].name, "target": listed_references[0]}
        return TableTask("translate", {**sides, "references": listed_references})
    if len(texts) < 2:
        return None
    targets = _of_kind(columns, "text", named=[TARGET_NAMES])
    references = [text.name for text in targets if _stem(text) == _stem(targets[-1])]
    if len(references) == len(texts):  # as with `text1` and `text2`
        references = references[-1:]
    source = next(text.name for text in texts if text.name not in references)
    references += listed_references
    more = {"references": references[1:]} if references[1:] else {}
    return TableTask("translate", {"source": source, "target": references[0], **more})


def _labelling(columns: Sequence[Column], texts: Sequence[Column]) -> Iterator[TableTask]:
    """Yield the tasks that give a text labels or a number."""
    best_names = ["^labels?$", CLASS_NAMES, LABEL_NAMES]
    labels = _of_kind(columns, "label", "grade", "several labels", named=best_names)
    label = labels[-1] if labels else None
    several = _several_labels(columns, label)
    if _is_one_hot([column for column in columns if column.name in several]):
        yield TableTask(
            "classify",
            {},
            f"each row marks one of the {listed('column', several)}. Write that column's name "
            "into one column named `label`.",
        )
    if several:
        yield TableTask(
            "multi-label",
            {},
            f"a text can have several labels, in the {listed('column', several)}. That is "
            "multi-label classification, which is not supported. Give each text one label, in "
            "a column named `label`, or name another task with --task.",
        )
    if number := _number_to_predict(columns, label):
        yield TableTask(
            "regress",
            {},
            f"'{number.name}' is a number to predict from text. That is regression, which is not "
            "supported. Put the numbers into a few classes, or name another task with --task.",
        )
    if label:
        yield TableTask("classify", {**_inputs(columns, texts), "label": label.name})


def _several_labels(columns: Sequence[Column], label: Column | None) -> list[str]:
    """Return the names of the columns that give a text several labels, if there are any."""
    if label and label.kind == "several labels":
        return [label.name]
    flags = [column for column in columns if column.is_flag]
    if label and label.is_named(LABEL_NAMES):
        # `label1` and `label2`, or the flags `label_joy` and `label_fear`
        alike = [
            column.name
            for column in _of_kind(columns, "label", "grade")
            if _stem(column) == _stem(label)
            or (label.is_flag and column in flags and column.is_named(CLASS_NAMES))
        ]
        return alike if len(alike) > 1 and not label.is_named("^label$") else []
    fewest = 2 if label is None or label.is_flag else 3
    return [column.name for column in flags] if len(flags) >= fewest else []


def _is_one_hot(columns: Sequence[Column]) -> bool:
    """Return whether these are yes-or-no columns, of which each row marks exactly one."""
    rows = zip(*(column.cells for column in columns), strict=True)
    are_flags = len(columns) > 1 and all(column.is_flag for column in columns)
    return are_flags and all(sum(label_key(cell) in YES for cell in row) == 1 for row in rows)


def _number_to_predict(columns: Sequence[Column], label: Column | None) -> Column | None:
    numbers = _of_kind(columns, "number", named=[SCORE_NAMES])
    is_series = any(time.distinct == len(time.cells) for time in _of_kind(columns, "time"))
    if not numbers or (label and label.is_named(LABEL_NAMES) and not _is_label(numbers[-1])):
        return None
    return numbers[-1] if numbers[-1].is_named(SCORE_NAMES) or not (label or is_series) else None


def _is_label(column: Column) -> bool:
    return column.is_named("^label$")


def _inputs(columns: Sequence[Column], texts: Sequence[Column]) -> dict[str, str]:
    """Return the longest text, or a pair such as `sentence1` and `sentence2`."""
    names = {text.name.strip().lower(): text.name for text in texts}
    for first, second in PAIR_NAMES:
        if first in names and second in names:
            return {"text": names[first], "text_pair": names[second]}
    alike = [text.name for text in _of_kind(columns, "text") if _stem(text) == _stem(texts[0])]
    return {"text": alike[0], "text_pair": alike[1]} if len(alike) == 2 else {"text": texts[0].name}


def _stem(column: Column) -> str:
    """Return its name without a closing number, `_a` or `_b`."""
    return re.sub(r"[ _-]?\d+$|[ _-][ab]$", "", column.name.strip().lower())
