"""A SavedModel that the zoo wrote, used through its signatures."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401 (it registers the ops of the tokenizers)

from zoo_io.columns import Columns
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import call_by_length, call_in_batches
from zoo_io.exports.folder import loadable_path, read_description
from zoo_io.tables.numbers import trained_marks
from zoo_io.tables.sources import Kinds, as_inputs, call_on_rows
from zoo_io.wording import listed

MOST_CALLERS = 16
CUTS = {
    "language-model": " at the start, to leave room for the continuation",
    "parse": ": the other words hang under the root",
}

log = logging.getLogger(__name__)


def count_callers() -> int:
    """How many batches run at once. Many ops are too small to share among cores, so two overlap.

    Where no op is shared, each core has one.
    """
    unshared = os.environ.get("TF_NUM_INTRAOP_THREADS") == "1"
    return max(min(os.cpu_count() or 1, MOST_CALLERS), 2) if unshared else 2


def trained_columns(description: Mapping[str, Any]) -> dict[str, Any]:
    """The `data.columns` of the recipe that made an export, and those that it names itself."""
    data = (description.get("recipe") or {}).get("data")
    own = {"record": description.get("record"), "value": description.get("series")}
    own["time"] = description.get("time") and [description["time"]]
    named = {key: list(names) for key, names in own.items() if names}
    named |= data.get("columns", {}) if isinstance(data, Mapping) else {}
    return named | {key: description[key] for key in description.keys() & {"sources"}}


def columns_to_read(description: Mapping[str, Any], given: Mapping[str, Any]) -> Columns:
    """Those it was trained on, unless others are given."""
    pair = {"text_pair": "text_pair"} if description.get("pairs") else {}
    columns = Columns.parse({**pair, **trained_columns(description), **given}, "columns")
    if columns.text_pair and description and not pair:
        raise InputError("this model reads one text, not a pair. Leave out the column text_pair.")
    if description and len(columns.record) != len(wanted := description.get("record") or ()):
        reads = f"a record of {', '.join(wanted)}" if wanted else "text, not a record"
        raise InputError(f"this model reads {reads}. Name a column for each of its inputs.")
    if len(columns.value) != len(series := description.get("series") or columns.value):
        raise InputError(f"this model forecasts {', '.join(series)}. Name a column for each.")
    if description.get("record") or description.get("series"):
        names = columns.record or columns.value
        return columns.with_decimal_marks(trained_marks(description, names))
    return columns


class Exported:
    def __init__(self, path: Path) -> None:
        self.description = read_description(path)
        self.megabytes = sum(f.stat().st_size for f in path.rglob("*") if f.is_file()) / 1e6
        try:
            with loadable_path(path) as name:
                self._model = tf.saved_model.load(name)
        except Exception as error:  # TensorFlow, protobuf and the file system each have their own.
            raise InputError(f"{path} is damaged or incomplete. Export it again.") from error
        if self.description.get("xla"):
            log.info(f"{path.name} compiles for each new shape, so its first answers are slow.")

    @property
    def task(self) -> str:
        return str(self.description["task"])

    @property
    def takes_pairs(self) -> bool:
        return bool(self.description.get("pairs"))

    @property
    def sources(self) -> Kinds:
        """Empty unless it has several."""
        return dict(self.description.get("sources", {}))

    @property
    def reads_sentences(self) -> bool:
        shown = self._model.signatures["attention"] if self.offers("attention") else None
        return shown is not None and "encoder_sentences" in shown.structured_outputs

    @property
    def signatures(self) -> Mapping[str, Any]:
        return self._model.signatures

    def offers(self, signature: str) -> bool:
        return signature in self._model.signatures

    def call(
        self, signature: str, *columns: Sequence[str], **scalars: float
    ) -> list[dict[str, Any]]:
        """A signature's outputs for each text or pair, in order."""
        with ThreadPoolExecutor(count_callers()) as pool:
            if self.sources:
                named = functools.partial(self._call_named, signature, **scalars)
                rows, widths = list(zip(*columns, strict=True)), self.description["widths"]
                return call_on_rows(named, self.sources, widths, rows, pool.map)
            call = functools.partial(self._call, signature, **scalars)
            return call_by_length(call, *columns, map_=pool.map)

    def run(self, signature: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """A signature's outputs for inputs that are not text."""
        with ThreadPoolExecutor(count_callers()) as pool:
            return call_in_batches(self._model.signatures[signature], inputs, pool.map)

    def texts(self, output: str, *columns: Sequence[str]) -> list[str]:
        """One of `serving_default`'s outputs that is a string."""
        return [one[output].decode() for one in self.call("serving_default", *columns)]

    def links(self, sources: Sequence[str], targets: Sequence[str]) -> list[str]:
        return [one["links"].decode() for one in self.call("align", sources, targets)]

    def warn_of_cuts(
        self,
        columns: Sequence[Sequence[str]],
        name: str,
        numbers: Sequence[int] | None = None,
        unit: str = "line",
    ) -> int:
        """Name and count what the model will not read to its end in the file `name`."""
        if self.description["limits"].get("max_length") is None:
            return 0
        found = self.call("tokenize_pair" if self.takes_pairs else "tokenize", *columns)
        return self.note_cuts(found, name, numbers, unit)

    def note_cuts(
        self,
        found: Sequence[Mapping[str, Any]],
        name: str,
        numbers: Sequence[int] | None = None,
        unit: str = "line",
    ) -> int:
        """The same, from the outputs of a signature that says what it `cut`."""
        limits = self.description["limits"]
        limit = limits.get("prompt") or limits["max_length"]
        numbered = zip(numbers or range(1, len(found) + 1), found, strict=True)
        if cut := [number for number, one in numbered if one["cut"]]:
            fate = "it was cut" if len(cut) == 1 else f"these {len(cut):,} were cut"
            fate += CUTS.get(self.task, "")
            log.warning(f"{name}, {listed(unit, cut)}: longer than {limit} tokens, so {fate}.")
        return len(cut)

    def attention(self, *columns: Sequence[str]) -> AttentionMaps:
        """Empty for a model without attention."""
        if not self.offers("attention") or not columns[0]:
            return AttentionMaps()
        if not self.sources:
            return AttentionMaps.from_signature(self._call("attention", *columns))
        rows = list(zip(*columns, strict=True))
        inputs = as_inputs(self.sources, self.description["widths"], rows)
        found = AttentionMaps.from_signature(self._call_named("attention", inputs))
        return found.with_images(
            self.sources, rows, self.description.get("exif_orientation", False)
        )

    def _call(self, signature: str, *columns: Any, **scalars: float) -> dict[str, Any]:
        names = "text", "text_pair" if self.takes_pairs else "target"
        return self._call_named(signature, dict(zip(names, columns, strict=False)), **scalars)

    def _call_named(self, signature: str, inputs: dict[str, Any], /, **scalars: float) -> Any:
        tensors = {name: tf.convert_to_tensor(value) for name, value in (inputs | scalars).items()}
        return self._model.signatures[signature](**tensors)
