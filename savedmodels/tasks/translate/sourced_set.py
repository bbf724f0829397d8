"""The test set of a translator with several sources."""

import dataclasses
from collections.abc import Mapping, Sequence

from savedmodels.systems import LONGEST_ATTENTION_EXAMPLE, TestSet
from zoo_io.tables.sources import Kinds, thumbnail


@dataclasses.dataclass(frozen=True, kw_only=True)
class SourcedSet(TestSet):
    """For models with several sources. `sources` is only their text, to show and to measure."""

    kinds: Kinds
    cells: Mapping[str, Sequence[str]]

    @classmethod
    def with_kinds(cls, name: str, examples: Sequence[Sequence[str]], kinds: Kinds) -> "SourcedSet":
        *columns, references = zip(*examples, strict=True)
        places = [place for place, kind in enumerate(kinds.values()) if kind == "text"]
        texts = [" · ".join(one[place] for place in places) for one in examples]
        return cls(
            name, texts, references, kinds=kinds, cells=dict(zip(kinds, columns, strict=True))
        )

    @property
    def columns(self) -> list[Sequence[str]]:
        return [self.cells[name] for name in self.kinds]

    def picked(self, lines: Sequence[int]) -> "SourcedSet":
        examples = self.examples()
        return self.with_kinds(self.name, [examples[line] for line in lines], self.kinds)

    def attention_lines(self, longest: int = LONGEST_ATTENTION_EXAMPLE) -> list[int]:
        return TestSet(self.name, [f".{one}" for one in self.sources], ()).attention_lines(longest)

    def images(self, line: int) -> list[str]:
        return [thumbnail(self.cells[n][line]) for n, kind in self.kinds.items() if kind == "image"]
