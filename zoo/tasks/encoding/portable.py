"""An encoder task as an ONNX or LiteRT model of ids, with its tokenizer's file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from zoo.data.features import encode_features, example_features
from zoo.export.portable import IdGraph, write_checked_tokenizer, write_graph
from zoo.export.savedmodel import describe_signature
from zoo.text.files import check_has_a_file
from zoo_io.defaults import Precision
from zoo_io.exports.formats import CannotHoldError

if TYPE_CHECKING:
    from zoo.tasks.encoding.task import EncoderTask

GRAPH_FORMATS = ("onnx", "litert")


def check_portable(task: "EncoderTask") -> None:
    if not task.encoder.shows_layers:
        raise CannotHoldError("its encoder is a KerasHub backbone.")
    if task.encoder.reads_sentences:
        raise CannotHoldError("its encoder finds a text's sentences in TensorFlow.")
    served_by = next(parent for parent in type(task).__mro__ if "serve" in vars(parent))
    if "serve_ids" not in vars(served_by):
        raise CannotHoldError(f"a {served_by.__name__} has outputs of its own.")
    check_has_a_file(task.tokenizer)


def write_portable(
    task: "EncoderTask", format: str, precision: Precision, folder: Path
) -> dict[str, Any]:
    sentence = task.options.sentence_options
    reading = sentence.model_dump(include={"prompt", "lower_case"}) if sentence else {}
    described = {
        "tokenizer": write_checked_tokenizer(task.tokenizer, folder),
        "reading": reading | task.reading(),
        "signature": describe_signature(task.shared_signatures(False).served_example()),
    }
    write_graph(task, IdGraph(_of_ids(task), _example(task)), format, precision, folder)
    return described


def _of_ids(task: "EncoderTask") -> Any:
    def function(ids: tf.Tensor, segments: tf.Tensor, *cells: tf.Tensor) -> dict[str, tf.Tensor]:
        batch = {"ids": ids, "segments": segments}
        if columns := task.feature_columns:
            named = {column.input: own for column, own in zip(columns, cells, strict=True)}
            batch["features"] = encode_features(columns, named)
        return task.serve_ids(batch)

    return function


def _example(task: "EncoderTask") -> dict[str, np.ndarray]:
    """Return three rows of different lengths, of which one is nearly a whole window."""
    random, sides = np.random.default_rng(0), len(task.options.text_fields)
    lengths = [min(task.window, 40), 2, 0]
    pieces = [
        tf.RaggedTensor.from_row_lengths(
            random.integers(0, task.tokenizer.size, sum(lengths), np.int32), lengths
        )
        for _ in range(sides)
    ]
    framed = task.frame(*pieces, limit=task.window)
    example = {name: framed[name].to_tensor(pad).numpy() for name, pad in task.padding.items()}
    cells = example_features(task.feature_columns, len(lengths))
    for column in task.feature_columns:
        places = np.arange(len(lengths), dtype=np.int32) % column.width - 1
        example[column.graph_input] = cells[column.input] if column.is_number else places
    return example
