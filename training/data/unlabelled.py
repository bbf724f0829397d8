"""Reading `data.unlabelled`: inputs without answers."""

import itertools
from collections.abc import Iterator, Sequence

from training.data.patterns import expanded
from training.recipe.schema import Data, Files
from zoo_io.errors import InputError, at_key
from zoo_io.tables.cells import Example
from zoo_io.tables.feature_cells import feature_cells
from zoo_io.tables.table import TABLES, read_table, suffix
from zoo_io.text.parallel import LineFile


def read_unlabelled(data: Data, inputs: Sequence[Sequence[str]]) -> list[Example]:
    """Return each input's texts and feature cells. `inputs` has the columns of each text."""
    with at_key("data.unlabelled"):
        entries = [files for pattern in data.unlabelled for files in expanded(pattern)]
        rows = itertools.chain(*(_read(data, files, inputs) for files in entries))
        if found := [row for row in rows if all(text.strip() for text in row[: len(inputs)])]:
            return found
        raise InputError("its files hold no text. Give others, or remove the key.")


def _read(data: Data, files: Files, inputs: Sequence[Sequence[str]]) -> Iterator[Example]:
    if files.file is None:
        raise InputError("give files of texts alone, without `source` and `target`.")
    sheet, encoding, _ = data.settings(files)
    names = [*itertools.chain(*inputs), *data.columns.features]
    if suffix(files.file) in TABLES:
        table = read_table(files.file, names, sheet=sheet, encoding=encoding)
        yield from zip(*map(table.text, inputs), *feature_cells(table, data.columns), strict=True)
    elif len(inputs) > 1 or data.columns.features:
        raise InputError(
            f"{files.file} has one text on each line, and the models read more. Give a table with "
            f"the columns {', '.join(names)}."
        )
    else:
        yield from ((line.strip(),) for line in LineFile.check(files.file, encoding))
