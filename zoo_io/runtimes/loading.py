"""Opening an export that is no SavedModel, as the signatures that a SavedModel would offer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zoo_io.errors import InputError
from zoo_io.exports.folder import damaged_files
from zoo_io.exports.formats import FORMATS, format_of, require
from zoo_io.exports.signatures import LoadedSignature
from zoo_io.runtimes.graphs import GRAPHS
from zoo_io.runtimes.tasks.answers import AnswerReader
from zoo_io.runtimes.tasks.tags import WordReader
from zoo_io.runtimes.tasks.whole_texts import VectorReader, WindowReader
from zoo_io.runtimes.tokenizing import open_tokenizer

# By the `kind` under `reading` in `zoo.json`.
READERS = {
    "windows": WindowReader,
    "vectors": VectorReader,
    "words": WordReader,
    "spans": AnswerReader,
}


def load_signatures(path: Path, description: Mapping[str, Any]) -> dict[str, LoadedSignature]:
    name = format_of(description)
    require(name, FORMATS[name].run_with)
    # Unlike TensorFlow, these runtimes would take damaged weights for good ones.
    if damaged := damaged_files(path, description):
        raise InputError(
            f"{path / damaged[0]} is missing, damaged or changed. Export the model again."
        )
    tokenizer = open_tokenizer(path, description["tokenizer"])
    if name in GRAPHS:
        graph = GRAPHS[name](path / FORMATS[name].model_file)
        return READERS[description["reading"]["kind"]](graph, tokenizer, description).signatures()
    from zoo_io.runtimes.writing import Writer  # It needs the libraries of its own extra.

    return Writer(path, tokenizer, description).signatures()
