"""The data of the report's two explorers, cut to a size that a page can hold."""

import base64
import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps as as_json

from savedmodels.metrics.base import make_metrics
from savedmodels.metrics.translation import real_references
from savedmodels.systems import Output, TestSet
from savedmodels.tasks.translate.faults import originals, ran_away
from zoo_io.text.scripts import split_words

EXAMPLE_BYTES, ATTENTION_BYTES = 5_000_000, 2_500_000  # in a page, over all test sets
LONGEST = 1000  # characters of a text


def examples(task: str, test: TestSet, outputs: Mapping[str, Output], room: int) -> dict[str, Any]:
    """Return the data of the examples explorer, in at most `room` bytes of JSON.

    If not all examples fit, half are those on which the models differ most, and half are random.
    """
    name, label = {"translate": ("chrf", "chrF"), "parse": ("f1", "F1")}.get(
        task, ("accuracy", "%")
    )
    differing = np.argsort(
        [-_disagreement(one) for one in zip(*(o.lines for o in outputs.values()), strict=True)],
        kind="stable",
    )
    drawn = np.random.default_rng(0).permutation(len(differing))
    order = dict.fromkeys(np.column_stack([differing, drawn]).ravel().tolist())
    kept = _fitting((_example(task, test, outputs, line, name) for line in order), room)
    rows = sorted(kept, key=lambda row: row["line"])
    return {"models": list(outputs), "total": len(order), "unit": label, "rows": rows}


def _disagreement(answers: Sequence[str]) -> float:
    """Return the largest share of words that an answer does not share with the best model's."""
    if len(set(answers)) == 1:
        return 0.0
    best, *others = (collections.Counter(split_words(answer)) for answer in answers)
    return max(1 - 2 * (best & one).total() / max(best.total() + one.total(), 1) for one in others)


def _example(
    task: str, test: TestSet, outputs: Mapping[str, Output], line: int, name: str
) -> dict[str, Any]:
    def shown(answer: str) -> str:
        tagged = map("/".join, zip(test.sources[line].split(" "), answer.split(), strict=False))
        return (" ".join(tagged) if task == "tag" else answer)[:LONGEST]

    said = [output.lines[line] for output in outputs.values()]
    right, *more = real_references(
        [file[line] for file in (test.references, *test.more_references)]
    )
    metric = make_metrics(task, [right], more=[[one] * len(said) for one in more])[name]
    sure = [one.confidence for one in outputs.values()]
    runaway = [task == "translate" and ran_away(text, originals(test, line)) for text in said]
    row = {
        "line": line + 1,
        "source": " ‖ ".join(one[line] for one in (test.sources, test.seconds) if one)[:LONGEST],
        "references": list(map(shown, [right, *more])),
        "outputs": list(map(shown, said)),
        "scores": [
            round(metric.score(one)) for one in metric.statistics(said, [right] * len(said))
        ],
        "runaway": runaway if any(runaway) else None,
        "images": test.images(line),
        "sure": task == "classify" and [x if x is None else round(100 * x[line]) for x in sure],
    }
    return {key: value for key, value in row.items() if value or key == "source"}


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
