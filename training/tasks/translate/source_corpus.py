"""A recipe's examples with several sources."""

import dataclasses
import hashlib
from collections.abc import Iterable
from typing import Any

from training.data.corpus import Corpus, digest
from zoo.text.sample import Texts
from zoo_io.tables.labelled import Example
from zoo_io.tables.sources import image_of, vectors_of


def _content(kind: str, cell: str) -> bytes:
    read: dict[str, Any] = {"text": str.encode, "image": image_of, "vectors": vectors_of}
    return bytes(read[kind](cell))


@dataclasses.dataclass(frozen=True)
class SourceCorpus(Corpus):
    """An example has a cell for each of `columns.sources`, and then its target."""

    def texts(self) -> Texts:
        """Images and vectors come as bytes, which only tell examples with the same text apart."""
        kinds = [*self.columns.sources.values(), "text"]
        for example in self.train:
            cells = zip(kinds, example, strict=True)
            yield [cell if kind == "text" else _content(kind, cell) for kind, cell in cells]

    def reading(self, names: Iterable[str]) -> "SourceCorpus":
        """For a model that has only these sources."""
        kinds = self.columns.sources
        places = [*map(list(kinds).index, names), -1]
        train, valid = (
            [tuple(one[n] for n in places) for one in part] for part in (self.train, self.valid)
        )
        columns = self.columns.model_copy(update={"sources": {name: kinds[name] for name in names}})
        return dataclasses.replace(self, train=train, valid=valid, columns=columns)

    def digests(self) -> dict[str, str]:
        """Images and vectors count by their content, and not by their path."""
        kinds = [*self.columns.sources.values(), "text"]

        def hashed(example: Example) -> list[str]:
            contents = (_content(kind, cell) for kind, cell in zip(kinds, example, strict=True))
            return [hashlib.sha256(one).hexdigest() for one in contents]

        tests = [one for test in self.tests for one in test.examples()]
        parts = {"train": self.train, "valid": self.valid, "test": tests}
        return {part: digest(map(hashed, examples)) for part, examples in parts.items()}
