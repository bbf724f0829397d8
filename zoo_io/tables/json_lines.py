"""The rows of a JSON file: an object on each line, one list of them, or SQuAD's layout."""

import json
import re
from collections.abc import Sequence
from typing import Any

from zoo_io.errors import InputError
from zoo_io.tables.cells import name_key
from zoo_io.text.lines import PathLike

MAX_DEPTH = 100
ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
SURROGATE = re.compile("[\ud800-\udfff]")


def read_json_lines(
    path: PathLike, lines: Sequence[str]
) -> tuple[list[str], list[tuple[int, list[Any]]]]:
    """Return the keys, and each line's number and values.

    Keys that differ only in letter case are one column, unless some line has both.
    """
    records = _whole_file(path, lines) or {
        number: _record(line, f"{path}, line {number}")
        for number, line in enumerate(lines, 1)
        if line.strip()
    }
    layouts = dict.fromkeys(tuple(record) for record in records.values())
    clashing: set[str] = set()
    for names in layouts:
        last = {name_key(name): name for name in names}
        clashing.update(name_key(name) for name in names if last[name_key(name)] != name)
    first_spelling: dict[str, str] = {}
    column_of = {
        name: name if (key := name_key(name)) in clashing else first_spelling.setdefault(key, name)
        for names in layouts
        for name in names
    }
    header, rows = list(dict.fromkeys(column_of.values())), []
    for number, record in records.items():
        cells = {column_of[name]: value for name, value in record.items()}
        rows.append((number, [cells.get(name) for name in header]))
    return header, rows


def _whole_file(path: PathLike, lines: Sequence[str]) -> dict[int, dict[str, Any]]:
    """Return the numbered rows of a file that is one JSON value, or else nothing."""
    text = "\n".join(lines)
    if not (text.lstrip().startswith("[") or ('"data"' in text and '"context"' in text)):
        return {}
    try:
        rows = _record(f'{{"rows": {text}}}', str(path))["rows"]
    except InputError:  # The lines are read one by one, which names the faulty one.
        return {}
    rows = rows.get("data") if isinstance(rows, dict) else rows
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        return {}
    is_nested = any("paragraphs" in row for row in rows) and '"qas"' in text
    return dict(enumerate(_squad_rows(path, rows) if is_nested else rows, 1))


def _squad_rows(path: PathLike, articles: Sequence[Any]) -> list[dict[str, Any]]:
    """Return a row for each question, with the keys that Hugging Face's copy of SQuAD has."""
    try:
        return [
            {
                "id": asked.get("id"),
                "title": article.get("title") or f"article {number}",
                "context": paragraph["context"],
                "question": asked["question"],
                "answers": {
                    key: [answer.get(key) for answer in _answers_of(asked)]
                    for key in ("text", "answer_start")
                },
            }
            for number, article in enumerate(articles, 1)
            for paragraph in article["paragraphs"]
            for asked in paragraph["qas"]
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not in SQuAD's layout ({error!r}). Each of its `paragraphs` needs a "
            "`context`, and `qas` with a `question` and `answers`."
        ) from error


def _answers_of(asked: dict[str, Any]) -> Any:
    return () if asked.get("is_impossible") else asked["answers"]


def _record(line: str, where: str) -> dict[str, Any]:
    too_deep = f"{where}: lists or objects are nested more than {MAX_DEPTH} deep. Flatten them."
    try:
        record = dict(json.loads(line).items())
    except RecursionError:
        raise InputError(too_deep) from None
    except (ValueError, AttributeError) as error:
        raise InputError(f"{where}: this is not a JSON object. Put one on each line.") from error
    if line.count("[") + line.count("{") > MAX_DEPTH and _depth(record) > MAX_DEPTH:
        raise InputError(too_deep)
    if ESCAPED_SURROGATE.search(line):  # Text that was cut in JavaScript may end in half an emoji.
        record = json.loads(SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)))
    return record


def _depth(record: dict[str, Any]) -> int:
    depth = 0
    level: list[Any] = [record]
    while level:
        contents = (nest.values() if isinstance(nest, dict) else nest for nest in level)
        level = [item for items in contents for item in items if isinstance(item, list | dict)]
        depth += 1
    return depth
