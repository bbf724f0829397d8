"""What the rows of a recipe's tables say beyond their examples: their places, and their groups."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import scipy

from training.data.splits import text_key
from training.recipe.schema import Data, Files
from zoo_io.tables.labelled import label_key
from zoo_io.tables.table import Table, read_table
from zoo_io.wording import listed

Inputs = Sequence[Sequence[str]]  # for each text of an example, the columns that are joined in it


def _keyed_tables(
    data: Data, entries: Sequence[Files], inputs: Inputs, more: Sequence[str] = ()
) -> Iterator[tuple[Table, list[bytes]]]:
    """Yield each table with the `text_key` of each of its rows."""
    for files in entries:
        if files.file is not None:
            sheet, encoding, _ = data.settings(files)
            names = [*itertools.chain(*inputs), *more]
            table = read_table(files.file, names, sheet=sheet, encoding=encoding)
            yield table, [*map(text_key, zip(*map(table.text, inputs), strict=True))]


def read_groups(data: Data, entries: Sequence[Files], inputs: Inputs) -> dict[bytes, bytes]:
    """Map each row's `text_key` to one key for all the texts that must stay together.

    A text that occurs in two groups joins them. A row with an empty group stands alone.
    """
    if not data.columns.group:
        return {}
    together = scipy.cluster.hierarchy.DisjointSet()
    first_of: dict[tuple[str, ...], bytes] = {}
    for table, keys in _keyed_tables(data, entries, inputs, data.columns.group):
        cells = zip(*map(table.column, data.columns.group), strict=True)
        for key, group in zip(keys, cells, strict=True):
            together.add(key)
            if any(group):
                together.merge(key, first_of.setdefault(tuple(map(label_key, group)), key))
    smallest = ((min(keys), keys) for keys in together.subsets())
    return {key: shared for shared, keys in smallest for key in keys}


def read_places(data: Data, inputs: Inputs) -> dict[bytes, str]:
    """Map each `text_key` to where its text stands, as in `tickets.csv, rows 3, 17`."""
    places = collections.defaultdict(list)
    for table, keys in _keyed_tables(data, [files for _, files in data.files()], inputs):
        rows = collections.defaultdict(list)
        for key, (number, _) in zip(keys, table.rows, strict=True):
            rows[key].append(number)
        for key, numbers in rows.items():
            places[key].append(f"{Path(table.path).name}, {listed('row', numbers)}")
    return {key: "; ".join(found) for key, found in places.items()}
