"""A recipe's data, as training, validation and test examples: tuples of text, the answer last."""

import dataclasses
import hashlib
import itertools
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels.systems import TestSet
from training.data.catalogue import DATA_SETS, DataSet, fetch_data_set
from training.data.patterns import with_patterns_expanded
from training.data.splits import (
    Stream,
    split,
    split_by_label,
    split_contiguously,
    without_sub_phrases,
)
from training.recipe.schema import Data, Files
from zoo.text.sample import Texts, example_key
from zoo_io.annotations.links import links_of
from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.files import write_lines
from zoo_io.tables.labelled import Example, note_unseen, respelt, training_labels
from zoo_io.tables.references import further_references, lacking_references, references_of
from zoo_io.text.parallel import read_parallel
from zoo_io.text.scripts import split_words

MOST_LABELS = 10_000
FEWEST_WORDS = 10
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
    links: Mapping[Example, str] = dataclasses.field(default_factory=dict)  # of training pairs

    @property
    def fields(self) -> int:
        """The number of texts in an example."""
        return len(self.valid[0])

    def texts(self) -> Texts:
        """Return the examples that a vocabulary is learnt from, without labels."""
        if self.columns.record:  # The record only tells examples with the same text apart.
            return ((example_key([record]), text) for record, text in self.train)
        has_answers = self.labels or self.task == "parse"
        return (one[:-1] for one in self.train) if has_answers else self.train

    def examples(self) -> Iterable[Example]:
        """Those of `train`, with their word links if there are any."""
        return ((*one, self.links.get(one, "")) for one in self.train) if self.links else self.train

    def digests(self) -> dict[str, str]:
        """Of the text, so that moving a file or saving it another way changes nothing."""
        tests = itertools.chain(*(test.examples() for test in self.tests))
        return {
            "train": digest(self.examples()),
            "valid": digest(self.valid),
            "test": digest(tests),
        }

    def count_seen(self, test: TestSet) -> int:
        """How many test examples have the input of a training example; in running text, lines."""

        def key(texts: Sequence[str]) -> str:
            return "\t".join(" ".join(text.casefold().split()) for text in texts)

        if self.fields == 1:  # Short lines, such as headings, recur in any text.
            lines = (line for text in test.sources for line in text.split("\n"))
            tested = [key([line]) for line in lines if len(split_words(line)) >= FEWEST_WORDS]
        else:
            tested = [key(one[:-1]) for one in test.examples()]
        seen = set(tested).intersection(key(one[:-1] or one) for one in self.train)
        return sum(one in seen for one in tested)

    def save_made(self, folder: Path) -> None:
        """Save the parts that are in no file, in forms that a recipe and `zoo evaluate` read."""
        columns = self.columns
        for part, examples in self.made.items():
            if self.task == "classify" or columns.record or columns.sources or columns.references:
                write_lines(folder / f"{part}.jsonl", map(self._json_line, examples))
            elif self.task == "parse":
                write_lines(folder / f"{part}.tree", (tree for _, tree in examples))
            elif self.task == "tag":
                write_lines(folder / f"{part}.iob", map(_word_by_word, examples))
            else:
                suffixes = ["txt"] if self.fields == 1 else ["source", "target"]
                for field, ending in enumerate(suffixes):
                    lines = (one[field].replace("\n", " ") for one in examples)
                    write_lines(folder / f"{part}.{ending}", lines)

    def _json_line(self, example: Example) -> str:
        """A text that was joined from several columns is put in the first of them."""
        columns = self.columns
        answer = [str(columns.label or "label")] if self.task == "classify" else columns.target
        fields = [*columns.inputs(self.task), answer or ["target"]]
        texts = [[text] for text in example]
        if columns.record:
            texts[0] = example[0].split("\t")
        cells = (
            cell
            for names, values in zip(fields, texts, strict=True)
            for cell in itertools.zip_longest(names, values, fillvalue="")
        )
        references = {
            name: texts if len(texts) > 1 else "".join(texts)
            for name, texts in references_of(example).items()
        }
        return json.dumps({**dict(cells), **references}, ensure_ascii=False)


