"""An export's answers to a user's lines or table."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from savedmodels.report.table_formats import as_csv, inert
from savedmodels.runtime.exported import Exported
from savedmodels.runtime.generation import WRITTEN, Request
from zoo_io.errors import InputError
from zoo_io.files import atomically
from zoo_io.images import as_png, as_uri
from zoo_io.tables.cells import as_text
from zoo_io.tables.records import record_of_line, records_of_table
from zoo_io.tables.sources import rows_of
from zoo_io.tables.table import Table
from zoo_io.wording import listed

log = logging.getLogger(__name__)


def new_columns(
    model: Exported, *texts: Sequence[str], request: Request | None = None
) -> dict[str, list[Any]]:
    """By name; the first is the answer itself."""
    if model.task in WRITTEN:
        written = request.answers(model, *texts) if request else model.texts("text", *texts)
        return {WRITTEN[model.task]: written}
    if model.task == "tag":
        return {"predicted_tags": model.texts("tags", *texts)}
    found = model.call("serving_default", *texts)
    if model.task == "embed":
        return {"embedding": [[float(f"{x:.6g}") for x in one["embedding"]] for one in found]}

    def probabilities(place: int) -> list[float]:
        return [round(float(one["probabilities"][place]), 6) for one in found]

    if model.task == "classify":
        labels = enumerate(model.description["labels"])
        columns = {f"probability_{label}": probabilities(place) for place, label in labels}
        return {"predicted_label": [one["label"].decode() for one in found], **columns}
    tokens = [one["tokens"][0].decode() for one in found]
    return {"predicted_token": tokens, "probability": probabilities(0)}


def _answer(
    model: Exported,
    texts: Sequence[Sequence[str]],
    name: str,
    numbers: Sequence[int],
    unit: str,
    request: Request | None,
) -> dict[str, list[Any]]:
    """`new_columns`, with None where there is no text, and notes on what could not be read."""
    model.warn_of_cuts(texts, name, numbers, unit)
    has_text = [bool("".join(one).strip()) for one in zip(*texts, strict=True)]
    new = {
        column: [one if filled else None for one, filled in zip(found, has_text, strict=True)]
        for column, found in new_columns(model, *texts, request=request).items()
    }
    if "probability" in new:
        best = zip(numbers, new["probability"], strict=True)
        if maskless := [number for number, probability in best if probability == 0]:
            mask = model.description["mask"]
            log.warning(f"{name}, {listed(unit, maskless)}: no {mask} was found to fill.")
    return new


def predict_lines(
    model: Exported,
    lines: Sequence[str],
    name: str,
    first_line: int,
    request: Request | None = None,
) -> list[str]:
    """One line for each. The two texts of a pair have a tab between them."""
    texts = [list(lines)]
    if model.description.get("record"):
        numbered = enumerate(lines, first_line)
        texts = [[record_of_line(model.description, line, name, n) for n, line in numbered]]
    if model.takes_pairs:
        for number, line in enumerate(lines, first_line):
            if line.strip() and line.count("\t") != 1:
                raise InputError(
                    f"{name}, line {number}: this model takes pairs. Put one tab between the two "
                    "texts, or give a table."
                )
        texts = [[line.partition("\t")[side] for line in lines] for side in (0, 2)]
    new = _answer(model, texts, name, range(first_line, first_line + len(lines)), "line", request)
    return [as_text(one).replace("\n", " ").replace("\r", " ") for one in next(iter(new.values()))]


def predict_table(
    model: Exported, table: Table, inputs: Sequence[Sequence[str]], request: Request | None = None
) -> str:
    """The table with new columns, as JSON Lines if it was that, and else as delimited text."""
    numbers = [number for number, _ in table.rows]
    if model.sources:
        cells = zip(numbers, rows_of(table, model.sources), strict=True)
        readable = {number: row for number, row in cells if row}
        numbers = list(readable)
        texts = [[row[n] for row in readable.values()] for n in range(len(model.sources))]
    elif model.description.get("record"):
        texts = [records_of_table(model.description, table, inputs[0])]
    else:
        texts = [table.text(names) for names in inputs]
    new = _answer(model, texts, str(table.path), numbers, "row", request)
    header = list(table.header)
    for name in new:
        while name in header:  # The table may hold another model's answers already.
            name += "_2"
        header.append(name)
    answers = dict(zip(numbers, zip(*new.values(), strict=True), strict=True))
    rows = [[*cells, *answers.get(number, [None] * len(new))] for number, cells in table.rows]
    if table.delimiter is None:
        records = (dict(zip(header, row, strict=True)) for row in rows)
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    written = [[as_text(cell) for cell in row] for row in [header, *rows]]
    if escaped := sum(inert(cell) != cell for row in written for cell in row):
        log.warning(
            f"{table.path}: an apostrophe was put before {escaped:,} cell{'s' * (escaped > 1)} "
            "that a spreadsheet could run as a formula."
        )
    return as_csv(written, table.delimiter)


def predict_images(
    model: Exported, lines: Sequence[str], name: str, first_line: int, folder: Path | None = None
) -> list[str]:
    """For each seed its image as a `data:` URI, or the path of its PNG file in `folder`."""
    for number, line in enumerate(lines, first_line):
        if not re.fullmatch(r"\s*[0-9]{0,9}\s*", line):
            raise InputError(
                f"{name}, line {number}: give a seed, a whole number of up to 9 digits."
            )
    seeds = sorted({int(line) for line in lines if line.strip()})
    images = model.run("serving_default", seed=np.array(seeds, np.int32))["image"]

    def written(seed: int, image: np.ndarray) -> str:
        if folder is None:
            return as_uri(image)
        path, content = folder / f"{seed}.png", as_png(image)
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} holds another image. Choose another --images.")
        with atomically(path) as draft:
            draft.write_bytes(content)
        return str(path)

    answers = dict(zip(seeds, map(written, seeds, images), strict=True))
    return [answers[int(line)] if line.strip() else "" for line in lines]
