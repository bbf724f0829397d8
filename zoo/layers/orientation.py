"""Turning an image upright in the graph, since TensorFlow's decoders ignore its EXIF data."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from zoo_io.images import ORIENTATION_TAG, TURNS

EXIF_HEADER = b"Exif\0\0"
APP1, START_OF_SCAN, FILL = 0xE1, 0xDA, 0xFF  # JPEG's markers
ENTRY_BYTES = 12  # of a TIFF directory: tag (2), type (2), count (4), value (4)
SHORT, LONG = 3, 4  # TIFF's types for numbers of two and four bytes
MOST_STEPS = 10_000  # through a file's segments, so that an odd file cannot hold up a server


def upright_and_resized(pixels: tf.Tensor, content: tf.Tensor, size: Sequence[int]) -> tf.Tensor:
    """Turn and scale `pixels` [height, width, 3], which were decoded from the file `content`."""
    turn = tf.gather(list(TURNS.values()), orientation(content) - 1)
    transposed, flips = turn[0], turn[1:]
    # Scaling first leaves few pixels to move.
    pixels = tf.image.resize(pixels, tf.where(transposed, size[::-1], size), antialias=True)
    pixels = tf.transpose(pixels, tf.where(transposed, [1, 0, 2], [0, 1, 2]))
    return tf.ensure_shape(tf.reverse(pixels, tf.where(flips)[:, 0]), [*size, 3])


def orientation(content: tf.Tensor) -> tf.Tensor:
    """Return a JPEG or PNG file's orientation, from 1 to 8. It is 1 if missing or damaged."""
    exif = tf.cond(
        tf.io.is_jpeg(content), lambda: _exif_of_jpeg(content), lambda: _exif_of_png(content)
    )
    # EXIF data is a TIFF file: the byte order, 42, and the offset of a directory of tags.
    tiff = tf.where(_part(exif, 0, 6) == EXIF_HEADER, _part(exif, 6, _length(exif)), exif)
    little_endian, big_endian = (_part(tiff, 0, 4) == start for start in (b"II*\0", b"MM\0*"))
    octets = _octets(tiff)

    def number(place: Any, width: int) -> tf.Tensor:
        return _number(octets, place, width, little_endian)

    directory = number(4, 4)
    entries = directory + 2 + ENTRY_BYTES * tf.range(number(directory, 2))
    types = number(entries + 2, 2)
    values = tf.where(types == SHORT, number(entries + 8, 2), number(entries + 8, 4))
    is_tag = (number(entries, 2) == ORIENTATION_TAG) & ((types == SHORT) | (types == LONG))
    is_whole = (little_endian | big_endian) & (entries + ENTRY_BYTES <= _length(tiff))
    found = tf.boolean_mask(values, is_tag & is_whole & (values <= len(TURNS)))
    return tf.maximum(tf.reduce_max(found), 1)


def _exif_of_jpeg(content: tf.Tensor) -> tf.Tensor:
    """Walk the segments before the pixels: each has 0xFF, a marker, its length (2) and its data."""
    octets = _octets(content)

    def marker(place: tf.Tensor) -> tf.Tensor:
        return _number(octets, place + 1, 1)

    def is_exif(place: tf.Tensor) -> tf.Tensor:
        return (marker(place) == APP1) & (_part(content, place + 4, 6) == EXIF_HEADER)

    def goes_on(place: tf.Tensor) -> tf.Tensor:
        return (place < _length(content)) & (marker(place) != START_OF_SCAN) & ~is_exif(place)

    def next_segment(place: tf.Tensor) -> list[tf.Tensor]:
        # Decoders pass over fill bytes and stray bytes between segments.
        starts = (_number(octets, place, 1) == FILL) & (marker(place) % FILL != 0)
        return [tf.where(starts, place + 2 + _number(octets, place + 2, 2), place + 1)]

    start = tf.constant(2, tf.int64)
    (place,) = tf.while_loop(goes_on, next_segment, [start], maximum_iterations=MOST_STEPS)
    return tf.where(
        is_exif(place), _part(content, place + 4, _number(octets, place + 2, 2) - 2), ""
    )


def _exif_of_png(content: tf.Tensor) -> tf.Tensor:
    """Walk the chunks: each has its data's length (4), a type (4), the data and a checksum (4)."""
    octets = _octets(content)

    def is_exif(place: tf.Tensor) -> tf.Tensor:
        return _part(content, place + 4, 4) == b"eXIf"

    def goes_on(place: tf.Tensor) -> tf.Tensor:
        return (place < _length(content)) & ~is_exif(place)

    def next_chunk(place: tf.Tensor) -> list[tf.Tensor]:
        return [place + 12 + _number(octets, place, 4)]

    start = tf.constant(8, tf.int64)
    (place,) = tf.while_loop(goes_on, next_chunk, [start], maximum_iterations=MOST_STEPS)
    return tf.where(is_exif(place), _part(content, place + 8, _number(octets, place, 4)), "")


def _length(content: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.strings.length(content), tf.int64)


def _part(content: tf.Tensor, start: Any, length: Any) -> tf.Tensor:
    """Return `length` bytes from `start` on, or as many as there are."""
    start = tf.minimum(tf.cast(start, tf.int64), _length(content))
    return tf.strings.substr(content, start, tf.cast(length, tf.int64))


def _octets(content: tf.Tensor) -> tf.Tensor:
    """Return the bytes as numbers, with a zero after them that stands for all beyond the end."""
    return tf.io.decode_raw(content + b"\0", tf.uint8)


def _number(octets: tf.Tensor, place: Any, width: int, little_endian: Any = False) -> tf.Tensor:
    """Read an unsigned number of `width` bytes at `place`, or at each of several places."""
    places = tf.cast(place, tf.int64)[..., None] + tf.range(width, dtype=tf.int64)
    digits = tf.gather(octets, tf.minimum(places, tf.size(octets, tf.int64) - 1))
    weights = tf.constant([256**power for power in range(width)], tf.int64)
    weights = tf.where(little_endian, weights, weights[::-1])
    return tf.reduce_sum(tf.cast(digits, tf.int64) * weights, -1)
