"""A tag for each word, and the entities in raw text."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from zoo_io.annotations.tagged import are_entities, split_words, standard_tag
from zoo_io.exports.entities import UNNAMED
from zoo_io.exports.signatures import Arrays, LoadedSignature, TensorForm
from zoo_io.runtimes.reader import TEXTS, Reader, as_strings, on_texts, stacked
from zoo_io.text.raw_words import word_spans

# Each output's type, and what stands where a text has fewer entities than another.
ENTITY = {
    "start": ("int32", -1),
    "end": ("int32", -1),
    "type": ("string", b""),
    "score": ("float32", 0),
}


class WordReader(Reader):
    """A word's tag is that of its first token. A long sentence's windows end between words."""

    def signatures(self) -> dict[str, LoadedSignature]:
        offered = super().signatures()
        if are_entities(self.description["labels"]):
            forms = {name: TensorForm(dtype, (None, None)) for name, (dtype, _) in ENTITY.items()}
            function = on_texts(self.entities, ["text"])
            offered["entities"] = LoadedSignature(function, {"text": TEXTS}, forms)
        return offered

    def tokenize(self, *texts: list[str]) -> Arrays:
        lengths = [2 + sum(map(len, self._word_pieces(split_words(text)))) for text in texts[0]]
        return {"length": np.array(lengths, np.int32), "cut": np.zeros(len(lengths), bool)}

    def serve(self, *texts: list[str], **features: np.ndarray) -> Arrays:
        labels, found = (
            self.description["labels"],
            self._probabilities([*map(split_words, texts[0])]),
        )
        return {
            "tags": as_strings(" ".join(labels[word.argmax()] for word in own) for own in found)
        }

    def entities(self, texts: list[str]) -> Arrays:
        spans = list(map(word_spans, texts))
        words = [
            [text[start:end] for start, end in own] for text, own in zip(texts, spans, strict=True)
        ]
        found = list(map(self._entities_in, spans, self._probabilities(words)))
        return {
            name: stacked(
                [[entity[name] for entity in own] for own in found],
                filler,
                TensorForm(dtype, None).numpy_dtype,
            )
            for name, (dtype, filler) in ENTITY.items()
        }

    def _entities_in(
        self, spans: Sequence[tuple[int, int]], probabilities: Sequence[np.ndarray]
    ) -> list[dict[str, Any]]:
        """As in the CoNLL script, an I- tag begins an entity where it cannot continue one."""
        entities: list[dict[str, Any]] = []
        open_type = ""
        for (start, end), word in zip(spans, probabilities, strict=True):
            position, _, name = standard_tag(self.description["labels"][word.argmax()]).partition(
                "-"
            )
            name = name or UNNAMED * (position != "O")
            if name and (name != open_type or position in ("B", "S")):
                entities.append({"start": start, "type": name.encode(), "scores": []})
            if name:
                entities[-1]["end"] = end
                entities[-1]["scores"].append(word.max())
            open_type = "" if position in ("E", "S") else name
        return [entity | {"score": np.mean(entity["scores"])} for entity in entities]

    @property
    def _longest_word(self) -> int:
        return int(self.max_length - 2) // 4

    def _word_pieces(self, words: Sequence[str]) -> list[list[int]]:
        return [ids[: self._longest_word] for ids in self.tokenizer.word_pieces(words)]

    def _windows(self, words: Sequence[str]) -> list[list[list[int]]]:
        """Return the ids of each word in each window."""
        pieces, room = self._word_pieces(words), self.max_length - 2
        offsets = [0, *itertools.accumulate(map(len, pieces))]
        # A word that starts within a stride ends within the window.
        stride = room - self._longest_word + 1 if offsets[-1] > room else room
        groups = itertools.groupby(range(len(pieces)), lambda word: offsets[word] // stride)
        return [[pieces[word] for word in group] for _, group in groups]

    def _probabilities(self, sentences: Sequence[Sequence[str]]) -> list[list[np.ndarray]]:
        """Return the probabilities of the tags for each word of each sentence."""
        windows = list(map(self._windows, sentences))
        rows = [self.frame([*itertools.chain(*window)]) for window in itertools.chain(*windows)]
        found = iter(self.run(rows))

        def at_first_tokens(window: list[list[int]]) -> np.ndarray:
            return next(found)["probabilities"][np.cumsum([1, *map(len, window[:-1])])]

        return [[word for window in own for word in at_first_tokens(window)] for own in windows]
