"""Which columns of a file hold a task's examples."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Any, Self

import pydantic

from zoo_io.annotations.tagged import read_tagged
from zoo_io.annotations.trees import read_trees
from zoo_io.documents.translations import TRANSLATIONS, read_translations
from zoo_io.errors import InputError
from zoo_io.options import Options
from zoo_io.series.reading import read_series
from zoo_io.tables.labelled import Example, labels_in, read_columns
from zoo_io.tables.records import read_records
from zoo_io.tables.references import ExampleWithReferences, listed_targets
from zoo_io.tables.sources import Kind, input_names, read_sources, rows_of
from zoo_io.tables.table import TABLES, read_table, suffix
from zoo_io.text.lines import PathLike
from zoo_io.text.numbers import Marks
from zoo_io.text.parallel import LineFile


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
    value: Names = []  # each a series
    _decimal_marks: Marks | None = None

    # Not `time`: pandas leaves an index of times without a name.
    @pydantic.field_validator(
        "text", "text_pair", "label", "source", "target", "references", "record", "value"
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
        """Return one file's examples. Those of running text are its lines, blank ones included.

        Labels are spelt as in the file, since only the training data shows which are the same.
        """
        inputs, is_table = self.inputs(task), suffix(path) in TABLES
        if task == "translate" and suffix(path) in TRANSLATIONS:
            return read_translations(path, languages, encoding=encoding)
        if task == "translate":
            return self._read_with_references(path, sheet, encoding)
        if task == "classify":
            label = "label" if self.label is None else str(self.label)
            return read_columns(path, inputs, sheet, encoding, label)
        if task == "tag":
            word = self.text[0] if self.text else None
            return read_tagged(path, word, self.label, encoding=encoding)
        if task == "parse":
            return read_trees(path, encoding=encoding)
        if self.sources or self.record or (self.source and task == "pretrain"):
            return self._read_pairs(path, self.target or ["target"], sheet, encoding)
        if is_table or self.text:  # Each row is a document.
            rows = read_columns(path, inputs[:1], sheet, encoding)
            return [line for row in rows for line in (row, ("",))]
        file = LineFile.check(path, encoding)
        if not file.last_text:
            raise InputError(f"{path} is empty. It needs lines of text.")
        return RunningText(file)

    def _read_pairs(
        self, path: PathLike, target: Sequence[str], sheet: str | int | None, encoding: str | None
    ) -> list[Example]:
        """Return each row's source, record or sources, and the text of the columns `target`."""
        if self.sources:
            return read_sources(path, self.sources, target, sheet=sheet, encoding=encoding)
        if self.record:
            return read_records(path, self.record, target, sheet, encoding, self.decimal_marks)
        return read_columns(path, [self.source or ["source"], target], sheet, encoding)

    def _read_with_references(
        self, path: PathLike, sheet: str | int | None, encoding: str | None
    ) -> list[Example]:
        """Return a translator's examples, each with those `references` that the table has.

        In a table without the target's column, the first reference is the target.
        """
        target = self.target or ["target"]
        if not self.references:
            examples = self._read_pairs(path, target, sheet, encoding)
            if not any(example[-1].startswith('["') for example in examples):  # No cell is a list.
                return examples
        inputs = list(itertools.chain(*self.inputs("translate")))
        table = read_table(path, inputs, sheet=sheet, encoding=encoding)
        present = [name for name in self.references if table.places(name)]
        if present and not all(map(table.places, target)):
            target = present[:1]
        examples = self._read_pairs(path, target, sheet, encoding)
        from_lists = (
            listed_targets(table, target[0], target[0] in present) if len(target) == 1 else {}
        )

        needed: list[Sequence[Any]] = [table.text(target)]  # for a row to have become an example
        if self.sources and len(examples) < sum(map(bool, needed[0])):
            needed.append(rows_of(table, self.sources))
        elif not (self.sources or self.record):
            needed.append(table.text(inputs))
        rows = [row for row, cells in enumerate(zip(*needed, strict=True)) if all(cells)]
        columns = {name: list(map(labels_in, table.cells(name))) for name in present}
        return [
            ExampleWithReferences.of(
                (*example[:-1], from_lists.get(row, example[-1])),
                {name: columns[name][row] for name in present},
            )
            for example, row in zip(examples, rows, strict=True)
        ]


@dataclasses.dataclass(frozen=True)
class RunningText:
    """Lines that stream from disk each time they are iterated."""

    file: LineFile

    def __iter__(self) -> Iterator[Example]:
        return ((line,) for line in self.file)