def load_corpus(data: Data, task: str = "translate") -> Corpus:
    name = data.name or ""
    entry = _catalogued(name, task) if name else DataSet((task,))
    if entry.generate:
        parts = entry.generate(*fetch_data_set(name).get("train", ()))
        columns, labels = Columns.parse(entry.columns), _labels(task, parts["train"], {})
        sets = [TestSet.for_task(task, name, parts["test"], columns.sources)]
        return Corpus(task, parts["train"], parts["valid"], sets, parts, columns, labels)
    data = files_of(data, task)

    def read(files: Files, keep_blank: bool = False) -> Iterable[Example]:
        encoding, sheet = files.encoding or data.encoding, files.sheet or data.sheet
        if files.file is not None:
            found = data.columns.read(task, files.file, sheet, encoding, data.languages)
            most = entry.most_words
            return [one for one in found if len(one[0].split()) <= most] if most else found
        assert files.source is not None and files.target is not None
        return read_parallel(files.source, files.target, encoding=encoding, keep_blank=keep_blank)

    def read_links(files: Files) -> dict[Example, str]:
        pairs: Any = list(read(files, True)) if files.links else []
        lines = links_of(pairs, files.links, files.encoding or data.encoding) if files.links else []
        return dict(zip(pairs, lines, strict=True))

    links, test_links = (
        {pair: line for files in part for pair, line in read_links(files).items()}
        for part in (data.train, data.test)
    )
    train: Iterable[Example] = Stream([read(files) for files in data.train])
    valid = [one for files in data.valid for one in read(files)]
    names = _test_names(data.test)
    tests = {name: list(read(files, True)) for name, files in zip(names, data.test, strict=True)}
    if entry.most_words:
        tests = {name: list(itertools.chain(*tests.values()))}
    if task == "classify":
        spellings = training_labels(train, "data.train")
        train = respelt(list(train), spellings, "data.train")
        valid = respelt(valid, spellings, "data.valid")
        tests = {name: respelt(examples, spellings, name) for name, examples in tests.items()}

    made: dict[str, Iterable[Example]] = {}
    if missing := [part for part in ("test", "valid") if not getattr(data, part)]:
        if entry.phrases:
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
    _check_references(data.columns.references, task, tests)
    sets = [_test_set(task, name, examples, data.columns) for name, examples in tests.items()]
    sets = [_with_links(test, test_links if data.test else links) for test in sets]
    return Corpus(task, train, valid, sets, made, data.columns, labels, links)


def _check_references(
    names: Sequence[str], task: str, tests: Mapping[str, Sequence[Example]]
) -> None:
    """Each of the columns `names` must be in at least one test set."""
    if names and task != "translate":
        raise InputError("data.columns.references are for the task translate. Remove them.")
    if names and (lacking := lacking_references(itertools.chain(*tests.values()), names)):
        raise InputError(
            f"data.columns.references: the test data has no column '{lacking[0]}'. Check the "
            "name; the test data must be a table."
        )


def _test_set(task: str, name: str, examples: Sequence[Example], columns: Columns) -> TestSet:
    test = TestSet.for_task(task, name, examples, columns.sources)
    more = further_references(examples, columns.references)
    return dataclasses.replace(test, more_references=more) if more else test


def _with_links(test: TestSet, links: Mapping[Example, str]) -> TestSet:
    pairs = list(zip(test.sources, test.references, strict=True))
    if not all(pair in links for pair in pairs):
        return test
    return dataclasses.replace(test, links=[links[pair] for pair in pairs])


def _catalogued(name: str, task: str) -> DataSet:
    entry = DATA_SETS[name]
    if task not in entry.tasks:
        fitting = ", ".join(other for other, one in DATA_SETS.items() if task in one.tasks)
        raise InputError(f"data: {name} is not for the task {task}. Choose from: {fitting}.")
    return entry


def files_of(data: Data, task: str) -> Data:
    """With a file for each match of a pattern, or those of a catalogue name."""
    if data.name is None:
        return with_patterns_expanded(data)
    entry = _catalogued(data.name, task)
    parts = {
        part: dict(zip(("source", "target"), paths, strict=True)) if entry.parallel else paths
        for part, paths in fetch_data_set(data.name).items()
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


def digest(examples: Iterable[Sequence[Any]]) -> str:
    hashed = hashlib.sha256()
    for example in examples:
        hashed.update(json.dumps(example).encode())
    return hashed.hexdigest()


def _test_names(tests: Sequence[Files]) -> list[str]:
    """The files' names, numbered if two are the same."""
    names = [Path(test.file or test.source or "").name for test in tests]
    distinct = len(set(names)) == len(names)
    return names if distinct else [f"{number}-{name}" for number, name in enumerate(names, 1)]
