"""Which columns of a file hold a task's examples."""

from typing import Annotated, Any, Self

import pydantic

from zoo_io.options import Options
from zoo_io.tables.sources import Kind, input_names
from zoo_io.text.numbers import Marks


def _names(value: Any) -> Any:
    """A key without a value, which YAML reads as null, leaves the default."""
    names = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return ["" if name is None else str(name) for name in names]


Names = Annotated[list[str], pydantic.BeforeValidator(_names)]


class Columns(Options):
    """A field that is not named here is read from the column of its own name."""

    text: Names = []
    text_pair: Names = []
    label: str | int | None = None
    source: Names = []
    target: Names = []
    references: Names = []  # further right translations: a text, or a list of them, in each cell
    record: Names = []  # a source of numbers and categories
    sources: dict[str, Kind] = {}  # several, by column
    time: Annotated[Names, pydantic.Field(max_length=1)] = []
    value: Names = []  # a number to predict, or each of a forecast's series
    features: Names = []  # numbers and categories that are read beside the text
    group: Names = []  # Rows that agree in these columns are never split apart.
    _decimal_marks: Marks | None = None

    # Not `time`: pandas leaves an index of times without a name.
    @pydantic.field_validator(
        "text",
        "text_pair",
        "label",
        "source",
        "target",
        "references",
        "record",
        "value",
        "features",
        "group",
    )
    @classmethod
    def _no_empty_name(cls, value: Any) -> Any:
        if not all(name.strip() for name in _names(value)):
            raise ValueError("a column's name is empty. Give the name, or remove this key.")
        return value

    @pydantic.model_validator(mode="after")
    def _one_kind_of_source(self) -> Self:
        if sum(map(bool, (self.source, self.record, self.sources))) > 1:
            raise ValueError(
                "give `source` for text, `record` for numbers and categories, or `sources`."
            )
        input_names(self.sources)
        return self

    @property
    def decimal_marks(self) -> Marks | None:
        """The training data's columns of numbers, which settle what `1,200` means in a table."""
        return self._decimal_marks

    def with_decimal_marks(self, marks: Marks) -> Self:
        marked = self.model_copy()
        marked._decimal_marks = marks
        return marked

    @property
    def texts(self) -> list[list[str]]:
        """For the text, and for the second text of a pair, the columns that are joined in it."""
        return [self.text or ["text"], *([self.text_pair] if self.text_pair else [])]
