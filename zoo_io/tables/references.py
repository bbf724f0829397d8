"""Further reference translations, from columns of a table."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.labelled import labels_in
from zoo_io.tables.table import Table
from zoo_io.wording import listed

References = Mapping[str, Sequence[str]]  # by the name of their column, whose cell may be a list


class ExampleWithReferences(tuple[str, ...]):
    """An example that keeps its row's references wherever a split sends it.

    They are not among its fields, so models, splits and digests see a plain example.
    """

    references: References

    @classmethod
    def of(cls, example: Example, references: References) -> Self:
        extended = cls(example)
        extended.references = references
        return extended


def listed_targets(table: Table, name: str, are_references: bool) -> dict[int, str]:
    """Return the target of each row whose cell is a list of texts, by the row's index.

    Several texts may be alternatives or parts of one text, so only references can be several.
    """
    lists = {
        row: labels_in(cell)
        for row, cell in enumerate(table.cells(name))
        if isinstance(cell, list) and all(isinstance(item, str) for item in cell)
    }
    several = [table.rows[row][0] for row, texts in lists.items() if len(texts) > 1]
    if several and not are_references:
        raise InputError(
            f"{table.path}, {listed('row', several)}: '{name}' holds a list of texts. If each is "
            f"a right answer, name the column under `references`, in the recipe's `data.columns` "
            f"or as --column references={name}. If they are parts of one text, join them."
        )
    return {row: texts[0] for row, texts in lists.items() if texts}


def references_of(example: Example) -> References:
    """Return an example's references by column. Most examples have none beside their target."""
    return example.references if isinstance(example, ExampleWithReferences) else {}


def lacking_references(examples: Iterable[Example], names: Sequence[str]) -> list[str]:
    """Return those of the columns `names` that the examples' table does not have."""
    present = set(itertools.chain.from_iterable(map(references_of, examples)))
    return [name for name in names if name not in present]


def further_references(examples: Sequence[Example], names: Sequence[str]) -> list[list[str]]:
    """Return the columns `names`, but for any that is empty or only repeats the targets.

    A column of lists gives as many columns as its longest list has texts.
    """
    cells = ([references_of(example).get(name, ()) for example in examples] for name in names)
    columns = [
        list(column) for lists in cells for column in itertools.zip_longest(*lists, fillvalue="")
    ]
    targets = [example[-1] for example in examples]
    return [column for column in columns if any(column) and column != targets]
