"""Token ids to vectors, and hidden vectors back to scores over the vocabulary."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from zoo.layers.linear import leading_sizes
from zoo.layers.matrices import Matrix


class TokenScores(NamedTuple):
    """How well a model foresees each of some tokens."""

    losses: tf.Tensor  # with label smoothing
    log_probabilities: tf.Tensor
    is_likeliest: tf.Tensor


@keras.saving.register_keras_serializable("zoo")
class TokenEmbedder(keras.layers.Layer):
    """One table E [vocabulary, width] that serves both ways (Press and Wolf 2017).

    vector = sqrt(width) E[id]        logits = hidden Eᵀ

    BERT's is not `scaled`, and adds one of `segments` vectors to tell the texts of a pair apart.
    A `biased` one adds a fixed vector to the logits, as Marian's does.
    """

    lowered: Matrix | None = None
    makes_logits = False
    # Once some rows of a variable were read or written alone, each read of all of it is a copy.
    reads_in_place = False

    def __init__(
        self,
        vocabulary_size: int,
        width: int,
        scaled: bool = True,
        segments: int = 0,
        biased: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.width, self.scale = width, width**0.5 if scaled else 1.0

        # A small start keeps the first logits even, and lets positions be seen.
        # Muon leaves a weight to Adam when "embedding" is in its name.
        def table(rows: int, name: str) -> keras.Variable:
            normal = keras.initializers.RandomNormal(stddev=0.3 * width**-0.5)
            return self.add_weight((rows, width), normal, name=name, autocast=False)

        self.table = table(vocabulary_size, "embedding")
        self.segments = table(segments, "segment_embedding") if segments else None
        self.bias = None
        if biased:
            self.bias = self.add_weight(
                (vocabulary_size,), "zeros", trainable=False, autocast=False, name="bias"
            )
        self.built = True

    def call(self, ids: tf.Tensor, segments: tf.Tensor | None = None) -> tf.Tensor:
        table = self.table.value if self.reads_in_place else self.table
        rows = tf.gather(table, ids) if self.lowered is None else self.lowered.rows(ids)
        vectors = rows * self.scale
        if self.segments is not None:
            which = tf.zeros_like(ids) if segments is None else segments
            last = self.segments.shape[0] - 1
            vectors += tf.gather(self.segments, tf.clip_by_value(which, 0, last))
        return tf.cast(vectors, self.compute_dtype)

    def logits(self, hidden: tf.Tensor) -> tf.Tensor:
        """[..., width] -> float32 [..., vocabulary]."""
        rows, self.makes_logits = tf.reshape(hidden, [-1, self.width]), True
        if self.lowered is None:
            logits = _logits(rows, self.table)
        else:
            logits = self.lowered.affine(rows, None, keras.activations.linear)
        logits = logits if self.bias is None else logits + self.bias
        return tf.reshape(logits, [*leading_sizes(hidden), self.table.shape[0]])

    def logits_among(self, ids: tf.Tensor) -> Callable[[tf.Tensor], tf.Tensor]:
        """Return `logits` for these ids alone. Their rows are gathered once, here."""
        rows = tf.gather(self.table, ids) if self.lowered is None else self.lowered.rows(ids)
        kernel = tf.transpose(rows)
        bias = None if self.bias is None else tf.gather(self.bias, ids)

        def logits(hidden: tf.Tensor) -> tf.Tensor:
            found = tf.matmul(tf.reshape(tf.cast(hidden, tf.float32), [-1, self.width]), kernel)
            found = found if bias is None else found + bias
            return tf.reshape(found, [*leading_sizes(hidden), tf.size(ids)])

        return logits

    def score(
        self,
        hidden: tf.Tensor,
        ids: tf.Tensor,
        smoothing: float = 0.0,
        sample: tuple[tf.Tensor, tf.Tensor] | None = None,
    ) -> TokenScores:
        """hidden [tokens, width], ids [tokens] -> each token's loss, and more, as [tokens].

            loss = log Σ exp(logits) - hidden · ((1 - smoothing) E[id] + smoothing mean(E))

        Written so, only the first term touches the [tokens, vocabulary] matrix. With a
        `sample` from `VocabularySample`, that term is estimated, and `is_likeliest` means nothing.
        """
        table = tf.convert_to_tensor(self.table)
        if self.bias is not None:  # It is the table's column for a constant input.
            table = tf.concat([table, tf.convert_to_tensor(self.bias)[:, None]], 1)
            hidden = tf.pad(hidden, [[0, 0], [0, 1]], constant_values=1)
        states, rows = tf.cast(hidden, tf.float32), tf.gather(table, ids)
        wanted = (1 - smoothing) * rows + smoothing * tf.reduce_mean(table, axis=0)
        wanted_logit, own_logit = (tf.reduce_sum(states * row, axis=-1) for row in (wanted, rows))
        if sample is not None:  # One more column takes log(chance) off each logit.
            drawn, chances = sample
            table = tf.concat([tf.gather(table, drawn), -tf.math.log(chances)[:, None]], 1)
            hidden, ids = tf.pad(hidden, [[0, 0], [0, 1]], constant_values=1), tf.zeros_like(ids)
        partition, shortfall = _log_partition(hidden, table, ids)
        return TokenScores(partition - wanted_logit, own_logit - partition, shortfall == 0)


def _logits(hidden: tf.Tensor, table: Any) -> tf.Tensor:
    return tf.cast(tf.matmul(hidden, tf.cast(table, hidden.dtype), transpose_b=True), tf.float32)


@tf.custom_gradient
def _log_partition(
    hidden: tf.Tensor, table: tf.Tensor, ids: tf.Tensor
) -> tuple[tuple[tf.Tensor, tf.Tensor], Callable[..., Any]]:
    """Return log Σ exp(hidden tableᵀ), and how far each id's logit is below the highest.

    Only the first has a gradient. Only the softmax is kept for it, and never copied.
    """
    logits = _logits(hidden, table)
    top_logit = tf.reduce_max(logits, axis=-1)
    shortfall = top_logit - tf.gather(logits, ids, batch_dims=1)
    with tf.control_dependencies([shortfall]):  # Then the softmax may overwrite the logits.
        softmax = tf.nn.softmax(logits)

    def gradient(upstream: tf.Tensor, _: Any) -> tuple[tf.Tensor, tf.Tensor, None]:
        weights, scale = tf.cast(softmax, hidden.dtype), tf.cast(upstream[:, None], hidden.dtype)
        for_hidden = scale * tf.matmul(weights, tf.cast(table, hidden.dtype))
        for_table = tf.cast(tf.matmul(weights, scale * hidden, transpose_a=True), tf.float32)
        return for_hidden, for_table, None

    return (top_logit - tf.math.log(tf.reduce_max(softmax, axis=-1)), shortfall), gradient
