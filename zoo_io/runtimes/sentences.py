"""Splitting a text into sentences, and joining their translations."""

import functools
import heapq
import itertools
from collections.abc import Sequence
from typing import Any

import re2

from zoo_io.runtimes.tokenizing import ASCII_SPACES
from zoo_io.text import sentence_patterns as patterns

Outputs = list[tuple[str, float]]  # texts and their scores, best first


@functools.cache
def compiled(pattern: str) -> Any:
    return re2.compile(f"(?s){pattern}")


def matches(text: str, pattern: str) -> bool:
    return compiled(pattern).fullmatch(text) is not None


def split_sentences(text: str) -> list[str]:
    """A text of one sentence, or a blank one, is returned as it is."""
    ends = [found.end() for found in compiled(patterns.POSSIBLE_END).finditer(text)]
    fragments = [text[start:end] for start, end in itertools.pairwise([0, *ends, len(text)])]
    has_capitals = bool(ends) and matches(text, patterns.HAS_CAPITALS)
    sentences, began = [[fragments[0]]], True
    for earlier, before, fragment in zip(["", *fragments], fragments, fragments[1:], strict=False):
        follows_marker = began and matches(before, patterns.LIST_MARKER)
        began = _begins(earlier, before, fragment, has_capitals)
        if began and not follows_marker:
            sentences[-1][-1] = compiled(f"{patterns.GAP}+$").sub("", before)
            sentences.append([])
        sentences[-1].append(fragment)
    return ["".join(parts) for parts in sentences]


def _begins(earlier: str, before: str, fragment: str, has_capitals: bool) -> bool:
    if fragment and matches(before, f".*{patterns.BLANK_LINE}"):
        return True
    may_begin = matches(fragment, patterns.STARTS_IN_CAPITALS) or (
        not has_capitals and matches(fragment, patterns.STARTS_IN_LOWER_CASE)
    )
    if not may_begin or matches(earlier + before, f".*{patterns.NO_END}"):
        return False
    if any(matches(before, left) and matches(fragment, right) for left, right in patterns.GOES_ON):
        return False
    is_doubtful = matches(before, f".*{patterns.DOUBTFUL_END}")
    return not is_doubtful or matches(fragment, patterns.STARTS_WITH_A_FIRST_WORD)


def joined_outputs(sentences: Sequence[Outputs], n_best: int) -> Outputs:
    """Return a text's best outputs, from those of its sentences. Their scores add up."""
    if len(sentences) == 1:
        return sentences[0]

    def join(parts: Sequence[Outputs]) -> Outputs:
        if len(parts) == 1:
            return [(_with_separator(text), score) for text, score in parts[0]]
        pairs = itertools.product(join(parts[: len(parts) // 2]), join(parts[len(parts) // 2 :]))
        both = ((left[0] + right[0], left[1] + right[1]) for left, right in pairs)
        return heapq.nlargest(n_best, both, key=lambda output: output[1])

    return [(text.strip(ASCII_SPACES), score) for text, score in join(sentences)]


def _with_separator(sentence: str) -> str:
    return sentence if matches(sentence, patterns.NEEDS_NO_SPACE) else f"{sentence} "
