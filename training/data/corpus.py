"""A recipe's data, as training, validation and test examples: tuples of text, the answer last."""

from __future__ import annotations

import collections
import dataclasses
import hashlib
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from savedmodels.systems import TestSet
from training.data.splits import text_key
from zoo_io.columns import Columns
from zoo_io.features import FeatureColumn
from zoo_io.tables.cells import Example
from zoo_io.text.scripts import split_words

if TYPE_CHECKING:
    from zoo.text.sample import Texts

FEWEST_WORDS = 10
KEPT_OF_EACH_LABEL = 2  # examples, in a sample


@dataclasses.dataclass(frozen=True)
class Corpus:
    """Examples whose every field is text, such as sentence pairs or lines of running text."""

    task: str
    train: Iterable[Example]
    valid: Sequence[Example]
    tests: Sequence[TestSet]
    made: Mapping[str, Iterable[Example]]  # The parts that are in no file: split off, or generated.
    columns: Columns = dataclasses.field(default_factory=Columns)
    fold_of: Sequence[int] = ()  # of each training example, in a cross-validation
    unlabelled: Sequence[Example] = ()  # the inputs of examples whose answers nobody knows

    @property
    def folds(self) -> int:
        return max(self.fold_of, default=-1) + 1

    def fold(self, number: int) -> Self:
        """Return the corpus that validates on one fold, and trains on the others."""
        numbered = list(zip(self.train, self.fold_of, strict=True))
        train = [example for example, fold in numbered if fold != number]
        valid = [example for example, fold in numbered if fold == number]
        return dataclasses.replace(self, train=train, valid=valid, fold_of=())

    def splits(self) -> list[Self]:
        """Return a corpus for each fold or, without folds, this one."""
        return [self.fold(number) for number in range(self.folds)] or [self]

    def with_training(self, examples: Iterable[Example]) -> Self:
        return dataclasses.replace(self, train=examples, fold_of=())

    def with_validation_in_training(self) -> Self:
        return self if self.folds else self.with_training([*self.train, *self.valid])

    def sampled(self, most: int | None) -> Self:
        """Keep at most so many training examples, drawn by their text. Folds keep all of theirs."""
        if most is None or self.folds or len(train := list(self.train)) <= most:
            return self
        # The first few examples of each label come first, so that none is lost.
        labels, seen = set(getattr(self, "labels", ())), collections.Counter[str]()

        def is_further(example: Example) -> bool:
            seen[example[-1]] += 1
            return example[-1] not in labels or seen[example[-1]] > KEPT_OF_EACH_LABEL

        return self.with_training(sorted(sorted(train, key=text_key), key=is_further)[:most])

    @property
    def text_fields(self) -> int:
        """The number of texts in an example."""
        return len(self.valid[0])

    def texts(self) -> Texts:
        """Return what a vocabulary is learnt from."""
        return self.train

    def examples(self) -> Iterable[Sequence[Any]]:
        """Return the training examples as the model takes them."""
        return self.train

    def digests(self) -> dict[str, str]:
        """Identify each part by its text, so that moving or resaving a file changes nothing."""
        tests = itertools.chain(*(test.examples() for test in self.tests))
        return {
            "train": digest(self.examples()),
            "valid": digest([self.fold_of] if self.folds else self.valid),
            "test": digest(tests),
        }

    def count_seen(self, test: TestSet) -> int:
        """Count the test examples whose input is a training example's; in running text, lines."""

        def key(texts: Iterable[str]) -> str:
            return "\t".join(" ".join(text.casefold().split()) for text in texts)

        if len(self.valid[0]) == 1:  # Short lines, such as headings, recur in any text.
            lines = (line for text in test.sources for line in text.split("\n"))
            tested = [key([line]) for line in lines if len(split_words(line)) >= FEWEST_WORDS]
        else:
            tested = list(map(key, zip(*test.columns, strict=True)))
        seen = set(tested).intersection(key(example[: len(test.columns)]) for example in self.train)
        return sum(text in seen for text in tested)


@dataclasses.dataclass(frozen=True)
class AnnotatedCorpus(Corpus):
    """Examples of one or two texts, a cell for each of `features`, and a label or other answer."""

    labels: Sequence[str] = ()
    features: Sequence[FeatureColumn] = ()

    @property
    def text_fields(self) -> int:
        return len(self.valid[0]) - len(self.features) - 1

    def texts(self) -> Texts:
        return (example[: self.text_fields] for example in self.train)

    def digests(self) -> dict[str, str]:
        """An export finds its features by their names, so those count too."""
        digests, names = super().digests(), [feature.column for feature in self.features]
        return digests | {"train": digest([[digests["train"]], names])} if names else digests

    def without_features(self) -> Self:
        """Return the training and validation examples for a model that reads the text alone."""
        if not self.features:
            return self
        train, valid = (
            [(*example[: self.text_fields], example[-1]) for example in part]
            for part in (self.train, self.valid)
        )
        columns = self.columns.model_copy(update={"features": []})
        return dataclasses.replace(self, train=train, valid=valid, columns=columns, features=())


def digest(examples: Iterable[Sequence[Any]]) -> str:
    hashed = hashlib.sha256()
    for example in examples:
        hashed.update(json.dumps(example).encode())
    return hashed.hexdigest()
