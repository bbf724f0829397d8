"""A recipe's images: those to learn from, and real ones to compare generated ones with."""

import dataclasses
import hashlib
import logging
from pathlib import Path

import numpy as np

from savedmodels.systems import TestSet
from savedmodels.tasks.generate_images.references import (
    FEWEST,
    MOST,
    RealImages,
    check_count,
    in_hash_order,
)
from training.data.corpus import Corpus, digest
from training.data.generated.digits import read_mnist
from training.data.splits import HELD_OUT_SHARE, MOST_HELD_OUT
from training.recipe.schema import Data
from zoo_io.images import Images, read_images, resized

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ImageCorpus(Corpus):
    train: np.ndarray
    tests: list[RealImages]
    valid_set: RealImages

    def digests(self) -> dict[str, str]:
        parts = {"train": self.train, "valid": self.valid_set.real.pixels}
        parts["test"] = self.tests[0].real.pixels
        return {
            name: digest([one.shape, [hashlib.sha256(one.tobytes()).hexdigest()]])
            for name, one in parts.items()
        }

    def count_seen(self, test: TestSet) -> int:
        known = {one.tobytes() for one in self.train}
        return sum(one.tobytes() in known for one in self.tests[0].real.pixels)


def load_images(data: Data, files: Data) -> ImageCorpus:
    """Read the folders of `files`, which is `data` with its patterns or its name resolved."""
    from savedmodels.tasks.generate_images.judge import Judge
    from zoo.engine.replicas import outside_any_scope

    size, parts = data.size, {}
    for part in ("train", "valid", "test"):
        paths = [Path(one.file) for one in getattr(files, part)]
        if data.name and paths:
            mnist = read_mnist(*paths)
            parts[part] = resized(mnist, size or 28, 1)
        elif paths:
            found = [read_images(paths[0], size)]
            size = found[0].pixels.shape[1]
            parts[part] = _joined(found + [read_images(path, size) for path in paths[1:]])
    _, size, _, channels = parts["train"].pixels.shape
    parts = {part: in_hash_order(resized(one, size, channels)) for part, one in parts.items()}

    missing = [part for part in ("test", "valid") if part not in parts]
    for part, images in parts.items():
        check_count(images, FEWEST * (1 + len(missing) * (part == "train")), f"data.{part}")
    count = min(max(int(len(parts["train"].pixels) * HELD_OUT_SHARE), FEWEST), MOST_HELD_OUT)
    for part in missing:
        parts[part], parts["train"] = (parts["train"].picked(s) for s in np.s_[:count, count:])
        log.warning(f"data has no `{part}`, so {count} images were split off `train`.")

    train, judge = parts["train"], outside_any_scope(lambda: Judge(_unlike(parts)))
    valid = RealImages.judged("valid", parts["valid"], judge, train, first=MOST)
    return ImageCorpus(
        "generate-images",
        train=train.pixels,
        valid=valid.examples(),
        tests=[RealImages.judged("test", parts["test"], judge, train)],
        made={},
        valid_set=valid,
    )


def _joined(several: list[Images]) -> Images:
    size, channels = several[0].pixels.shape[1], max(one.pixels.shape[3] for one in several)
    alike = [resized(one, size, channels) for one in several]
    return Images(*map(np.concatenate, zip(*alike, strict=True)))


def _unlike(parts: dict[str, Images]) -> Images:
    """Return the training images that are not among the references too."""
    held = {one.tobytes() for part in ("valid", "test") for one in parts[part].pixels}
    own = parts["train"].picked([one.tobytes() not in held for one in parts["train"].pixels])
    check_count(own, FEWEST, "data.train, without the images of `valid` and `test`,")
    return own
