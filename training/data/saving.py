"""Saving the examples that are in no file, in forms that a recipe and `zoo evaluate` read."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from zoo_io.files import write_lines
from zoo_io.tables.cells import Example


def write_json_lines(stem: Path, records: Iterable[Mapping[str, Any]]) -> None:
    lines = (json.dumps(record, ensure_ascii=False) for record in records)
    write_lines(stem.with_suffix(".jsonl"), lines)


def text_cells(fields: Sequence[Sequence[str]], texts: Sequence[str]) -> dict[str, str]:
    """Put each text under its column. One that was joined from several goes under the first."""
    return {
        name: "" if place else text
        for names, text in zip(fields, texts, strict=True)
        for place, name in enumerate(names)
    }


def write_text_files(stem: Path, examples: Iterable[Example], fields: int) -> None:
    """Write running text to one file of lines, and parallel text to two."""
    for field, ending in enumerate([".txt"] if fields == 1 else [".source", ".target"]):
        lines = (example[field].replace("\n", " ") for example in examples)
        write_lines(stem.with_suffix(ending), lines)
