"""The named and typed fields of a task's examples."""

from collections.abc import Iterable, Sequence, Sized
from typing import Any, Literal, NamedTuple

from zoo_io.errors import InputError

FieldKind = Literal[
    "text",
    "words",  # text that is already split into words
    "number",
    "category",  # one name among several, such as a label
    "categories",  # a list of such names
    "tags",  # a category for each word
    "span",  # a part of another field's text
    "tree",
    "links",  # word alignments
    "image",
    "vectors",
    "series",
]


class Field(NamedTuple):
    """One cell of an example. A model reads the fields that are not answers."""

    name: str
    kind: FieldKind
    is_answer: bool = False
    column: str | None = None  # the column of a table that holds it, if only one will do


def as_columns(fields: Sequence[Field], examples: Iterable[Any]) -> list[list[Any]]:
    """Return the examples' cells for each field. With one field, an example is that cell."""
    rows = [(row,) if isinstance(row, str | float | None) else row for row in examples]
    for number, row in enumerate(rows, 1):
        if not isinstance(row, Sized) or len(row) != len(fields):
            names = ", ".join(field.name for field in fields)
            wanted = f"({names}) tuples" if fields[1:] else "strings"
            raise InputError(
                f"this model takes a list of {wanted}, and example {number} is not one. "
                "A model reads pairs of texts only if it was made with pairs=True."
            )
    columns = [list(cells) for cells in zip(*rows, strict=True)] or [[] for _ in fields]
    for field, cells in zip(fields, columns, strict=True):
        for number, cell in enumerate(cells if field.kind == "text" else (), 1):
            if not isinstance(cell, str | bytes):
                raise InputError(
                    f"example {number}: its {field.name} is {cell!r:.60}, not a string. Leave out "
                    "empty cells, as by dropna(), and give whole batches as a tf.data.Dataset."
                )
    return columns
