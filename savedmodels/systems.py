"""The things that are compared, the test sets, and the outputs of the one on the other."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zoo_io.exports.attention_maps import AttentionMap
from zoo_io.tables.sources import Kinds, thumbnail
from zoo_io.text.passages import join_lines, split_after_words

ATTENTION_EXAMPLES = 3
LONGEST_ATTENTION_EXAMPLE = 120  # characters
LONGEST_DOCUMENT = 2000  # Hierarchical attention is drawn as text, and not as a matrix.
SHOWN_IMAGES = 64
PROMPTS, PROMPT_WORDS = 4, 8
BASELINES = {  # rows of every comparison
    "classify": ("majority", "tf-idf"),
    "forecast": ("last-value", "seasonal-naive", "linear"),
}


@dataclasses.dataclass(frozen=True)
class TestSet:
    name: str
    sources: Sequence[str]
    references: Sequence[str]
    seconds: Sequence[str] | None = None  # the other texts of pairs
    links: Sequence[str] | None = None  # between the words of each source and its reference
    more_references: Sequence[Sequence[str]] = ()  # each as long as `references`
    seen: int = 0  # how many examples occur in the training data
    placeholder: str | None = None  # a pattern for what a translation must carry over

    @classmethod
    def of(cls, name: str, examples: Sequence[Sequence[str]]) -> "TestSet":
        """From (source, reference), or (text, text_pair, reference)."""
        sources, *seconds, references = map(list, zip(*examples, strict=True))
        return cls(name, sources, references, seconds[0] if seconds else None)

    def examples(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, self.references, strict=True))

    @classmethod
    def for_task(
        cls, task: str, name: str, examples: Sequence[Sequence[str]], kinds: Kinds | None = None
    ) -> "TestSet":
        """In pretraining each line is its own reference, and for a language model each passage."""
        if kinds:
            return SourcedSet.with_kinds(name, examples, kinds)
        if task == "language-model":
            examples = [(one, one) for one in join_lines(line for line, *_ in examples)]
        if task == "pretrain":
            examples = [(line, line) for one in examples for line in one if line.strip()]
        return cls.of(name, examples)

    @property
    def columns(self) -> list[Sequence[str]]:
        """What a model reads."""
        return [self.sources] if self.seconds is None else [self.sources, self.seconds]

    @property
    def too_few(self) -> str | None:
        """Its size in words, if that is too small to tell models apart for a reason of its own."""
        return None

    def picked(self, lines: Sequence[int]) -> "TestSet":
        fields = *self.columns, self.references
        sources, *seconds, references = ([one[line] for line in lines] for one in fields)
        return TestSet(self.name, sources, references, seconds[0] if seconds else None)

    def images(self, line: int) -> list[str]:
        """Those among its sources, as `data:` URIs."""
        return []

    def prompts(self) -> list[str]:
        """For a language model: the first words of the longest line of a few passages."""
        passages = self.sources[:: max(1, len(self.sources) // PROMPTS)][:PROMPTS]
        lines = (max(passage.split("\n"), key=len) for passage in passages)
        starts = (split_after_words(line, PROMPT_WORDS)[0] for line in lines)
        return [start[:LONGEST_ATTENTION_EXAMPLE] for start in starts]

    def attention_lines(self, longest: int = LONGEST_ATTENTION_EXAMPLE) -> list[int]:
        """A few lines short enough to draw, spread over the set; the same for every model."""
        lengths = (len("".join(texts).strip()) for texts in zip(*self.columns, strict=True))
        short = [n for n, length in enumerate(lengths) if 0 < length <= longest]
        return short[:: max(1, len(short) // ATTENTION_EXAMPLES)][:ATTENTION_EXAMPLES]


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


@dataclasses.dataclass(frozen=True, kw_only=True)
class System:
    """An export, or another tool's `lines` for the one test set, or a run that failed."""

    name: str
    savedmodel: Path | None = None
    lines: Sequence[str] | None = None
    error: str | None = None
    seed: int | None = None
    chosen: bool = True  # Of a model's seeds, only the best on validation is compared.
    keras: Path | None = None
    steps: int | None = None
    train_seconds: float | None = None
    curve: Sequence[Mapping[str, float]] = ()  # seconds, validation loss and score
    variant: dict[str, Any] | None = None  # these two as in a row of results
    trials: list[dict[str, Any]] | None = None
    extended_from: str | None = None  # the budget before it was raised, such as "400 steps"
    kept_earlier: bool = False  # The extension did not validate better, so the old export stayed.
    start_of: str | None = None  # the `from:` model whose starting weights this row holds


class Form(NamedTuple):
    """How an export holds a model."""

    weights: str  # a digest of them as trained
    precision: str
    xla: bool


@dataclasses.dataclass(frozen=True)
class Output:
    lines: Sequence[str]
    parameters: int | None = None
    megabytes: float | None = None
    sentences_per_second: float | None = None
    form: Form | None = None
    cut: int | None = None  # how many inputs were too long
    confidence: np.ndarray | None = None  # a classifier's probability of each of its answers
    attention: Sequence[Mapping[str, AttentionMap]] = ()  # of the test set's `attention_lines`
    documents: Sequence[tuple[int, AttentionMap]] = ()  # hierarchical attention, by line
    continuations: Sequence[str] = ()  # of the test set's `prompts`
    images: np.ndarray | None = None  # the first that were generated
    links: Sequence[str] | None = None  # between the words of each source and its reference
