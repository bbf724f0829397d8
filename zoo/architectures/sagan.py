"""The two networks of the self-attention GAN (Zhang et al. 2019)."""

import math

import tensorflow as tf

from zoo.layers.composite import CompositeLayer
from zoo.layers.map_attention import MapAttention
from zoo.layers.norm import LayerNorm
from zoo.layers.spectral import SpectralLayer
from zoo_io.options import Count, Options

LARGEST_MAP = 32  # with attention, whose cost grows as the side's fourth power
WIDEST = 8  # times `width`

Attended = tuple[tf.Tensor, tuple[tf.Tensor, ...]]  # with its attention's weights, if it has any


class SaganOptions(Options):
    attention: bool = True
    width: Count = 24  # channels at half the image's side; twice as many at each halving
    noise: Count = 24


def _maps(size: int, width: int) -> list[tuple[int, int]]:
    """Return the side and channels of each feature map, from the largest to one of 7 or less."""
    sides = [size // 2]
    while sides[-1] > 7:
        sides.append(math.ceil(sides[-1] / 2))
    return [(side, width * min(2**depth, WIDEST)) for depth, side in enumerate(sides)]


def attended_side(size: int) -> int:
    return next(side for side, _ in _maps(size, 1) if side <= LARGEST_MAP)


class Stages(CompositeLayer):
    def __init__(self, size: int, options: SaganOptions) -> None:
        super().__init__()
        self.maps, self.attended = tuple(_maps(size, options.width)), attended_side(size)
        self.attention = MapAttention(dict(self.maps)[self.attended]) if options.attention else None

    def attend(self, x: tf.Tensor, weights: tuple[tf.Tensor, ...]) -> Attended:
        if self.attention is None or x.shape[1] != self.attended:
            return x, weights
        x, found = self.attention(x)
        return x, (found,)


class Painter(Stages):
    """The generator: noise to images in [-1, 1].

    Layer normalisation stands for the paper's batch normalisation, so that an image depends
    neither on its batch nor on the number of replicas.
    """

    def __init__(self, size: int, channels: int, options: SaganOptions) -> None:
        super().__init__(size, options)
        (side, widest), *larger = self.maps[::-1]
        self.first = SpectralLayer(side * side * widest)
        self.stages = [SpectralLayer(widest, 3)]
        self.stages += [SpectralLayer(width, 4, 2, up=True) for _, width in larger]
        self.norms = [LayerNorm() for _ in range(len(self.maps) + 1)]
        self.last = SpectralLayer(channels, 4, 2, up=True)

    def call(self, noise: tf.Tensor) -> Attended:
        side, widest = self.maps[-1]
        x = tf.nn.relu(self.norms[0](tf.reshape(self.first(noise), [-1, side, side, widest])))
        weights: tuple[tf.Tensor, ...] = ()
        for (side, _), stage, norm in zip(
            self.maps[::-1], self.stages, self.norms[1:], strict=True
        ):
            x = stage(x)
            x = x if x.shape[1] == side else x[:, :side, :side]
            x, weights = self.attend(tf.nn.relu(norm(x)), weights)
        return tf.tanh(tf.cast(self.last(x), tf.float32)), weights


class Critic(Stages):
    """The discriminator: images to a score, which is high for real ones."""

    def __init__(self, size: int, options: SaganOptions) -> None:
        super().__init__(size, options)
        self.stages = [SpectralLayer(width, 4, 2) for _, width in self.maps]
        self.stages.append(SpectralLayer(2 * self.maps[-1][1], 3, 2))
        self.score = SpectralLayer(1)

    def call(self, x: tf.Tensor) -> Attended:
        weights: tuple[tf.Tensor, ...] = ()
        for stage in self.stages:
            x, weights = self.attend(tf.nn.leaky_relu(stage(x), 0.1), weights)
        scores = self.score(tf.reshape(x, [-1, math.prod(x.shape[1:])]))
        return tf.cast(scores[:, 0], tf.float32), weights
