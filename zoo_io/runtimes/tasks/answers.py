"""A question's answer in its context, which is read in overlapping windows."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
import regex

from zoo_io.defaults import ANSWER_OVERLAP
from zoo_io.exports.signatures import Arrays
from zoo_io.runtimes.reader import Reader, as_strings
from zoo_io.text.raw_words import SMALLEST_WORD, SPACE
from zoo_io.text.token_lengths import characters_begun

_WORD, _SMALLEST_WORD = regex.compile(f"[^{SPACE}]+"), regex.compile(SMALLEST_WORD)


class Token(NamedTuple):
    id: int
    start: int  # in the context, in characters
    end: int


class Answer(NamedTuple):
    score: float  # a log-probability
    start: int = -1
    end: int = -1


class AnswerReader(Reader):
    def tokenize(self, *texts: list[str]) -> Arrays:
        """Only a question is ever cut."""
        sides = list(zip(*map(self.pieces, texts), strict=True))
        return {
            "length": np.array([len(self.frame(*own).ids) for own in sides], np.int32),
            "cut": np.array([len(own[0]) > self._question_room for own in sides], bool),
        }

    def serve(self, *texts: list[str], **features: np.ndarray) -> Arrays:
        questions, contexts = texts
        asked = [ids[: self._question_room] for ids in self.pieces(questions)]
        found = list(map(self._answer, asked, contexts))
        spelt = (text[span.start : span.end] for text, span in zip(contexts, found, strict=True))
        return {
            "answer": as_strings(spelt),
            "start": np.array([span.start for span in found], np.int32),
            "end": np.array([span.end for span in found], np.int32),
            "score": np.exp(np.array([span.score for span in found], np.float32)),
        }

    @property
    def _question_room(self) -> int:
        return int(self.description["limits"]["prompt"])

    @functools.cached_property
    def _character_counts(self) -> list[int]:
        settings = self.tokenizer.settings
        return characters_begun(
            self.tokenizer.vocabulary, settings.word_prefix, settings.unknown_id
        )

    def _located(self, context: str) -> list[Token]:
        """Tokenise word by word, and share each word's characters out among its tokens."""
        words, tokens = list(_WORD.finditer(context)), []
        pieces = self.tokenizer.word_pieces([word[0] for word in words])
        for word, ids in zip(words, pieces, strict=True):
            start = word.start()
            for place, number in enumerate(ids, 1):
                count = self._character_counts[number]
                end = word.end() if place == len(ids) else min(start + max(count, 1), word.end())
                tokens.append(Token(number, min(start, end - 1), end))
                start += count
        return tokens

    def _answer(self, asked: list[int], context: str) -> Answer:
        tokens, offset = self._located(context), 1 + len(asked) + self.tokenizer.settings.separators
        room = self.max_length - 1 - offset
        stride = room - min(room // 2, self.max_length // ANSWER_OVERLAP)
        starts = range(0, max(len(tokens) - room, 0) + stride, stride)
        stretches = [tokens[start : start + room] for start in starts]
        found = self.run([self.frame(asked, [token.id for token in own]) for own in stretches])

        best, nothing = Answer(-math.inf), math.inf
        for stretch, outputs in zip(stretches, found, strict=True):
            # The first token stands for "not in this window".
            logits = outputs["logits"][[0, *range(offset, offset + len(stretch))]]
            log_probs = logits - np.logaddexp.reduce(logits, axis=0)
            nothing = min(nothing, log_probs[0].sum())
            if stretch and (span := self._best_span(stretch, log_probs[1:])).score > best.score:
                best = span
        if not tokens or (self.reading["abstains"] and best.score < nothing):
            return Answer(nothing)
        return _widened(best, context)

    def _best_span(self, tokens: list[Token], log_probs: np.ndarray) -> Answer:
        scores, places = log_probs[:, :1] + log_probs[:, 1], np.arange(len(tokens))
        further = places - places[:, None]
        scores[(further < 0) | (further >= self.reading["longest_answer"])] = -np.inf
        first, last = divmod(int(scores.argmax()), len(tokens))
        return Answer(scores[first, last], tokens[first].start, tokens[last].end)


def _widened(span: Answer, context: str) -> Answer:
    """Return the span with the whole of each word that it touches."""
    words = itertools.takewhile(
        lambda word: word.start() < span.end, _SMALLEST_WORD.finditer(context)
    )
    edges = [edge for word in words if word.end() > span.start for edge in word.span()]
    return Answer(span.score, min([span.start, *edges]), max([span.end, *edges]))
