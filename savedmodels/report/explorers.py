"""The data of the report's two explorers, cut to a size that a page can hold."""

import base64
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps as as_json

from savedmodels.report.task_report import TaskReport
from savedmodels.systems import Output, TestSet

EXAMPLE_BYTES, ATTENTION_BYTES = 5_000_000, 2_500_000  # in a page, over all test sets
LONGEST = 1000  # characters of a text


def examples(
    report: TaskReport, test: TestSet, outputs: Mapping[str, Output], room: int
) -> dict[str, Any]:
    """Return the data of the examples explorer, in at most `room` bytes of JSON.

    If not all examples fit, half are those on which the models differ most, and half are random.
    """
    by_line = zip(*(output.lines for output in outputs.values()), strict=True)
    differing = np.argsort([-report.disagreement(answers) for answers in by_line], kind="stable")
    drawn = np.random.default_rng(0).permutation(len(differing))
    order = dict.fromkeys(np.column_stack([differing, drawn]).ravel().tolist())
    kept = _fitting((_example(report, test, [*outputs.values()], line) for line in order), room)
    rows = sorted(kept, key=lambda row: row["line"])
    return {"models": list(outputs), "total": len(order), "numeric": report.numeric, "rows": rows}


def _example(
    report: TaskReport, test: TestSet, outputs: Sequence[Output], line: int
) -> dict[str, Any]:
    view = report.example_view(test, outputs, line)
    texts = (column[line] for column in (test.sources, test.text_pairs) if column)
    pairs = [sorted(report.label_pairs(one.lines[line], test.references[line])) for one in outputs]
    row = {
        "line": line + 1,
        "source": _cut(" ‖ ".join(texts)),
        "features": _cut(
            " · ".join(f"{name}: {cells[line]}" for name, cells in test.features.items())
        ),
        "references": list(map(_cut, view.references)),
        "outputs": list(map(_cut, view.outputs)),
        "exact": view.exact(),
        "labels": pairs if any(pairs) else None,
        "scores": view.scores,
        "notes": view.notes,
        "runaway": view.runaway if any(view.runaway) else None,
        "surroundings": view.surroundings,
        "images": test.images(line),
    }
    return {key: value for key, value in row.items() if value or key == "source"}


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}…"


def attention(outputs: Mapping[str, Output], titles: Sequence[str], room: int) -> list[Any]:
    """Weights [layer, head, query, key] are bytes, in 255ths. Later examples give way first."""
    by_model = (
        [(name, title, maps) for title, maps in zip(titles, output.attention, strict=False)]
        for name, output in outputs.items()
    )
    maps = (
        {
            "model": name,
            "example": title,
            "kind": kind,
            "queries": one.queries,
            "keys": one.keys,
            "shape": one.weights.shape,
            "weights": base64.b64encode(np.uint8(np.round(255 * one.weights)).tobytes()).decode(),
        }
        for name, title, kinds in filter(None, itertools.chain(*itertools.zip_longest(*by_model)))
        for kind, one in kinds.items()
    )
    return _fitting(maps, room)


def _fitting(items: Iterable[Any], room: int) -> list[Any]:
    kept = []
    for item in items:
        room -= len(as_json(item)) + 2
        if room < 0:
            break
        kept.append(item)
    return kept
