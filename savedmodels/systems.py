"""The things that are compared, the test sets, and the outputs of the one on the other."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zoo_io.exports.attention_maps import AttentionMap
from zoo_io.exports.folder import read_description
from zoo_io.exports.formats import SAVEDMODEL, format_of

ATTENTION_EXAMPLES = 3
LONGEST_ATTENTION_EXAMPLE = 120  # characters
LONGEST_DOCUMENT = 2000  # Hierarchical attention is drawn as text, and not as a matrix.
SHOWN_IMAGES = 64


@dataclasses.dataclass(frozen=True)
class TestSet:
    """What the models are given, and the right answers, each as one line of text."""

    name: str
    sources: Sequence[str]
    references: Sequence[str]
    text_pairs: Sequence[str] | None = None  # the second text of each pair
    features: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)  # by column
    links: Sequence[str] | None = None  # between the words of each source and its reference
    more_references: Sequence[Sequence[str]] = ()  # each as long as `references`
    seen: int = 0  # how many examples occur in the training data
    placeholder: str | None = None  # a pattern for what a translation must carry over
    folds: int = 0  # If there are any, these are the training examples of a cross-validation.
    fold_numbers: Sequence[int] = ()  # the fold in which each example was held out

    @classmethod
    def of(
        cls, name: str, examples: Sequence[Sequence[str]], features: Sequence[str] = ()
    ) -> "TestSet":
        """Each example has one text or two, a cell for each of `features`, and its reference."""
        *inputs, references = map(list, zip(*examples, strict=True))
        texts = len(inputs) - len(features)
        cells = dict(zip(features, inputs[texts:], strict=True))
        return cls(name, inputs[0], references, inputs[1] if texts > 1 else None, cells)

    def examples(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, *self.features.values(), self.references, strict=True))

    @property
    def columns(self) -> list[Sequence[str]]:
        """The inputs that every model reads: the texts, and the second texts of pairs."""
        return [self.sources] if self.text_pairs is None else [self.sources, self.text_pairs]

    @property
    def too_few(self) -> str | None:
        """Its size in words, if that is too small to tell models apart for a reason of its own."""
        return None

    def picked(self, lines: Sequence[int]) -> "TestSet":
        """Return a test set of only these examples."""
        fields = *self.columns, *self.features.values(), self.references
        examples = [[field[line] for field in fields] for line in lines]
        return (
            TestSet.of(self.name, examples, list(self.features))
            if lines
            else TestSet(self.name, [], [])
        )

    def images(self, line: int) -> list[str]:
        """Return the images among one example's inputs, as `data:` URIs."""
        return []

    def short_lines(self, longest: int = LONGEST_ATTENTION_EXAMPLE) -> list[int]:
        lengths = (len("".join(texts).strip()) for texts in zip(*self.columns, strict=True))
        return [n for n, length in enumerate(lengths) if 0 < length <= longest]

    def attention_lines(self, longest: int = LONGEST_ATTENTION_EXAMPLE) -> list[int]:
        """Pick a few lines that are short enough to draw, the same ones for every model."""
        short = self.short_lines(longest)
        return short[:: max(1, len(short) // ATTENTION_EXAMPLES)][:ATTENTION_EXAMPLES]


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
    validation: float | None = None  # its score on validation data, or out of fold
    out_of_fold: "Output | None" = None  # its fold models' answers to the test set that has `folds`
    teacher: str | None = None  # the model whose outputs it learnt from
    outputs: "Mapping[str, Output] | None" = None  # by test set, once it has been run on them
    is_temporary: bool = False  # whether its SavedModel was made from `keras` only to be scored
    foreign: Mapping[str, Any] | None = None  # stands for the `zoo.json` that its SavedModel lacks

    def description(self) -> Mapping[str, Any]:
        """Return what is known of its SavedModel, if it has one."""
        return self.foreign or (read_description(self.savedmodel) if self.savedmodel else {})


class ExportForm(NamedTuple):
    """How an export holds a model."""

    weights: str  # a digest of them as trained
    precision: str
    xla: bool
    format: str = SAVEDMODEL

    @classmethod
    def of(cls, description: Mapping[str, Any]) -> "ExportForm | None":
        """Older exports have no digest."""
        stored: list[Any] = [description.get(key) for key in ("weights", "precision", "xla")]
        return None if None in stored else cls._make([*stored, format_of(description)])


@dataclasses.dataclass(frozen=True)
class Output:
    """One model's answers on one test set, with its cost and what the report shows of it."""

    lines: Sequence[str]
    parameters: int | None = None
    megabytes: float | None = None
    sentences_per_second: float | None = None
    latency_ms: float | None = None  # for one input
    memory_mb: float | None = None  # known only if it was timed in a process of its own
    form: ExportForm | None = None
    cut: int | None = None  # how many inputs were too long
    confidence: np.ndarray | None = None  # a classifier's probability of each of its answers
    attention: Sequence[Mapping[str, AttentionMap]] = ()  # of the test set's `attention_lines`
    mistakes: Sequence[tuple[int, Mapping[str, AttentionMap]]] = ()  # its worst such lines
    documents: Sequence[tuple[int, AttentionMap]] = ()  # hierarchical attention, by line
    continuations: Sequence[str] = ()  # a language model's, after the test set's prompts
    images: np.ndarray | None = None  # the first that were generated
    links: Sequence[str] | None = None  # between the words of each source and its reference
    spans: Sequence[tuple[int, int]] = ()  # where each answer stands in its context
    features: Sequence[str] = ()  # the columns that the model reads beside the text
