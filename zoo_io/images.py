"""PNG and JPEG images: checking them, reading a folder of them, and showing them in a page."""

import base64
import io
import itertools
import logging
import struct
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from zoo_io.errors import InputError
from zoo_io.text.lines import PathLike

MOST_PIXELS = 25_000_000
MOST_BYTES = 2**30  # of all training images or vectors as a model reads them, held in memory
LARGEST_SIDE, USUAL_SIDE = 128, 32  # of generated images
FAULTS = (OSError, ValueError, SyntaxError)  # Pillow's, for a damaged file

ORIENTATION_TAG = 0x0112
# For each of EXIF's orientations, whether to transpose an image, then to flip it from top to
# bottom, and then from left to right.
TURNS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}

log = logging.getLogger(__name__)


class Images(NamedTuple):
    pixels: np.ndarray  # uint8 [count, height, width, channels]
    labels: np.ndarray  # each one's subfolder

    def picked(self, which: Any) -> "Images":
        return Images(self.pixels[which], self.labels[which])


def open_image(content: bytes) -> Image.Image:
    """Its size is checked before any pixel is decoded."""
    too_large = InputError(f"it has more than {MOST_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
            if image.width * image.height <= MOST_PIXELS:
                image.load()
                return image
    except Image.DecompressionBombError:
        raise too_large from None
    except FAULTS:
        raise InputError("it is not a whole PNG or JPEG file") from None
    raise too_large


def upright(image: Image.Image) -> Image.Image:
    """Turn an image as its EXIF data says, like an export.

    Pillow's `exif_transpose` also follows XMP data, which an export does not read.
    """
    exif = Image.Exif()
    try:
        with warnings.catch_warnings(action="ignore"):
            exif.load(image.info.get("exif", b""))
            turn = TURNS.get(exif.get(ORIENTATION_TAG, 1), TURNS[1])
    except (*FAULTS, struct.error):
        return image
    steps = (
        Image.Transpose.TRANSPOSE,
        Image.Transpose.FLIP_TOP_BOTTOM,
        Image.Transpose.FLIP_LEFT_RIGHT,
    )
    for step in itertools.compress(steps, turn):
        image = image.transpose(step)
    return image


def as_rgb(image: Image.Image) -> Image.Image:
    """With 8 bits a channel, and white where it is transparent."""
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")


def read_images(folder: PathLike, size: int | None = None) -> Images:
    """All below `folder`, upright, cropped to squares and scaled. Grey ones have one channel.

    By default `size` is the first one's if that can be generated, and else 32.
    A file that is unreadable or oversized is named and skipped.
    """
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: there is no such folder. Give one with PNG or JPEG files.")
    names = sorted(path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    found, labels = [], []
    for name in (name for name in names if not any(part[0] == "." for part in name.parts)):
        try:
            image = as_rgb(ImageOps.exif_transpose(open_image(Path(folder, name).read_bytes())))
        except (InputError, *FAULTS) as error:
            log.warning(f"{Path(folder, name)} is skipped: {error}.")
            continue
        side = min(image.size)
        size = size or (side if side in range(8, 2 * USUAL_SIDE + 1, 4) else USUAL_SIDE)
        check_memory(3 * size * size * len(names), folder)
        found.append(np.asarray(ImageOps.fit(image, (size, size))))
        labels.append(name.parts[0] if len(name.parts) > 1 else "")
    if not found:
        raise InputError(f"{folder} holds no PNG or JPEG file that can be read.")
    pixels = np.stack(found)
    return Images(
        pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels, np.array(labels)
    )


def resized(images: Images, size: int, channels: int) -> Images:
    if images.pixels.shape[1:] == (size, size, channels):
        return images
    opened = (Image.fromarray(np.squeeze(one)) for one in images.pixels)
    found = [one.convert("L" if channels == 1 else "RGB").resize((size, size)) for one in opened]
    return Images(np.array(found).reshape(-1, size, size, channels), images.labels)


def check_memory(size: int, source: object) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{source} would take {size / 2**30:.1f} GiB of memory, and the limit is "
            f"{MOST_BYTES / 2**30:.0f}. Give fewer or smaller ones."
        )


def as_png(pixels: np.ndarray) -> bytes:
    """From uint8 [height, width] or [height, width, channels]."""
    written = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).save(written, "PNG")
    return written.getvalue()


def as_uri(pixels: np.ndarray) -> str:
    return "data:image/png;base64," + base64.b64encode(as_png(pixels)).decode()
