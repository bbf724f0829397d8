"""Further reference translations, from columns of a table."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from zoo.data.labelled import Example


class ExampleWithReferences(tuple[str, ...]):
    """An example that keeps its row's references wherever a split sends it.

    They are not among its fields, so models, splits and digests see a plain example.
    """

    references: Mapping[str, str]  # by the name of their column

    @classmethod
    def of(cls, example: Example, references: Mapping[str, str]) -> Self:
        extended = cls(example)
        extended.references = references
        return extended


def references_of(example: Example) -> Mapping[str, str]:
    """Return an example's references by column. Most examples have none beside their target."""
    return example.references if isinstance(example, ExampleWithReferences) else {}


def lacking_references(examples: Iterable[Example], names: Sequence[str]) -> list[str]:
    """Return those of the columns `names` that the examples' table does not have."""
    present = set(itertools.chain.from_iterable(map(references_of, examples)))
    return [name for name in names if name not in present]


def further_references(examples: Sequence[Example], names: Sequence[str]) -> list[list[str]]:
    """Return the columns `names`, but for any that is empty or only repeats the targets."""
    columns = ([references_of(example).get(name, "") for example in examples] for name in names)
    targets = [example[-1] for example in examples]
    return [column for column in columns if any(column) and column != targets]
