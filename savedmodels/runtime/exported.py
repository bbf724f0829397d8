"""An export that the zoo wrote, used through its signatures."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from savedmodels.runtime.columns import feature_columns
from savedmodels.systems import TestSet
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import call_by_length, call_in_batches
from zoo_io.exports.folder import megabytes_of, read_description
from zoo_io.exports.formats import FORMATS, SAVEDMODEL, format_of
from zoo_io.exports.kernels import count_callers
from zoo_io.exports.signatures import LoadedSignature
from zoo_io.features import feature_inputs
from zoo_io.tables.sources import Kinds, as_inputs, call_on_rows
from zoo_io.wording import listed

CHUNK_LINES = 4096  # the most lines whose raw outputs are held at once

log = logging.getLogger(__name__)


def map_batches(function: Callable[[Any], Any], batches: Iterable[Any]) -> Iterator[Any]:
    """Run several batches at once. A lone one would only wait for a thread to start."""
    if len(batches := list(batches)) < 2:
        return map(function, batches)
    with ThreadPoolExecutor(count_callers()) as pool:
        return iter(list(pool.map(function, batches)))


@contextlib.contextmanager
def loading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each runtime, protobuf and the file system have their own.
        raise InputError(f"{path} is damaged or incomplete. Export it again.") from error


class Exported:
    """A loaded export. TensorFlow is imported only for a SavedModel."""

    def __init__(self, path: Path, description: Mapping[str, Any] | None = None) -> None:
        self.description = dict(description or read_description(path))
        self.megabytes = megabytes_of(path)
        self.features = feature_columns(self.description)
        self.format = format_of(self.description)
        self.signatures: Mapping[str, LoadedSignature]
        if self.format == SAVEDMODEL:
            from savedmodels.runtime import savedmodel

            with loading(path):
                self.signatures = savedmodel.load_signatures(path)
        else:
            from zoo_io.runtimes.loading import load_signatures

            with loading(path):
                self.signatures = load_signatures(path, self.description)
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
        """The kind of each source of a model that has several, or else nothing."""
        return dict(self.description.get("sources", {}))

    @property
    def reads_sentences(self) -> bool:
        shown = self.signatures["attention"].outputs if self.offers("attention") else {}
        return "encoder_sentences" in shown

    def offers(self, signature: str) -> bool:
        return signature in self.signatures

    def lacks(self, what: str, remedy: str) -> InputError:
        """Return the error for a missing signature. The remedy is that of a SavedModel."""
        if self.format != SAVEDMODEL:
            title = FORMATS[self.format].title
            remedy = f"{title} does not offer that: export the model without --format."
        return InputError(f"this export {what}. {remedy}")

    def call(
        self, signature: str, *columns: Sequence[str], **scalars: float
    ) -> list[dict[str, Any]]:
        """Return a signature's outputs for each text or pair, in order.

        For `serving_default`, the cells of each of the model's `features` follow the texts.
        """
        if self.sources:
            named = functools.partial(self._call_named, signature, **scalars)
            rows, widths = list(zip(*columns, strict=True)), self.description["widths"]
            return call_on_rows(named, self.sources, widths, rows, map_batches)
        call = functools.partial(self._call, signature, **scalars)
        return call_by_length(call, *columns, map_=map_batches)

    def run(self, signature: str, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Return a signature's outputs for inputs that are not text."""
        return call_in_batches(self.signatures[signature], inputs, map_batches)

    def serve(self, test: TestSet) -> Iterator[dict[str, Any]]:
        """Yield the outputs of `serving_default` for each example of a test set.

        They can be large, such as a probability for each of 10,000 labels, so they come in chunks.
        """
        columns = [*test.columns, *(test.features[feature.column] for feature in self.features)]
        for start in range(0, len(test.sources), CHUNK_LINES):
            chunk = [column[start : start + CHUNK_LINES] for column in columns]
            yield from self.call("serving_default", *chunk)

    def texts(self, output: str, *columns: Sequence[str]) -> list[str]:
        """Return one of the outputs of `serving_default`, which must be a string."""
        return [one[output].decode() for one in self.call("serving_default", *columns)]

    def links(self, sources: Sequence[str], targets: Sequence[str]) -> list[str]:
        return [one["links"].decode() for one in self.call("align", sources, targets)]

    def warn_of_cuts(
        self,
        columns: Sequence[Sequence[str]],
        name: str,
        numbers: Sequence[int] | None = None,
        unit: str = "line",
        consequence: str = "",
    ) -> int:
        """Name and count what the model will not read to its end in the file `name`."""
        if self.description["limits"].get("max_length") is None:
            return 0
        found = self.call("tokenize_pair" if self.takes_pairs else "tokenize", *columns)
        return self.note_cuts(found, name, numbers, unit, consequence)

    def note_cuts(
        self,
        found: Sequence[Mapping[str, Any]],
        name: str,
        numbers: Sequence[int] | None = None,
        unit: str = "line",
        consequence: str = "",
    ) -> int:
        """Name and count the inputs that a signature's outputs mark as `cut`."""
        limits = self.description["limits"]
        limit = limits.get("prompt") or limits["max_length"]
        numbered = zip(numbers or range(1, len(found) + 1), found, strict=True)
        if cut := [number for number, one in numbered if one["cut"]]:
            fate = "it was cut" if len(cut) == 1 else f"these {len(cut):,} were cut"
            log.warning(
                f"{name}, {listed(unit, cut)}: longer than {limit} tokens, so {fate}{consequence}."
            )
        return len(cut)

    def attention(self, *columns: Sequence[str]) -> AttentionMaps:
        """Return each text's attention maps, or none for a model without attention."""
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
        features = self.features if signature == "serving_default" else []
        texts = len(columns) - len(features)
        usual = "text", "text_pair" if self.takes_pairs else "target"
        names = self.description.get("inputs", usual) if texts > 1 else usual
        inputs = dict(zip(names, columns[:texts], strict=False))
        return self._call_named(
            signature, inputs | feature_inputs(features, columns[texts:]), **scalars
        )

    def _call_named(self, signature: str, inputs: dict[str, Any], /, **scalars: float) -> Any:
        return self.signatures[signature](**inputs, **scalars)
