"""Images for a user's seeds."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from savedmodels.runtime.exported import Exported
from zoo_io.errors import InputError
from zoo_io.files import atomically
from zoo_io.images import as_png, as_uri


def predict_images(
    model: Exported, lines: Sequence[str], name: str, first_line: int, folder: Path | None = None
) -> list[str]:
    """For each seed its image as a `data:` URI, or the path of its PNG file in `folder`."""
    for number, line in enumerate(lines, first_line):
        if not re.fullmatch(r"\s*[0-9]{0,9}\s*", line):
            raise InputError(
                f"{name}, line {number}: give a seed, a whole number of up to 9 digits."
            )
    seeds = sorted({int(line) for line in lines if line.strip()})
    images = model.run("serving_default", seed=np.array(seeds, np.int32))["image"]

    def written(seed: int, image: np.ndarray) -> str:
        if folder is None:
            return as_uri(image)
        path, content = folder / f"{seed}.png", as_png(image)
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} holds another image. Choose another --images.")
        with atomically(path) as draft:
            draft.write_bytes(content)
        return str(path)

    answers = dict(zip(seeds, map(written, seeds, images), strict=True))
    return [answers[int(line)] if line.strip() else "" for line in lines]
