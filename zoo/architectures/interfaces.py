"""What tasks, the search and the exporter know about encoders and decoders."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from zoo.layers.part import ConfiguredPart


class Encoded(NamedTuple):
    states: tf.Tensor  # [batch, time, width]
    mask: tf.Tensor  # bool [batch, time], false at padding
    summary: tf.Tensor  # [batch, width]
    layers: tuple[tf.Tensor, ...] = ()  # each layer's states
    weights: tuple[tf.Tensor, ...] = ()  # each layer's attention, [batch, head, time, time]


class Decoded(NamedTuple):
    hidden: tf.Tensor  # [batch, time, embedding width]
    weights: tuple[tf.Tensor, ...]  # each layer's self-attention, [batch, head, time, time]
    cross_weights: dict[str, tuple[tf.Tensor, ...]]  # by memory: [batch, head, time, source]


class SequenceLayer(ConfiguredPart):
    """A layer that reads a sequence of embedded inputs."""

    @property
    def embedding_width(self) -> int:
        """The width of the vectors that a task should give it."""
        return int(self.options.width)

    @property
    def max_positions(self) -> int | None:
        """The longest sequence it can read, if there is a limit."""
        return None


class Encoder(SequenceLayer):
    """Vectors [batch, time, any width] and a mask to states. A subclass defines `encode`.

    Called as a Keras layer it returns the states and passes the mask on. `encode` returns more.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.supports_masking = True

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        raise NotImplementedError

    def call(
        self, vectors: tf.Tensor, mask: tf.Tensor | None = None, training: bool = False
    ) -> tf.Tensor:
        mask = tf.ones(tf.shape(vectors)[:2], tf.bool) if mask is None else tf.cast(mask, tf.bool)
        # The copy sheds the mask that Keras attaches to a tensor: sublayers are handed theirs.
        return self.encode(tf.identity(vectors), mask, bool(training)).states


class Decoder(SequenceLayer):
    """Vectors to hidden vectors of the same width, given none, one or several named memories.

    `call` reads a whole target at once; `start` and `step` give the same values one position at
    a time, for many hypotheses of each sentence.
    """

    def connect(self, memories: Sequence[str]) -> None:
        """Make the sublayers that each memory needs. Runs once, before the first call."""

    def __call__(self, vectors: tf.Tensor, memories: Mapping[str, Encoded], **kwargs: Any) -> Any:
        if not self.built:
            self.connect(sorted(memories))
        return super().__call__(vectors, memories=dict(memories), **kwargs)

    def call(
        self, vectors: tf.Tensor, memories: Mapping[str, Encoded], training: bool = False
    ) -> Decoded:
        """vectors [batch, time, embedding width], padded at the end."""
        raise NotImplementedError

    def start(self, memories: Mapping[str, Encoded], batch: Any, beam: Any) -> tuple[Any, Any]:
        """Returns `fixed`, nested tensors [batch, ...], and `state`, ones [batch, beam, ...].

        The search reorders the state among hypotheses, and drops finished sentences from both.
        """
        raise NotImplementedError

    def step(
        self, vectors: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        """vectors [batch, beam, embedding width] -> hidden of that shape, and the next state."""
        raise NotImplementedError
