"""Token ids to vectors, and hidden vectors back to scores over the vocabulary."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from zoo.layers.linear import leading_sizes
from zoo.layers.matrices import Matrix


class TokenEmbedder(keras.layers.Layer):
    """One table E [vocabulary, width] that serves both ways (Press and Wolf 2017).

    vector = sqrt(width) E[id]        logits = hidden Eᵀ

    BERT's is not `scaled`, and adds one of `segments` vectors to tell the texts of a pair apart.
    """

    lowered: Matrix | None = None

    def __init__(
        self, vocabulary_size: int, width: int, scaled: bool = True, segments: int = 0
    ) -> None:
        super().__init__()
        self.width, self.scale = width, width**0.5 if scaled else 1.0

        # A small start keeps the first logits even, and lets positions be seen.
        # Muon leaves a weight to Adam when "embedding" is in its name.
        def table(rows: int, name: str) -> keras.Variable:
            normal = keras.initializers.RandomNormal(stddev=0.3 * width**-0.5)
            return self.add_weight((rows, width), normal, name=name, autocast=False)

        self.table = table(vocabulary_size, "embedding")
        self.segments = table(segments, "segment_embedding") if segments else None
        self.built = True

    def call(self, ids: tf.Tensor, segments: tf.Tensor | None = None) -> tf.Tensor:
        rows = tf.gather(self.table, ids) if self.lowered is None else self.lowered.rows(ids)
        vectors = rows * self.scale
        if self.segments is not None:
            which = tf.zeros_like(ids) if segments is None else segments
            last = self.segments.shape[0] - 1
            vectors += tf.gather(self.segments, tf.clip_by_value(which, 0, last))
        return tf.cast(vectors, self.compute_dtype)

    def logits(self, hidden: tf.Tensor) -> tf.Tensor:
        """[..., width] -> float32 [..., vocabulary]."""
        rows = tf.reshape(hidden, [-1, self.width])
        if self.lowered is None:
            logits = _logits(rows, self.table)
        else:
            logits = self.lowered.affine(rows, None, keras.activations.linear)
        return tf.reshape(logits, [*leading_sizes(hidden), self.table.shape[0]])

    def cross_entropy(
        self,
        hidden: tf.Tensor,
        ids: tf.Tensor,
        smoothing: float = 0.0,
        sample: tuple[tf.Tensor, tf.Tensor] | None = None,
    ) -> tf.Tensor:
        """The loss of each token: hidden [tokens, width], ids [tokens] -> float32 [tokens].

            loss = log Σ exp(logits) - hidden · ((1 - smoothing) E[id] + smoothing mean(E))

        Written so, only the first term touches the [tokens, vocabulary] matrix. With a
        `sample` from `VocabularySample`, that term is estimated.
        """
        table = tf.convert_to_tensor(self.table)
        wanted = (1 - smoothing) * tf.gather(table, ids) + smoothing * tf.reduce_mean(table, axis=0)
        wanted_logit = tf.reduce_sum(tf.cast(hidden, tf.float32) * wanted, axis=-1)
        if sample is not None:  # One more column takes log(chance) off each logit.
            drawn, chances = sample
            table = tf.concat([tf.gather(table, drawn), -tf.math.log(chances)[:, None]], 1)
            hidden = tf.pad(hidden, [[0, 0], [0, 1]], constant_values=1)
        return _log_partition(hidden, table) - wanted_logit


def _logits(hidden: tf.Tensor, table: Any) -> tf.Tensor:
    return tf.cast(tf.matmul(hidden, tf.cast(table, hidden.dtype), transpose_b=True), tf.float32)


@tf.custom_gradient
def _log_partition(hidden: tf.Tensor, table: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
    """log Σ exp(hidden tableᵀ). Only the softmax is kept for the gradient, and never copied."""
    logits = _logits(hidden, table)
    top_logit = tf.reduce_max(logits, axis=-1)
    with tf.control_dependencies([top_logit]):  # Then the softmax may overwrite the logits.
        softmax = tf.nn.softmax(logits)

    def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        weights, scale = tf.cast(softmax, hidden.dtype), tf.cast(upstream[:, None], hidden.dtype)
        for_hidden = scale * tf.matmul(weights, tf.cast(table, hidden.dtype))
        return for_hidden, tf.cast(tf.matmul(weights, scale * hidden, transpose_a=True), tf.float32)

    return top_logit - tf.math.log(tf.reduce_max(softmax, axis=-1)), gradient
