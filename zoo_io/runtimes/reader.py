"""What the encoder tasks share around their graph: framing ids, and running them in batches."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from zoo_io.exports.by_length import by_row
from zoo_io.exports.signatures import Arrays, LoadedSignature, TensorForm
from zoo_io.runtimes.graphs import Graph
from zoo_io.runtimes.tokenizing import FileTokenizer

BATCH_TOKENS = 256  # with padding. A larger call's tensors would not fit in a core's cache.
TEXTS = TensorForm("string", (None,))
TOKENIZED = {"length": TensorForm("int32", (None,)), "cut": TensorForm("bool", (None,))}

Ids = Sequence[int]


class Framed(NamedTuple):
    """[start] A [end], or [start] A [end] B [end]."""

    ids: list[int]
    first: int  # how many of them belong to the first segment


def as_texts(cells: Iterable[str | bytes]) -> list[str]:
    return [cell.decode(errors="replace") if isinstance(cell, bytes) else cell for cell in cells]


def as_strings(texts: Iterable[str]) -> np.ndarray:
    return np.array([text.encode() for text in texts], object)


def stacked(rows: Sequence[Any], filler: Any, dtype: Any, inner: Sequence[int] = ()) -> np.ndarray:
    """Return rows of any lengths as one array, filled up at the end."""
    array = np.full([len(rows), max(map(len, rows), default=0), *inner], filler, dtype)
    for number, row in enumerate(rows):
        array[number, : len(row)] = row
    return array


def stored_forms(signature: Mapping[str, Any]) -> list[dict[str, TensorForm]]:
    """Return the inputs and the outputs of `serving_default`, from `zoo.json`."""
    return [
        {name: TensorForm(form["dtype"], tuple(form["shape"])) for name, form in side.items()}
        for side in (signature["inputs"], signature["outputs"])
    ]


def on_texts(function: Callable[..., Arrays], names: Iterable[str]) -> Callable[..., Arrays]:
    """Return a function of named arrays. It passes on these as lists of texts, in this order."""
    order = list(names)

    def call(**inputs: Any) -> Arrays:
        texts = [as_texts(inputs.pop(name)) for name in order]
        return function(*texts, **inputs)

    return call


class Reader:
    """A subclass defines `serve`, which gives the outputs of the task's `serving_default`."""

    def __init__(
        self, graph: Graph, tokenizer: FileTokenizer, description: Mapping[str, Any]
    ) -> None:
        self.graph, self.tokenizer, self.description = graph, tokenizer, description
        self.reading, self.max_length = description["reading"], description["limits"]["max_length"]

    def serve(self, *texts: list[str], **features: np.ndarray) -> Arrays:
        raise NotImplementedError

    def signatures(self) -> dict[str, LoadedSignature]:
        inputs, outputs = stored_forms(self.description["signature"])
        names = list(inputs)[: 1 + self.description["pairs"]]
        offered = {"serving_default": LoadedSignature(on_texts(self.serve, names), inputs, outputs)}
        offered["tokenize"] = self._tokenizing(["text"])
        if self.description["pairs"]:
            offered["tokenize_pair"] = self._tokenizing(names)
        return offered

    def _tokenizing(self, names: Sequence[str]) -> LoadedSignature:
        forms = dict.fromkeys(names, TEXTS)
        return LoadedSignature(on_texts(self.tokenize, names), forms, TOKENIZED)

    def tokenize(self, *texts: list[str]) -> Arrays:
        sides = zip(*map(self.pieces, texts), strict=True)
        lengths = np.array([len(self.frame(*own).ids) for own in sides], np.int32)
        return {"length": np.minimum(lengths, self.max_length), "cut": lengths > self.max_length}

    def pieces(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids, after the prompt and the lower-casing of a sentence encoder."""
        texts = [self.reading.get("prompt", "") + text for text in texts]
        lower = self.reading.get("lower_case")
        return self.tokenizer.encode([text.lower() for text in texts] if lower else texts)

    def shortened(self, first: Ids, *second: Ids) -> list[Ids]:
        """Cut a text or pair to `max_length`, with its frame. The longer side is cut first."""
        room = self.max_length - self.frame_size(1 + len(second))
        kept = first_share(len(first), sum(map(len, second)), room)
        return [first[:kept], *(side[: room - kept] for side in second)]

    def frame_size(self, sides: int) -> int:
        return 2 + self.tokenizer.settings.separators * (sides - 1)

    def frame(self, first: Ids, *second: Ids) -> Framed:
        settings = self.tokenizer.settings
        ids = [settings.start_id, *first, settings.end_id]
        for side in second:
            ids += [*[settings.end_id] * (settings.separators - 1), *side, settings.end_id]
        return Framed(ids, len(first) + 2)

    def run(self, rows: Sequence[Framed], **further: np.ndarray) -> list[Arrays]:
        """Return the graph's outputs for each row. Each of `further` has a value for each row."""
        found: dict[int, Arrays] = {}
        waiting = sorted(range(len(rows)), key=lambda row: -len(rows[row].ids))
        while len(found) < len(rows):
            count = max(BATCH_TOKENS // len(rows[waiting[len(found)]].ids), 1)
            batch = waiting[len(found) : len(found) + count]
            inputs = {name: values[batch] for name, values in further.items()}
            outputs = self.graph(inputs | self._padded([rows[row] for row in batch]))
            found.update(zip(batch, by_row(outputs), strict=True))
        return [found[row] for row in range(len(rows))]

    def _padded(self, rows: Sequence[Framed]) -> Arrays:
        segments = [[0] * row.first + [1] * (len(row.ids) - row.first) for row in rows]
        return {
            "ids": stacked([row.ids for row in rows], self.tokenizer.settings.pad_id, np.int32),
            "segments": stacked(segments, -1, np.int32),
        }


def first_share(first: int, second: int, room: int) -> int:
    """Return how many of the first text's tokens fit, where two share the room."""
    return min(first, max(room - second, (room + 1) // 2))
