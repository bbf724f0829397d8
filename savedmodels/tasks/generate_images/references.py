"""Real images as a test set for generated ones."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from savedmodels.metrics.images import JUDGE_FEATURES, probabilities_of
from savedmodels.systems import TestSet
from zoo_io.errors import InputError
from zoo_io.images import Images, read_images, resized

if TYPE_CHECKING:
    from savedmodels.tasks.generate_images.judge import Judge

FEWEST = JUDGE_FEATURES + 8  # for a covariance of full rank
MOST = 5000


def in_hash_order(images: Images) -> Images:
    """Mixed, the same way every time, and each image once."""
    places = {hashlib.sha256(one.tobytes()).digest(): n for n, one in enumerate(images.pixels)}
    return images.picked([places[key] for key in sorted(places)])


def check_count(images: Images, needed: int, source: object) -> None:
    if len(images.pixels) < needed:
        raise InputError(
            f"{source} has {len(images.pixels)} different images, and needs {needed}: a Fréchet "
            f"distance takes {FEWEST} references. Give more."
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class RealImages(TestSet):
    """A source is a seed, and there are as many as real images. Their judge never saw those."""

    real: Images
    judge: "Judge"
    others: Sequence[str]  # the judge's lines for as many other real images

    @classmethod
    def judged(
        cls, name: str, real: Images, judge: "Judge", others: Images, first: int = 0
    ) -> Self:
        real = real.picked(slice(MOST))
        seeds = [str(first + number) for number in range(len(real.pixels))]
        lines = judge.lines(real.pixels), judge.lines(others.pixels[: len(seeds)])
        return cls(name, seeds, lines[0], real=real, judge=judge, others=lines[1])

    @property
    def seeds(self) -> np.ndarray:
        return np.array(self.sources, np.int32)

    def picked(self, lines: Sequence[int]) -> Self:
        return dataclasses.replace(self, sources=[self.sources[line] for line in lines])

    def accuracy(self) -> float:
        """The judge's, on the real images."""
        said = np.array(self.judge.labels)[probabilities_of(self.references).argmax(1)]
        return float(100 * np.mean(said == self.real.labels))

    def shares(self, outputs: Sequence[str]) -> dict[str, float]:
        """Of each label among the judge's answers."""
        if not self.judge.labels:
            return {}
        counts = np.bincount(probabilities_of(outputs).argmax(1), minlength=len(self.judge.labels))
        return dict(zip(self.judge.labels, (100 * counts / len(outputs)).tolist(), strict=True))


def read_real_images(folder: Path, descriptions: Sequence[Mapping[str, Any]]) -> RealImages:
    """Return a folder's images as a test set. Half train the judge, and half are the references."""
    from savedmodels.tasks.generate_images.judge import Judge  # It imports TensorFlow.

    shapes = {tuple(export["limits"]["shape"]) for export in descriptions}
    if len(shapes) != 1:
        raise InputError("give one export or more whose images have the same shape.")
    ((size, _, channels),) = shapes
    images = in_hash_order(resized(read_images(folder, size), size, channels))
    check_count(images, 2 * FEWEST, folder)
    real, others = (images.picked(slice(start, None, 2)) for start in (0, 1))
    return RealImages.judged(folder.resolve().name, real, Judge(others), others)
