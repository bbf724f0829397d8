"""Examples with several sources: text, images, and sequences of feature vectors.

A cell is text. An image's is its path or a `data:` URI, and a sequence's the path of a `.npy` file
or a JSON list of lists. In Python they may also be bytes and arrays.
"""

import base64
import json
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from zoo_io.errors import InputError
from zoo_io.exports.by_length import by_row, map_by_length
from zoo_io.images import as_rgb, as_uri, open_image, upright
from zoo_io.tables.cells import Example
from zoo_io.tables.table import Table, read_table
from zoo_io.text.lines import PathLike

Kind = Literal["text", "image", "vectors"]
Kinds = Mapping[str, Kind]  # by column

TAKEN = "target cut beam length_penalty max_length n_best temperature top_k top_p seed"
THUMBNAIL = 224, 224

log = logging.getLogger(__name__)


def input_names(kinds: Kinds) -> dict[str, str]:
    """What a signature calls each column: `Größe (cm)` is `groe_cm`."""
    names, taken = {}, TAKEN.split()
    for column in kinds:
        letters = unicodedata.normalize("NFKD", column.lower()).encode("ascii", "ignore").decode()
        name = names[column] = "_".join(re.findall(r"[a-z0-9]+", letters))
        if not name[:1].isalpha() or {name, f"{name}_length"} & {*taken}:
            raise InputError(
                f"the column '{column}' cannot name an input. Give it a name of its own that "
                f"starts with a Latin letter, and is none of: {TAKEN}."
            )
        taken += [name, f"{name}_length"]
    return names


def image_of(cell: Any) -> bytes:
    if isinstance(cell, bytes):
        return cell
    if str(cell).startswith("data:"):
        return base64.b64decode(cell.partition(",")[2])
    return Path(cell).read_bytes()


def vectors_of(cell: Any) -> np.ndarray:
    if isinstance(cell, str | Path):
        cell = json.loads(cell) if str(cell).startswith("[") else np.load(cell)  # type: ignore[arg-type]
    vectors = np.asarray(cell, np.float32)
    if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
        raise InputError("it is not one or more vectors of numbers, as in [[0.5, 1], [2, 3]]")
    return vectors


def thumbnail(cell: Any, exif_orientation: bool = True) -> str:
    image = open_image(image_of(cell))
    image = as_rgb(upright(image) if exif_orientation else image)
    image.thumbnail(THUMBNAIL)
    return as_uri(np.asarray(image))


def fault_of(kind: Kind, cell: Any) -> str | None:
    """Why it cannot be read, if it cannot."""
    try:
        if kind == "image":
            open_image(image_of(cell))
        if kind == "vectors":
            vectors_of(cell)
    except InputError as error:
        return str(error)
    except OSError:
        return "there is no such file, or it cannot be read"
    except (ValueError, TypeError, EOFError):
        return "it is not a .npy file or JSON list" if kind == "vectors" else "it is not base64"
    return None


def rows_of(table: Table, kinds: Kinds) -> list[Example | None]:
    """Each row's cells, with paths from the table's folder on; None, with a note, if unreadable."""
    rows: list[Example | None] = []
    for (number, _), *cells in zip(table.rows, *map(table.column, kinds), strict=True):
        row = []
        for (name, kind), cell in zip(kinds.items(), cells, strict=True):
            is_path = kind != "text" and not cell.startswith(("data:", "["))
            found = (
                str(Path(table.path).parent.absolute() / cell.replace("\\", "/"))
                if is_path
                else cell
            )
            if fault := fault_of(kind, found):
                why = f"is '{cell[:80]}': {fault}" if cell else "is empty"
                log.warning(f"{table.path}, row {number} is skipped. Its '{name}' {why}.")
                break
            row.append(found)
        rows.append(tuple(row) if len(row) == len(kinds) else None)
    return rows


def read_sources(
    path: PathLike,
    sources: Kinds,
    target: str | Sequence[str] = "target",
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> list[Example]:
    """A table's rows as (a cell for each of `sources`…, target)."""
    targets = [target] if isinstance(target, str) else target
    table = read_table(path, [*sources, *targets], sheet=sheet, encoding=encoding)
    rows = list(zip(table.rows, rows_of(table, sources), table.text(targets), strict=True))
    for (number, _), cells, text in rows:
        if cells and not text:
            log.warning(f"{path}, row {number} is skipped: it has no '{targets[0]}'.")
    examples = [(*cells, text) for _, cells, text in rows if cells and text]
    if not examples:
        raise InputError(f"{path}: no row can be read. Paths start at the table's folder.")
    return examples


def as_inputs(
    kinds: Kinds, widths: Mapping[str, int], rows: Sequence[Any]
) -> dict[str, np.ndarray]:
    """For a signature. `widths` has that of each column of vectors."""
    inputs = {}
    for place, (column, name) in enumerate(input_names(kinds).items()):
        cells = [row[place] for row in rows]
        if kinds[column] != "vectors":
            inputs[name] = np.array(
                cells if kinds[column] == "text" else [*map(image_of, cells)], object
            )
            continue
        found = [vectors_of(cell) for cell in cells]
        if other := {one.shape[1] for one in found} - {widths[column]}:
            raise InputError(
                f"'{column}' has vectors of {min(other)} numbers, and this model reads ones of "
                f"{widths[column]}. Give them all one width, with a row for each step."
            )
        lengths = [len(one) for one in found]
        inputs[name] = np.stack(
            [np.pad(one, [[0, max(lengths) - len(one)], [0, 0]]) for one in found]
        )
        inputs[f"{name}_length"] = np.array(lengths, np.int32)
    return inputs


def call_on_rows(
    signature: Callable[..., Mapping[str, Any]],
    kinds: Kinds,
    widths: Mapping[str, int],
    rows: Sequence[Any],
    map_: Callable[..., Iterator[Any]] = map,
) -> list[dict[str, Any]]:
    """`signature` takes named inputs. Returns its outputs for each row, as NumPy values."""

    def length(row: Any) -> int:
        return sum(len(row[n]) for n, kind in enumerate(kinds.values()) if kind == "text")

    def call(some: list[Any]) -> list[dict[str, Any]]:
        return by_row(signature(as_inputs(kinds, widths, some)))

    return map_by_length(call, rows, length, map_)
