"""A SavedModel that the zoo wrote, used through its signatures."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from zoo.data.by_length import map_by_length
from zoo.errors import InputError
from zoo.export.attention_maps import AttentionMaps
from zoo.export.savedmodel import DESCRIPTION, FORMAT

log = logging.getLogger(__name__)


def read_description(path: Path) -> dict[str, Any]:
    """An export's `zoo.json`."""
    if not path.exists():
        raise InputError(f"{path}: there is no such folder. Check the path.")
    try:
        description = json.loads((path / DESCRIPTION).read_bytes())
        newer = description["format"] > FORMAT
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"{path} is not an export: it has no readable {DESCRIPTION}. Give a folder such as "
            "DIR/savedmodels/NAME, or make one from a .keras file with `zoo export`."
        ) from error
    if newer:
        raise InputError(f"{path} was written by a later release. Upgrade attention-zoo.")
    return description


class Exported:
    def __init__(self, path: Path) -> None:
        self.description = read_description(path)
        self.megabytes = sum(f.stat().st_size for f in path.rglob("*") if f.is_file()) / 1e6
        try:
            self._model = tf.saved_model.load(str(path))
        except Exception as error:  # TensorFlow, protobuf and the file system each have their own.
            raise InputError(f"{path} is damaged or incomplete. Export it again.") from error

    def translate(self, texts: Sequence[str]) -> list[str]:
        """One output for each text, in order."""

        def translate_batch(batch: list[str]) -> list[str]:
            return [text.decode() for text in self._call("serving_default", batch)["text"].numpy()]

        return map_by_length(translate_batch, texts)

    def warn_of_cuts(self, texts: Sequence[str], name: str, first_line: int = 1) -> None:
        """Name each line of the file `name` that the model will not read to its end."""
        cut = map_by_length(lambda batch: self._call("tokenize", batch)["cut"].numpy(), texts)
        limit = self.description["limits"]["max_length"]
        for line, is_cut in enumerate(cut, first_line):
            if is_cut:
                log.warning(f"{name}, line {line}: longer than {limit} tokens, so it was cut.")

    def attention(self, texts: Sequence[str]) -> AttentionMaps:
        """Empty for a model without attention."""
        if "attention" not in self._model.signatures or not texts:
            return AttentionMaps()
        return AttentionMaps.from_signature(self._call("attention", texts))

    def _call(self, signature: str, texts: Sequence[str]) -> dict[str, Any]:
        return self._model.signatures[signature](text=tf.constant(texts, tf.string))
