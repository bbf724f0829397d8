"""A recipe's data, as training, validation and test examples: tuples of text, the answer last."""

import dataclasses
import hashlib
import itertools
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from savedmodels.systems import TestSet
from training.catalogue import DATA_SETS, DATES, fetch_data_set
from training.dates import generate_dates
from training.patterns import with_patterns_expanded
from training.settings import Data, Files
from training.splits import (
    Stream,
    split,
    split_by_label,
    split_contiguously,
    without_sub_phrases,
)
from zoo.data.columns import Columns
from zoo.data.labelled import Example, note_unseen, respelt
from zoo.data.parallel import read_parallel
from zoo.errors import InputError
from zoo.files import write_lines

MOST_LABELS = 10_000
HELD_OUT_SENTENCES = 500  # of a treebank's phrases

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Corpus:
    task: str
    train: Iterable[Example]
    valid: Sequence[Example]
    tests: Sequence[TestSet]
    made: Mapping[str, Iterable[Example]]  # The parts that are in no file: split off, or generated.
    columns: Columns = dataclasses.field(default_factory=Columns)
    labels: Sequence[str] = ()

    @property
    def fields(self) -> int:
        """The number of texts in an example."""
        return len(self.valid[0])

    def texts(self) -> Iterable[Example]:
        """What a vocabulary is learnt from."""
        return (one[:-1] for one in self.train) if self.labels else self.train

    def digests(self) -> dict[str, str]:
        """Of the text, so that moving a file or saving it another way changes nothing."""
        tests = itertools.chain(*(zip(*t.columns, t.references, strict=True) for t in self.tests))
        return {"train": _digest(self.train), "valid": _digest(self.valid), "test": _digest(tests)}

    def save_made(self, folder: Path) -> None:
        """In forms that a recipe and `zoo evaluate` read."""
        for part, examples in self.made.items():
            if self.task == "classify":
                write_lines(folder / f"{part}.jsonl", map(self._record, examples))
            elif self.task == "tag":
                write_lines(folder / f"{part}.iob", map(_word_by_word, examples))
            else:
                suffixes = ["txt"] if self.fields == 1 else ["source", "target"]
                for field, suffix in enumerate(suffixes):
                    lines = (one[field].replace("\n", " ") for one in examples)
                    write_lines(folder / f"{part}.{suffix}", lines)

    def _record(self, example: Example) -> str:
        fields = [*self.columns.inputs(self.task), [str(self.columns.label or "label")]]
        cells = (
            cell
            for names, text in zip(fields, example, strict=True)
            for cell in itertools.zip_longest(names, [text], fillvalue="")
        )
        return json.dumps(dict(cells), ensure_ascii=False)


def load_corpus(data: Data, task: str = "translate") -> Corpus:
    if data.name == DATES and task == "translate":
        dates = generate_dates()
        test = TestSet.of(DATES, dates["test"])
        return Corpus(task, dates["train"], dates["valid"], [test], dates)
    phrases = data.name is not None and DATA_SETS[data.name].phrases
    data = with_patterns_expanded(data) if data.name is None else _from_catalogue(data.name, task)

    def read(files: Files, keep_blank: bool = False) -> Iterable[Example]:
        encoding, sheet = files.encoding or data.encoding, files.sheet or data.sheet
        if files.file is not None:
            return data.columns.read(task, files.file, sheet, encoding)
        assert files.source is not None and files.target is not None
        return read_parallel(files.source, files.target, encoding=encoding, keep_blank=keep_blank)

    train: Iterable[Example] = Stream([read(files) for files in data.train])
    valid = [one for files in data.valid for one in read(files)]
    names = _test_names(data.test)
    tests = {name: list(read(files, True)) for name, files in zip(names, data.test, strict=True)}
    if task == "classify":
        spellings = [one[-1] for one in train]
        train = respelt(list(train), spellings, "data.train")
        valid = respelt(valid, spellings, "data.valid")
        tests = {name: respelt(examples, spellings, name) for name, examples in tests.items()}

    made: dict[str, Iterable[Example]] = {}
    if missing := [part for part in ("test", "valid") if not getattr(data, part)]:
        if phrases:
            train, held = without_sub_phrases(list(train), HELD_OUT_SENTENCES)
        else:
            plain = split_contiguously if len(next(iter(train))) == 1 else split
            train, held = (split_by_label if task == "classify" else plain)(
                Stream([train]), missing
            )
        for part, examples in held.items():
            count = sum(map(any, examples))  # In plain text, blank lines only part the documents.
            log.warning(f"data has no `{part}`, so {count} examples were split off `train`.")
        made = {"train": train, **held}
        valid, tests = valid or held["valid"], tests or {"test": held["test"]}

    labels = _labels(task, train, tests)
    sets = [TestSet.for_task(task, name, examples) for name, examples in tests.items()]
    return Corpus(task, train, valid, sets, made, data.columns, labels)


def _from_catalogue(name: str, task: str) -> Data:
    entry = DATA_SETS[name]
    if task not in entry.tasks:
        fitting = ", ".join(other for other, one in DATA_SETS.items() if task in one.tasks)
        raise InputError(f"data: {name} is not for the task {task}. Choose from: {fitting}.")
    parts = {
        part: dict(zip(("source", "target"), paths, strict=True)) if entry.parallel else paths
        for part, paths in fetch_data_set(name).items()
    }
    return Data.parse({**parts, "columns": entry.columns})


def _labels(
    task: str, train: Iterable[Example], tests: Mapping[str, Sequence[Example]]
) -> list[str]:
    def answers(examples: Iterable[Example]) -> Iterable[str]:
        return (tag for one in examples for tag in (one[-1].split() if task == "tag" else one[-1:]))

    if task not in ("classify", "tag"):
        return []
    labels = sorted(set(answers(train)))
    if not 2 <= len(labels) <= MOST_LABELS:
        raise InputError(
            f"data.train has {len(labels):,} different labels, such as {labels[0][:40]!r}; from 2 "
            f"to {MOST_LABELS:,} are possible. Check that `data.columns.label` is the right column."
        )
    for name, examples in tests.items():
        note_unseen(answers(examples), labels, name)
    return labels


def _word_by_word(example: Example) -> str:
    words, tags = (field.split(" ") for field in example)
    return "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True))


def _digest(examples: Iterable[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps(example).encode())
    return digest.hexdigest()


def _test_names(tests: Sequence[Files]) -> list[str]:
    """The files' names, numbered if two are the same."""
    names = [Path(test.file or test.source or "").name for test in tests]
    distinct = len(set(names)) == len(names)
    return names if distinct else [f"{number}-{name}" for number, name in enumerate(names, 1)]
