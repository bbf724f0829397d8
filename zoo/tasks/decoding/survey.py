"""What a translator notes about its training pairs: their lengths, and their kind of text."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pydantic
import tensorflow as tf

from zoo.data.batching import Batches
from zoo.data.datasets import origins_of
from zoo.data.epochs import Numbered
from zoo.search.length_cap import LengthCap
from zoo.text.sentences import ends_like_a_sentence, may_be_a_sentence, split_sentences
from zoo_io.exports.search_settings import Searching
from zoo_io.options import Options
from zoo_io.text.placeholders import IN_THE_GRAPH, placeholders

# Shares of all pairs. Corpora of sentences hold many lines without a full stop, and some with two.
MIN_SENTENCE_SHARE = 0.1
MAX_PARAGRAPH_SHARE = 0.2


class DataSummary(Options):
    """One data set that a model was trained on, as its config records it."""

    pairs: pydantic.PositiveInt
    sentences: pydantic.NonNegativeInt  # pairs in which both sides end as sentences do
    paragraphs: pydantic.NonNegativeInt  # pairs whose source has several sentences
    length_cap: LengthCap
    placeholders: pydantic.NonNegativeInt = 0  # in the sources
    kept_placeholders: pydantic.NonNegativeInt = 0  # those of them that their targets have too


class WritingOptions(Searching):
    """The options of every model that writes a line of text from its sources."""

    cap_length: bool = True
    trained_on: tuple[DataSummary, ...] = ()  # Training adds to it.

    @property
    def length_cap(self) -> LengthCap | None:
        caps = [summary.length_cap for summary in self.trained_on]
        return LengthCap.covering(*caps) if caps and self.cap_length else None


def are_single_sentences(summaries: Sequence[DataSummary]) -> bool:
    """Return whether these data sets, taken together, turn one sentence into another.

    Dates, labels and questions with their SQL queries do not, and neither do paragraphs.
    """
    pairs = sum(summary.pairs for summary in summaries)
    sentences = sum(summary.sentences for summary in summaries)
    paragraphs = sum(summary.paragraphs for summary in summaries)
    return sentences > MIN_SENTENCE_SHARE * pairs and paragraphs <= MAX_PARAGRAPH_SHARE * pairs


class Survey:
    """Counts of training pairs, which take no more memory for a larger corpus."""

    def __init__(self) -> None:
        self._lengths: collections.Counter[tuple[int, int]] = collections.Counter()
        self._sentences = self._paragraphs = self._placeholders = self._kept = 0

    def count_lengths(self, sources: np.ndarray, targets: np.ndarray) -> None:
        self._lengths.update(zip(sources.tolist(), targets.tolist(), strict=True))

    def count_sentences(self, sources: tf.Tensor, targets: tf.Tensor) -> None:
        are_sentences = ends_like_a_sentence(sources) & may_be_a_sentence(targets)
        self._sentences += int(np.count_nonzero(are_sentences))
        self._paragraphs += int(np.count_nonzero(np.bincount(split_sentences(sources).rows) > 1))

    def count_placeholders(self, sources: tf.Tensor, targets: tf.Tensor) -> None:
        has_any = tf.strings.regex_full_match(sources, f"(?s).*(?:{IN_THE_GRAPH}).*")
        for pair in zip(sources[has_any].numpy(), targets[has_any].numpy(), strict=True):
            given, written = (
                placeholders(IN_THE_GRAPH, [t.decode(errors="replace")]) for t in pair
            )
            self._placeholders += given.total()
            self._kept += (given & written).total()

    def add(self, other: "Survey") -> None:
        self._lengths += other._lengths
        self._sentences += other._sentences
        self._paragraphs += other._paragraphs
        self._placeholders += other._placeholders
        self._kept += other._kept

    def summary(self) -> DataSummary:
        return DataSummary(
            pairs=self._lengths.total(),
            sentences=self._sentences,
            paragraphs=self._paragraphs,
            length_cap=LengthCap.fitted(self._lengths),
            placeholders=self._placeholders,
            kept_placeholders=self._kept,
        )


class SurveyedNumbered(Numbered):
    """Batches of examples in memory, with a `survey` of their lengths."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray, *arguments: Any) -> None:
        super().__init__(len(targets), *arguments)
        self.survey = Survey()
        self.survey.count_lengths(sources, targets)


class SurveyedBatches(Batches):
    """Batches of pairs, with a `survey` of those that fit, taken in the same pass over them.

    `source_lengths` measures encoded pairs. Sentences are counted only if they are `of_text`.
    """

    def __init__(
        self,
        pairs: Iterable[Sequence[str]],
        *arguments: Any,
        source_lengths: Callable[[dict[str, Any]], tf.Tensor],
        of_text: bool,
    ) -> None:
        self.survey, self._source_lengths, self._of_text = Survey(), source_lengths, of_text
        self._pool: list[Sequence[str]] = []
        super().__init__(self._remembering(pairs), *arguments)

    def _remembering(self, pairs: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
        for pair in pairs:
            self._pool.append(pair)
            yield pair

    def _write_pool(self, ids: dict[str, Any], max_length: int) -> np.ndarray:
        fits = super()._write_pool(ids, max_length)
        lengths = self._source_lengths(ids), ids["target"].row_lengths()
        self.survey.count_lengths(*(side.numpy()[fits] for side in lengths))
        if self._of_text:
            texts = tf.gather(tf.constant(self._pool), np.flatnonzero(fits))
            self.survey.count_sentences(texts[:, 0], texts[:, 1])
            self.survey.count_placeholders(texts[:, 0], texts[:, 1])
        self._pool.clear()
        return fits


def surveys_behind(data: Any) -> Iterator[Survey]:
    """Yield the survey of batches, or those behind a data set, through `repeat` and the like."""
    for origin in (data, *origins_of(data)):
        if survey := getattr(origin, "survey", None):
            yield survey
