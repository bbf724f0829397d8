"""Writing an export that runs without TensorFlow: its model, tokenizer, `zoo.json` and card."""

import importlib.metadata
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from zoo.export.savedmodel import ExportMismatchError, finish_folder
from zoo.layers.cells import Cell
from zoo.private_apis import nested_layers
from zoo.text import Tokenizer
from zoo.text.files import write_tokenizer
from zoo_io.defaults import Precision
from zoo_io.exports.folder import check_destination, replacing_export
from zoo_io.exports.formats import FORMATS
from zoo_io.files import needing_space
from zoo_io.runtimes.graphs import GRAPHS
from zoo_io.runtimes.tokenizing import open_tokenizer

# How far the outputs may be from the Keras model's: a share of their size, and a little more.
# The check of int8 only catches a wrong conversion. What rounding costs shows on a test set.
TOLERANCES = {"float32": (1e-3, 1e-3), "int8": (0.5, 0.05)}
TRIED_TEXTS = 40
FEWEST_ALIKE = 0.8  # of those. They are made of any tokens, among which rare marks may differ.


class IdGraph(NamedTuple):
    """What an ONNX or LiteRT model computes."""

    function: Callable[..., Mapping[str, tf.Tensor]]
    example: Mapping[str, np.ndarray]  # its inputs, in order: `ids`, `segments` and any columns


def write_portable(
    path: Path, name: str, description: Mapping[str, Any], fill: Callable[[Path], Mapping[str, Any]]
) -> None:
    """Write `path` whole or not at all. `fill` writes and checks the files, and describes them."""
    check_destination(path)
    versions = {FORMATS[name].package: importlib.metadata.version(FORMATS[name].package)}
    with needing_space(path.parent, "Nothing was replaced."), replacing_export(path) as draft:
        draft.mkdir()
        finish_folder(draft, {**description, **fill(draft), "runtime": name}, versions)


def made_up_texts(tokenizer: Tokenizer, count: int, tokens: int) -> list[str]:
    """Return texts of random tokens, the same ones each time."""
    ids = np.random.default_rng(0).integers(0, tokenizer.size, (count, tokens))
    return [text.decode(errors="ignore") for text in tokenizer.decode(ids).numpy()]


def write_checked_tokenizer(
    tokenizer: Tokenizer, folder: Path, stem: str = "tokenizer"
) -> dict[str, Any]:
    settings = write_tokenizer(tokenizer, folder, stem)
    texts = made_up_texts(tokenizer, TRIED_TEXTS, tokens=2)
    stored, expected = open_tokenizer(folder, settings), tokenizer.encode(texts).to_list()
    if settings["only_cuts"]:
        places = {piece: number for number, piece in enumerate(tokenizer.vocabulary)}
        found = [
            [places.get(piece, tokenizer.unknown_id) for piece in own]
            for own in stored.tokens(texts)
        ]
    else:
        found = stored.encode(texts)
    if np.mean([own == right for own, right in zip(found, expected, strict=True)]) < FEWEST_ALIKE:
        raise ExportMismatchError(
            "the tokenizer's file gives other ids than the Keras model's. Nothing was written."
        )
    return settings


def write_graph(
    copy: keras.Model, graph: IdGraph, name: str, precision: Precision, folder: Path
) -> None:
    """Convert a model's copy, and check the file. The copy can never run in TensorFlow again."""
    expected = graph.function(*map(tf.constant, graph.example.values()))
    inputs = {
        key: tf.TensorSpec([None] * array.ndim, array.dtype) for key, array in graph.example.items()
    }
    for layer in nested_layers(copy):
        if isinstance(layer, Cell):
            layer.avoids_arrays = True
    if name == "onnx":  # Each needs libraries that may not be installed.
        from zoo.export.onnx import write_onnx as write
    else:
        from zoo.export.litert import write_litert as write
    write(copy, graph.function, inputs, precision, folder / FORMATS[name].model_file)

    found = GRAPHS[name](folder / FORMATS[name].model_file)(graph.example)
    for key, tensor in expected.items():
        rows = graph.example["segments"] >= 0 if tensor.shape.rank == 3 else slice(None)
        if tensor.dtype.is_floating:
            check_close(key, found[key][rows], tensor.numpy()[rows], precision)


def check_close(key: str, found: np.ndarray, expected: np.ndarray, precision: Precision) -> None:
    def size(array: np.ndarray) -> float:
        return float(np.sqrt(np.mean(np.square(array, dtype=float))))

    share, more = TOLERANCES[precision]
    if found.shape != expected.shape or not size(found - expected) <= share * size(expected) + more:
        raise ExportMismatchError(
            f"the export gives another `{key}` than the Keras model, or one that is not a number. "
            "Nothing was written."
        )
