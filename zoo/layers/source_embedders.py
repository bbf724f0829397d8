"""Each kind of source, from a signature's inputs to vectors for an encoder."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from zoo.data.batching import padded
from zoo.layers.composite import CompositeLayer
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.linear import Linear
from zoo.layers.norm import LayerNorm
from zoo.layers.orientation import upright_and_resized
from zoo.text import Tokenizer
from zoo.text.words import framed
from zoo_io.images import as_png, as_rgb, open_image, upright
from zoo_io.tables.sources import image_of, vectors_of

STRINGS = tf.TensorSpec([None], tf.string)
LONGEST_SIDE = 128  # to which images are scaled down
PATCH = 8  # pixels

Fed = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # padded values, their lengths, and which were cut


class SourceEmbedder(CompositeLayer):
    """`feed` takes the inputs in `specs`, and `call` turns its values into vectors and a mask."""

    def specs(self) -> list[tf.TensorSpec]:
        return [STRINGS]

    def example(self) -> list[Any]:
        """Inputs of two rows."""
        raise NotImplementedError

    def feed(self, *inputs: tf.Tensor) -> Fed:
        raise NotImplementedError

    def names(self, values: tf.Tensor) -> tf.Tensor:
        """Return what each vector stands for."""
        raise NotImplementedError


class TextSource(SourceEmbedder):
    def __init__(self, tokenizer: Tokenizer, width: int, max_length: int) -> None:
        super().__init__()
        self.tokenizer, self.room = tokenizer, max_length - 1 - tokenizer.opens
        self.embedder = TokenEmbedder(tokenizer.size, width)

    def example(self) -> list[Any]:
        return [tf.concat([self.tokenizer.decode([[self.tokenizer.size - 1]]), [""]], 0)]

    def feed(self, *inputs: tf.Tensor) -> Fed:
        pieces = self.tokenizer.encode(inputs[0])
        ids = framed(self.tokenizer, pieces, self.tokenizer.opens, self.room)
        return padded(ids, 0), ids.row_lengths(), pieces.row_lengths() > self.room

    def call(self, ids: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return self.embedder(ids), tf.sequence_mask(lengths, tf.shape(ids)[1])

    def names(self, values: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.constant(self.tokenizer.vocabulary), values)


class ImageSource(SourceEmbedder):
    """Convolutions give a vector for each patch, column by column, with its row and its column.

    With `exif_orientation`, an image is first turned upright as its EXIF data says.
    """

    def __init__(self, width: int, shape: Sequence[int], exif_orientation: bool = True) -> None:
        super().__init__(autocast=False)
        self.exif_orientation = exif_orientation
        self.shape, self.width = tuple(shape), width
        self.rows, self.columns = (math.ceil(side / PATCH) for side in shape[:2])
        stages = (width // 4, 2), (width // 2, 2), (width, 2), (width, 1)
        self.convolutions = [
            keras.layers.Conv2D(max(units, 8), 3, stride, "same", activation="relu")
            for units, stride in stages
        ]
        self.project, self.norm = Linear(width), LayerNorm()
        self.row, self.column = (TokenEmbedder(n, width) for n in (self.rows, self.columns))

    @staticmethod
    def measure(cells: Iterable[Any], exif_orientation: bool = True) -> dict[str, Any]:
        """Return the median size, scaled down if it is large, and one channel if all are grey."""
        sizes, grey = [], True
        for image in (open_image(image_of(cell)) for cell in cells):
            sizes.append((upright(image) if exif_orientation else image).size[::-1])
            grey = grey and (
                image.mode == "L" or not np.ptp(np.asarray(as_rgb(image)), axis=2).any()
            )
        size = np.median(sizes, 0)
        size *= min(LONGEST_SIDE / size.max(), 1)
        return {"shape": [*map(math.ceil, size), 1 if grey else 3]}

    def example(self) -> list[Any]:
        noise = np.random.default_rng(0).integers(256, size=[2, *self.shape], dtype=np.uint8)
        return [[as_png(image) for image in noise]]

    def feed(self, *inputs: tf.Tensor) -> Fed:
        def decode(content: tf.Tensor) -> tf.Tensor:
            pixels = tf.cond(
                tf.io.is_jpeg(content),
                lambda: tf.cast(tf.io.decode_jpeg(content, 3), tf.float32),
                lambda: _on_white(tf.cast(tf.io.decode_png(content, 4), tf.float32)),
            )
            if self.exif_orientation:
                pixels = upright_and_resized(pixels, content, self.shape[:2])
            else:
                pixels = tf.image.resize(pixels, self.shape[:2], antialias=True)
            pixels = tf.image.rgb_to_grayscale(pixels) if self.shape[2] == 1 else pixels
            return tf.saturate_cast(tf.round(pixels), tf.uint8)

        spec, count = tf.TensorSpec(self.shape, tf.uint8), tf.size(inputs[0])
        images = tf.map_fn(decode, inputs[0], fn_output_signature=spec)
        return images, tf.fill([count], self.shape[0]), tf.fill([count], False)

    def call(self, images: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        x = tf.cast(tf.reshape(images, [-1, *self.shape]), self.compute_dtype) / 255
        for convolution in self.convolutions:
            x = convolution(x)
        x = self.norm(self.project(tf.transpose(x, [0, 2, 1, 3])))
        x += self.column(tf.range(self.columns))[:, None] + self.row(tf.range(self.rows))
        x = tf.reshape(x, [-1, self.rows * self.columns, self.width])
        return x, tf.ones(tf.shape(x)[:2], tf.bool)

    def names(self, values: tf.Tensor) -> tf.Tensor:
        places = [f"{row},{column}" for column in range(self.columns) for row in range(self.rows)]
        return tf.tile([places], [tf.shape(values)[0], 1])


def _on_white(pixels: tf.Tensor) -> tf.Tensor:
    return 255 - (255 - pixels[..., :3]) * pixels[..., 3:] / 255


class VectorSource(SourceEmbedder):
    """Each feature is standardised as in the training examples, and then projected."""

    def __init__(
        self, width: int, max_length: int, mean: Sequence[float], deviation: Sequence[float]
    ) -> None:
        super().__init__(autocast=False)
        self.mean, self.deviation = np.array(mean, np.float32), np.array(deviation, np.float32)
        self.max_length, self.project = max_length, Linear(width)

    @staticmethod
    def measure(cells: Iterable[Any]) -> dict[str, Any]:
        found = [vectors_of(cell) for cell in cells]
        vectors = np.concatenate(
            [sequence for sequence in found if sequence.shape[1] == found[0].shape[1]]
        )
        deviation = np.where(np.ptp(vectors, axis=0) > 0, vectors.std(0, np.float64), 1)
        return {"mean": vectors.mean(0, np.float64).tolist(), "deviation": deviation.tolist()}

    def specs(self) -> list[tf.TensorSpec]:
        return [tf.TensorSpec([None, None, len(self.mean)]), tf.TensorSpec([None], tf.int32)]

    def example(self) -> list[Any]:
        return [np.tile(self.mean + self.deviation, [2, 3, 1]), [3, 1]]

    def feed(self, *inputs: tf.Tensor) -> Fed:
        vectors, lengths = inputs[0][:, : self.max_length], inputs[1]
        return vectors, tf.minimum(lengths, tf.shape(vectors)[1]), lengths > self.max_length

    def call(self, vectors: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        mask = tf.sequence_mask(lengths, tf.shape(vectors)[1])
        standard = tf.where(mask[:, :, None], (vectors - self.mean) / self.deviation, 0.0)
        return self.project(standard), mask

    def names(self, values: tf.Tensor) -> tf.Tensor:
        steps = tf.strings.as_string(tf.range(tf.shape(values)[1]))
        return tf.tile(steps[None], [tf.shape(values)[0], 1])
