"""A translator's examples: pairs of texts, records with their texts, or several sources."""

from __future__ import annotations

import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from training.data.corpus import Corpus, digest
from zoo_io.tables.cells import Example
from zoo_io.tables.sources import image_of, vectors_of
from zoo_io.text.numbers import unpadded

if TYPE_CHECKING:
    from zoo.text.sample import Texts


@dataclasses.dataclass(frozen=True)
class ParallelCorpus(Corpus):
    """Examples of (source, target)."""

    links: Mapping[Example, str] = dataclasses.field(default_factory=dict)  # of training pairs

    def examples(self) -> Iterable[Example]:
        """Return the training pairs, with their word alignments if there are any."""
        if not self.links:
            return self.train
        return ((*pair, self.links.get(pair, "")) for pair in self.train)


@dataclasses.dataclass(frozen=True)
class RecordCorpus(ParallelCorpus):
    """Examples of (record, text). `columns.decimal_marks` names the columns of numbers."""

    def texts(self) -> Texts:
        """The record is not learnt from. It only tells examples with the same text apart."""
        from zoo.text.sample import example_key

        return ((example_key([record]), text) for record, text in self.train)

    def digests(self) -> dict[str, str]:
        """Identify the data by its numbers as they were written, without `padded`'s zeros."""
        numeric = self.columns.decimal_marks or {}

        def as_written(example: Example) -> Example:
            cells = zip(self.columns.record, example[0].split("\t"), strict=False)
            plain = (unpadded(cell) if name in numeric else cell for name, cell in cells)
            return ("\t".join(plain), *example[1:])

        tests = itertools.chain(*(test.examples() for test in self.tests))
        parts = {"train": self.train, "valid": self.valid, "test": tests}
        return {name: digest(map(as_written, examples)) for name, examples in parts.items()}


@dataclasses.dataclass(frozen=True)
class SourceCorpus(ParallelCorpus):
    """An example has a cell for each of `columns.sources`, and then its target."""

    def texts(self) -> Texts:
        """Images and vectors come as bytes, which only tell examples with the same text apart."""
        kinds = [*self.columns.sources.values(), "text"]
        for example in self.train:
            cells = zip(kinds, example, strict=True)
            yield [cell if kind == "text" else _content(kind, cell) for kind, cell in cells]

    def reading(self, names: Iterable[str]) -> Self:
        """Return the corpus of a model that has only these sources."""
        kinds = self.columns.sources
        places = [*map(list(kinds).index, names), -1]
        train, valid = (
            [tuple(example[place] for place in places) for example in part]
            for part in (self.train, self.valid)
        )
        columns = self.columns.model_copy(update={"sources": {name: kinds[name] for name in names}})
        return dataclasses.replace(self, train=train, valid=valid, columns=columns)

    def digests(self) -> dict[str, str]:
        """Images and vectors count by their content, and not by their path."""
        kinds = [*self.columns.sources.values(), "text"]

        def hashed(example: Example) -> list[str]:
            contents = (_content(kind, cell) for kind, cell in zip(kinds, example, strict=True))
            return [hashlib.sha256(content).hexdigest() for content in contents]

        tests = [example for test in self.tests for example in test.examples()]
        parts = {"train": self.train, "valid": self.valid, "test": tests}
        return {part: digest(map(hashed, examples)) for part, examples in parts.items()}


def _content(kind: str, cell: str) -> bytes:
    read: dict[str, Any] = {"text": str.encode, "image": image_of, "vectors": vectors_of}
    return bytes(read[kind](cell))
