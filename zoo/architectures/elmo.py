"""ELMo (Peters et al. 2018): two LSTM language models that read in opposite directions."""

from collections.abc import Mapping
from typing import Any

import pydantic
import tensorflow as tf

from zoo.architectures.interfaces import Decoded, Decoder, Encoded, Encoder, mean_state
from zoo.layers.cells import LSTMCell, read_sequence
from zoo.layers.dropout import Dropout
from zoo.layers.linear import Linear
from zoo.layers.norm import LayerNorm
from zoo.registry import register_encoder
from zoo_io.options import Count, Options, Probability


class ElmoOptions(Options):
    layers: int = pydantic.Field(default=3, ge=2)  # The first is the token's own vector.
    width: Count = 256
    embedding_width: Count = 128
    dropout: Probability = 0.1


class ElmoDirection(Decoder):
    """xₗ = xₗ₋₁ + W LSTM(xₗ₋₁), with no residual into the first LSTM. It takes no memory."""

    Options = ElmoOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.cells = [LSTMCell(self.options.width) for _ in range(self.options.layers - 1)]
        self.projections = [Linear(self.embedding_width) for _ in self.cells]
        self.dropout, self.norm = Dropout(self.options.dropout), LayerNorm()

    @property
    def embedding_width(self) -> int:
        return int(self.options.embedding_width)

    def read(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool) -> list[tf.Tensor]:
        """Return each layer's states."""
        layers = [vectors]
        for number, cell in enumerate(self.cells):
            states, _ = read_sequence(cell, self.dropout(layers[-1], training=training), mask)
            layers.append(self._above(number, layers[-1], self.dropout(states, training=training)))
        return layers

    def _above(self, number: int, below: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
        projected = self.projections[number](states)
        return projected + below if number else projected

    def call(
        self, vectors: tf.Tensor, memories: Mapping[str, Encoded], training: bool = False
    ) -> Decoded:
        everywhere = tf.ones(tf.shape(vectors)[:2], tf.bool)
        return Decoded(self.norm(self.read(vectors, everywhere, training)[-1]), (), {})

    def start(self, memories: Mapping[str, Encoded], batch: Any, beam: Any) -> tuple[Any, Any]:
        zeros = tf.zeros([batch, beam, self.options.width], self.compute_dtype)
        return (), tuple(cell.starting_at(zeros) for cell in self.cells)

    def step(
        self, vectors: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        x, after = vectors, []
        for number, (cell, before) in enumerate(zip(self.cells, state, strict=True)):
            after.append(cell(cell.project(x), before))
            x = self._above(number, x, after[-1][0])
        return self.norm(x), tuple(after)


@register_encoder("elmo")
class ElmoEncoder(Encoder):
    """Each layer is [forward; backward]. Unlike in a stacked BiLSTM, neither sees the other.

    So each can be trained as a language model. The task's `features: mix` then weighs the layers.
    """

    Options = ElmoOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.forward, self.backward = (ElmoDirection(**self.options.model_dump()) for _ in "fb")
        self.resize = Linear(self.embedding_width)

    @property
    def embedding_width(self) -> int:
        return int(self.options.embedding_width)

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        if vectors.shape[-1] != self.embedding_width:
            vectors = self.resize(vectors)
        forward = self.forward.read(vectors, mask, training)
        backward = self.backward.read(tf.reverse(vectors, [1]), tf.reverse(mask, [1]), training)
        pairs = [
            (rightwards, tf.reverse(other, [1]))
            for rightwards, other in zip(forward, backward, strict=True)
        ]
        states = tf.concat([self.forward.norm(pairs[-1][0]), self.backward.norm(pairs[-1][1])], -1)
        layers = tuple(tf.concat(pair, -1) for pair in pairs)
        return Encoded(states, mask, mean_state(states, mask), layers)
