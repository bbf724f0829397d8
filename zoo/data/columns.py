"""Which columns of a file hold a task's examples."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Self

import pydantic

from zoo.data.labelled import Example, read_columns, read_labelled
from zoo.data.lines import PathLike
from zoo.data.parallel import LineFile
from zoo.data.records import read_records
from zoo.data.series import read_series
from zoo.data.sources import Kind, input_names, read_sources
from zoo.data.tables import TABLES, suffix
from zoo.data.tagged import read_tagged
from zoo.data.translations import TRANSLATIONS, read_translations
from zoo.data.trees import read_trees
from zoo.errors import InputError
from zoo.options import Options
from zoo.text.numbers import Marks


def _names(value: Any) -> Any:
    return [str(one) for one in (value if isinstance(value, list | tuple) else [value])]


Names = Annotated[list[str], pydantic.BeforeValidator(_names)]


class Columns(Options):
    """A field that is not named here is read from the column of its own name."""

    text: Names = []
    text_pair: Names = []
    label: str | int | None = None
    source: Names = []
    target: Names = []
    record: Names = []  # a source of numbers and categories
    sources: dict[str, Kind] = {}  # several, by column
    time: Annotated[Names, pydantic.Field(max_length=1)] = []
    value: Names = []  # each a series
    _decimal_marks: Marks | None = None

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

    def inputs(self, task: str) -> list[list[str]]:
        """For each text that a model reads, the columns that are joined to make it."""
        if self.sources:
            return [[name] for name in self.sources]
        if task == "translate":
            return [self.record or self.source or ["source"]]
        return [self.text or ["text"], *([self.text_pair] if self.text_pair else [])]

    def read_series(self, path: PathLike, sheet: str | int | None, encoding: str | None) -> Any:
        time, values = (self.time or ["time"])[0], self.value or ["value"]
        marks = self.decimal_marks
        return read_series(path, time, values, sheet=sheet, encoding=encoding, decimal_marks=marks)

    def read(
        self,
        task: str,
        path: PathLike,
        sheet: str | int | None,
        encoding: str | None,
        languages: Sequence[str] = (),
    ) -> Iterable[Example]:
        """One file's examples. Those of running text are its lines, blank ones included."""
        inputs, is_table = self.inputs(task), suffix(path) in TABLES
        if task == "translate" and suffix(path) in TRANSLATIONS:
            return read_translations(path, languages, encoding=encoding)
        if task == "classify":
            label = "label" if self.label is None else str(self.label)
            return read_labelled(
                path, inputs[0], label, *inputs[1:], sheet=sheet, encoding=encoding
            )
        if task == "tag":
            word = self.text[0] if self.text else None
            return read_tagged(path, word, self.label, encoding=encoding)
        if task == "parse":
            return read_trees(path, encoding=encoding)
        if self.sources:
            target = self.target or ["target"]
            return read_sources(path, self.sources, target, sheet=sheet, encoding=encoding)
        if self.record:
            target = self.target or ["target"]
            return read_records(path, self.record, target, sheet, encoding, self.decimal_marks)
        if task == "translate" or (self.source and task == "pretrain"):
            sides = [self.source or ["source"], self.target or ["target"]]
            return read_columns(path, sides, sheet, encoding)
        if is_table or self.text:  # Each row is a document.
            rows = read_columns(path, inputs[:1], sheet, encoding)
            return [line for row in rows for line in (row, ("",))]
        file = LineFile.check(path, encoding)
        if not file.last_text:
            raise InputError(f"{path} is empty. It needs lines of text.")
        return RunningText(file)


@dataclasses.dataclass(frozen=True)
class RunningText:
    """Lines that stream from disk each time they are iterated."""

    file: LineFile

    def __iter__(self) -> Iterator[Example]:
        return ((line,) for line in self.file)
