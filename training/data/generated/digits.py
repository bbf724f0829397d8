"""Strips of four handwritten digits, each with an instruction on how to read it."""

import gzip
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from zoo_io.images import Images, as_uri
from zoo_io.tables.cells import Example

FILES = ["mnist/t10k-images-idx3-ubyte.gz", "mnist/t10k-labels-idx1-ubyte.gz"]
COLUMNS = {"sources": {"instruction": "text", "strip": "image"}, "target": "answer"}
INSTRUCTIONS: dict[str, Callable[[list[int]], list[int]]] = {
    "as written": lambda digits: digits,
    "backwards": lambda digits: digits[::-1],
    "only the even ones": lambda digits: [one for one in digits if one % 2 == 0],
    "only the odd ones": lambda digits: [one for one in digits if one % 2],
    "the second half first": lambda digits: digits[2:] + digits[:2],
    "from the outside in": lambda digits: [digits[place] for place in (0, 3, 1, 2)],
}
# How many of the images each part draws from, and how many strips it has.
PARTS = {"train": (7000, 24_000), "valid": (1000, 500), "test": (2000, 1000)}


def read_mnist(images: Path, labels: Path) -> Images:
    pixels = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    digits = np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)
    return Images(pixels.reshape(-1, 28, 28, 1), digits.astype(str))


def pools(count: int) -> dict[str, np.ndarray]:
    """The numbers of each part's images."""
    ends = np.cumsum([images for images, _ in PARTS.values()])
    return dict(
        zip(PARTS, np.split(np.random.default_rng(0).permutation(count), ends), strict=False)
    )


def generate_strips(images: Path, labels: Path) -> dict[str, Sequence[Example]]:
    """Training digits are turned and moved a little."""
    mnist, chance = read_mnist(images, labels), np.random.default_rng(1)

    def drawn(number: int, varied: bool) -> np.ndarray:
        digit = Image.fromarray(mnist.pixels[number, :, :, 0])
        turn, moved = chance.uniform(-12, 12), tuple(chance.uniform(-2, 2, 2))
        return np.asarray(
            digit.rotate(turn, Image.Resampling.BILINEAR, translate=moved) if varied else digit
        )

    def example(pool: np.ndarray, varied: bool) -> Example:
        numbers, instruction = chance.choice(pool, 4), str(chance.choice(list(INSTRUCTIONS)))
        answer = INSTRUCTIONS[instruction]([int(one) for one in mnist.labels[numbers]])
        strip = np.hstack([drawn(number, varied) for number in numbers])
        return instruction, as_uri(strip), " ".join(map(str, answer)) or "none"

    return {
        part: [example(pool, part == "train") for _ in range(PARTS[part][1])]
        for part, pool in pools(len(mnist.labels)).items()
    }
