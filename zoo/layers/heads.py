"""The layers that turn an encoder's states into predictions."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo.layers.block import ACTIVATIONS
from zoo.layers.composite import CompositeLayer
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.linear import Linear
from zoo.layers.norm import LayerNorm

HEAD_DROPOUT = 0.1
HEAD_DEVIATION = 0.02  # of a new head's weights, as in BERT


def new_head(outputs: int, name: str, initializer: Callable[..., Any] | None = None) -> Linear:
    """Return a linear head, by default one whose first outputs are close to zero."""
    initializer = initializer or keras.initializers.RandomNormal(stddev=HEAD_DEVIATION)
    return Linear(outputs, kernel_initializer=initializer, name=name)


class MaskedLMHead(CompositeLayer):
    """logits = norm(activation(W x)) Eᵀ + b, with the embedder's table E (Devlin et al. 2019)."""

    def __init__(self, embedder: TokenEmbedder, activation: str, epsilon: float) -> None:
        super().__init__(name="masked_lm")
        self._logits: Any = embedder.logits  # A method, so the table is not this layer's weight.
        self.bias = self.add_weight(embedder.table.shape[:1], "zeros", name="bias", autocast=False)
        self.transform = Linear(embedder.width, ACTIVATIONS[activation], name="masked_lm_transform")
        self.norm = LayerNorm(epsilon, name="masked_lm_norm")

    def call(self, states: tf.Tensor) -> tf.Tensor:
        """[tokens, width] -> float32 [tokens, vocabulary]."""
        return self._logits(self.norm(self.transform(states))) + self.bias


def cross_entropy(logits: tf.Tensor, ids: tf.Tensor, smoothing: float) -> tf.Tensor:
    """Return the loss of each row of logits [rows, classes], with label smoothing."""
    log_probs = tf.nn.log_softmax(tf.cast(logits, tf.float32))
    losses = -tf.gather(log_probs, ids, batch_dims=1)
    if smoothing:
        return (1 - smoothing) * losses - smoothing * tf.reduce_mean(log_probs, axis=-1)
    return losses
