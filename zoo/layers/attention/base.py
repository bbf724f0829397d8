"""What every kind of attention offers."""

from typing import Any, NamedTuple

import tensorflow as tf

from zoo.layers.composite import ConfiguredLayer
from zoo.xla import unfused


class Memory(NamedTuple):
    """What a decoder attends to. It has no beam axis: all hypotheses of a sentence share it."""

    values: tf.Tensor  # [batch, source, memory width]
    keys: Any  # what `Attention.prepare` made of the values
    mask: tf.Tensor  # bool [batch, source], false at padding
    summary: tf.Tensor  # [batch, memory width]

    @property
    def lengths(self) -> tf.Tensor:
        return tf.reduce_sum(tf.cast(self.mask, tf.int32), 1)


def masked_softmax(scores: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Softmax over the last axis, in float32, with no weight where `mask` is false."""
    weights = tf.nn.softmax(tf.cast(unfused(scores), tf.float32) + tf.where(mask, 0.0, -1e9))
    return tf.cast(weights, scores.dtype)


class Attention(ConfiguredLayer):
    """weights = softmax(score(query, keys))      context = Σ weights · values

    Most kinds define `score`, and `prepare` for work that is done once per sentence. A kind that
    remembers its step or its last weights also defines `initial_state` and `call`.
    `width` is the width of a query.

    A kind that `draws` a position in training gives weights whose sum has the gradient of the
    draw's log-probability. The task then rewards the draws that lowered its loss.
    """

    draws = False

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(**options)
        self.width = width

    def prepare(self, values: tf.Tensor) -> Any:
        """Return the keys: a tensor, or a tuple of them, each [batch, ...]."""
        return values

    def score(self, query: tf.Tensor, keys: Any) -> tf.Tensor:
        """query [batch, beam, width] -> scores [batch, beam, source]."""
        raise NotImplementedError

    def context_width(self, memory: Memory) -> int:
        return int(memory.values.shape[-1])

    def initial_state(self, memory: Memory, beam: tf.Tensor | int) -> Any:
        """Return a tensor, or a tuple of them, each [batch, beam, ...].

        The search reorders them.
        """
        return ()

    def call(self, query: tf.Tensor, memory: Memory, state: Any) -> tuple[tf.Tensor, Any, Any]:
        """Return the context [batch, beam, memory width], the weights and the next state.

        The weights are [batch, beam, source], or [batch, beam, head, source], or `()` for none.
        """
        weights = masked_softmax(self.score(query, memory.keys), memory.mask[:, None, :])
        return tf.matmul(weights, memory.values), weights, state

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "width": self.width}
