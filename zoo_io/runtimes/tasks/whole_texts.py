"""One answer, or one vector, for each whole text or pair."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from zoo_io.defaults import WINDOW_OVERLAP
from zoo_io.exports.signatures import Arrays
from zoo_io.features import FeatureColumn, category_key
from zoo_io.runtimes.reader import Framed, Ids, Reader, as_strings, as_texts, first_share, stacked


class VectorReader(Reader):
    def serve(self, *texts: list[str], **features: np.ndarray) -> Arrays:
        rows = [self.frame(*self.shortened(ids)) for ids in self.pieces(texts[0])]
        found, forms = self.run(rows), self.description["signature"]["outputs"]
        hidden = [own["hidden"][: len(row.ids)] for own, row in zip(found, rows, strict=True)]
        vectors = np.array([own["embedding"] for own in found], np.float32)
        return {
            "hidden": stacked(hidden, 0, np.float32, forms["hidden"]["shape"][2:]),
            "embedding": vectors.reshape(-1, forms["embedding"]["shape"][1]),
        }


class WindowReader(Reader):
    """The graph calibrates a single window's `logits`. Those of several are pooled first, here."""

    def serve(self, *texts: list[str], **features: np.ndarray) -> Arrays:
        sides = zip(*map(self.pieces, texts), strict=True)
        windows = [self._windows(self.shortened(*own)) for own in sides]
        counts = list(map(len, windows))
        further = {name: np.repeat(cells, counts) for name, cells in self._inputs(features).items()}
        found = iter(self.run([*itertools.chain(*windows)], **further))
        logits = [self._pooled([next(found)["logits"] for _ in own]) for own in windows]
        width = len(self.description["labels"] or ()) or 1
        return self._outputs(np.array(logits, np.float32).reshape(-1, width))

    def _inputs(self, cells: Mapping[str, np.ndarray]) -> Arrays:
        features = map(FeatureColumn.parse, self.description["feature_columns"])
        return {feature.graph_input: _values(feature, cells[feature.input]) for feature in features}

    def _windows(self, sides: list[Ids]) -> list[Framed]:
        """Split a long text or pair into windows that are equally long and evenly spaced."""
        limits, frame = self.description["limits"], self.frame_size(len(sides))
        if sum(map(len, sides)) + frame <= limits["window"]:
            return [self.frame(*sides)]
        room = limits["long_text_window"] - frame
        first = first_share(len(sides[0]), sum(map(len, sides[1:])), room)
        counts, spans = zip(*map(_spans, map(len, sides), (first, room - first)), strict=True)
        last = max(max(counts) - 1, 1)

        def stretch(side: Ids, span: int, number: int) -> Ids:
            start = (len(side) - span) * number // last
            return side[start : start + span]

        return [
            self.frame(*map(stretch, sides, spans, itertools.repeat(number)))
            for number in range(max(counts))
        ]

    def _pooled(self, logits: list[np.ndarray]) -> np.ndarray:
        if len(logits) == 1 or self.reading["window_pooling"] == "mean":
            return np.mean(logits, axis=0) if logits[1:] else logits[0]
        return np.logaddexp.reduce(logits, axis=0) - math.log(len(logits))

    def _outputs(self, logits: np.ndarray) -> Arrays:
        scores = np.float32(self.reading["scale"]) * logits + np.float32(self.reading["offset"])
        if self.reading["activation"] == "linear":
            return {"value": scores[:, 0]}
        if self.reading["activation"] == "sigmoid":
            probabilities = np.exp(-np.logaddexp(0, -scores))
            thresholds = np.array(self.description["thresholds"], np.float32)
            return {"probabilities": probabilities, "chosen": probabilities >= thresholds}
        probabilities = np.exp(scores - scores.max(axis=1, keepdims=True))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        labels = (self.description["labels"][best] for best in scores.argmax(1))
        return {"label": as_strings(labels), "probabilities": probabilities}


def _values(feature: FeatureColumn, cells: np.ndarray) -> np.ndarray:
    """Return numbers as they are, and a category's place in the list, or -1."""
    if feature.categories is None:
        return np.asarray(cells, np.float32)
    places = {category: place for place, category in enumerate(feature.categories)}
    return np.array([places.get(category_key(cell), -1) for cell in as_texts(cells)], np.int32)


def _spans(length: int, room: int) -> tuple[int, int]:
    """Return how many overlapping spans of at most `room` cover a length, and their size."""
    overlap = int(room * WINDOW_OVERLAP)
    count = 1 + math.ceil(max(length - room, 0) / max(room - overlap, 1))
    return count, math.ceil((length + (count - 1) * overlap) / count)
