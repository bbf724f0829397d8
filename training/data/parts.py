"""Reading a recipe's files, or a catalogue's set, into training, validation and test examples."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from savedmodels.tasks.base import TaskScoring
from training.data.catalogue import DATA_SETS, DataSet, fetch_data_set
from training.data.patterns import with_patterns_expanded
from training.data.splits import Split, Stream, assign_folds, without_sub_phrases
from training.recipe.schema import Data, Files
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.tables.cells import Example
from zoo_io.tables.table import Table, read_table
from zoo_io.text.parallel import read_parallel

HELD_OUT_SENTENCES = 500  # of a treebank's phrases
CROSS_VALIDATION = "cross-validation"  # the name of the test set that folds make
SAMPLE_IN_PLACE_OF_VALID = 16

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Parts:
    """A recipe's examples, before a task makes its corpus of them."""

    train: Iterable[Example]
    valid: Sequence[Example]
    tests: Mapping[str, Sequence[Example]]  # by the test set's name
    columns: Columns
    made: Mapping[str, Iterable[Example]] = dataclasses.field(default_factory=dict)
    fold_of: Sequence[int] = ()  # of each training example, in a cross-validation

    def changed(self, change: Callable[[Sequence[Example], str], list[Example]]) -> Self:
        """Apply a function to each part, given its examples and its name in a message."""
        return dataclasses.replace(
            self,
            train=change(list(self.train), "data.train"),
            valid=change(self.valid, "data.valid"),
            tests={name: change(examples, name) for name, examples in self.tests.items()},
        )


def catalogue_entry(data: Data, task: str) -> DataSet:
    """Return the set that `data` names. For a user's files it is an empty one."""
    if data.name is None:
        return DataSet((task,))
    if task not in DATA_SETS[data.name].tasks:
        fitting = ", ".join(name for name, entry in DATA_SETS.items() if task in entry.tasks)
        raise InputError(f"data: {data.name} is not for the task {task}. Choose from: {fitting}.")
    return DATA_SETS[data.name]


def files_of(data: Data, task: TaskScoring[Any]) -> Data:
    """Return `data` with a file for each match of a pattern, or with a catalogue set's files."""
    if data.name is None:
        columns = data.columns if "columns" in data.model_fields_set else task.ColumnKeys()
        return with_patterns_expanded(data).model_copy(update={"columns": columns})
    entry = catalogue_entry(data, task.name)
    parts = {
        part: dict(zip(("source", "target"), paths, strict=True)) if entry.parallel else paths
        for part, paths in fetch_data_set(data.name).items()
    }
    return Data.parse({**parts, "columns": task.ColumnKeys.parse(entry.columns)})


def training_tables(data: Data, names: Sequence[str]) -> list[Table]:
    """Return the tables under `train`, from which a task may learn how to read every part."""
    settings = ((files.file, data.settings(files)) for files in data.train if files.file)
    return [
        read_table(path, names, sheet=sheet, encoding=encoding)
        for path, (sheet, encoding, _) in settings
    ]


def read_files(
    data: Data, files: Files, task: TaskScoring[Any], keep_blank: bool = False
) -> Iterable[Example]:
    """Return the examples of one file, or of two files of parallel lines."""
    settings = data.settings(files)
    if files.file is not None:
        return task.read_examples(files.file, data.columns, settings)
    assert files.source is not None and files.target is not None
    return read_parallel(
        files.source, files.target, encoding=settings.encoding, keep_blank=keep_blank
    )


def read_parts(data: Data, task: TaskScoring[Any]) -> Parts:
    """Return the parts that have files. Training examples stream from disk where they can."""
    tests = zip(_test_names(data.test), data.test, strict=True)
    return Parts(
        train=Stream([read_files(data, files, task) for files in data.train]),
        valid=[example for files in data.valid for example in read_files(data, files, task)],
        tests={name: list(read_files(data, files, task, keep_blank=True)) for name, files in tests},
        columns=data.columns,
    )


def generated_parts(name: str, task: TaskScoring[Any]) -> Parts:
    """Return a catalogue's set whose examples are made by a function, from its files if any."""
    entry = DATA_SETS[name]
    assert entry.generate is not None
    made = entry.generate(*itertools.chain(*fetch_data_set(name).values()))
    columns = task.ColumnKeys.parse(entry.columns)
    return Parts(made["train"], made["valid"], {name: made["test"]}, columns, made)


def with_short_sentences(parts: Parts, most_words: int, name: str) -> Parts:
    """Leave out the longer sentences, and make one test set of all the test files."""
    short = parts.changed(
        lambda examples, _: [
            example for example in examples if len(example[0].split()) <= most_words
        ]
    )
    return dataclasses.replace(short, tests={name: list(itertools.chain(*short.tests.values()))})


def with_missing_split_off(
    parts: Parts,
    split_off: Callable[[Stream, Sequence[str]], Split],
    groups: Mapping[bytes, bytes],
    validated_tenths: int = 1,
) -> Parts:
    """Take the validation and test examples that have no files from the training examples."""
    missing = [name for name, given in (("test", parts.tests), ("valid", parts.valid)) if not given]
    if not missing:
        return parts
    stream = Stream([parts.train], features=len(parts.columns.features), groups=groups)
    # A part gets a tenth for each time that it is named.
    train, held = split_off(stream, missing * validated_tenths)
    for part, examples in held.items():
        count = sum(map(any, examples))  # In plain text, blank lines only part the documents.
        log.warning(f"data has no `{part}`, so {count} examples were split off `train`.")
    valid, tests = parts.valid or held["valid"], parts.tests or {"test": held["test"]}
    return Parts(train, valid, tests, parts.columns, {"train": train, **held})


def with_folds(
    parts: Parts, folds: int, groups: Mapping[bytes, bytes], stratum: Callable[[str], str]
) -> Parts:
    """Make the training and validation examples one part, which is also the first test set.

    A few of them stand in as `valid`. They show the form of an example, and decide nothing.
    """
    examples = [*parts.train, *parts.valid]
    stream = Stream([examples], features=len(parts.columns.features), groups=groups)
    fold_of = assign_folds(stream, folds, stratum)
    sample = examples[:: math.ceil(len(examples) / SAMPLE_IN_PLACE_OF_VALID)]
    tests = {CROSS_VALIDATION: examples, **parts.tests}
    return Parts(examples, sample, tests, parts.columns, parts.made, fold_of)


def split_off_sentences(train: Stream, parts: Sequence[str]) -> Split:
    """Split validation examples off the phrases of a treebank."""
    return without_sub_phrases(list(train), HELD_OUT_SENTENCES)


def _test_names(tests: Sequence[Files]) -> list[str]:
    """Return the files' names, numbered if two are the same."""
    names = [Path(test.file or test.source or "").name for test in tests]
    distinct = len(set(names)) == len(names)
    return names if distinct else [f"{number}-{name}" for number, name in enumerate(names, 1)]
