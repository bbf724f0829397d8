"""Hierarchical attention over a document: words, then sentences (Yang et al. 2016)."""

from typing import Any, Literal

import tensorflow as tf

from zoo.architectures.interfaces import Encoded, Encoder
from zoo.architectures.rnn import RNNEncoder, RNNEncoderOptions
from zoo.layers.attention.base import masked_softmax
from zoo.layers.composite import CompositeLayer
from zoo.layers.linear import Linear
from zoo.registry import register_encoder
from zoo_io.options import Count


class HierarchicalOptions(RNNEncoderOptions):
    cell: Literal["elman", "lstm", "gru"] = "gru"
    width: Count = 128


class Level(CompositeLayer):
    """h = BiRNN(x)      α = softmax(uᵀ tanh(W h + b))      pooled = Σ α h"""

    def __init__(self, options: HierarchicalOptions) -> None:
        super().__init__()
        self.rnn = RNNEncoder(**options.model_dump())
        self.w = Linear(options.width, activation="tanh")
        self.u = self.add_weight((options.width,), "zeros", name="u")

    def call(self, vectors: tf.Tensor, real: tf.Tensor, training: bool = False) -> Any:
        """Return h [rows, time, width], α [rows, time], and what is pooled [rows, width]."""
        states = self.rnn.encode(vectors, real, training).states
        weights = masked_softmax(tf.reduce_sum(self.w(states) * self.u, -1), real)
        return states, weights, tf.reduce_sum(weights[:, :, None] * states, 1)


@register_encoder("hierarchical")
class HierarchicalEncoder(Encoder):
    """One level pools each sentence's words, and another the sentences, into the summary.

    A token's state is its word state plus its sentence's. Of the two layers of weights, the first
    has the word weights of the query's sentence, and the second word times sentence weights.
    """

    Options = HierarchicalOptions
    reads_sentences = True

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.words, self.sentences = Level(self.options), Level(self.options)

    @property
    def embedding_width(self) -> int:
        return int(self.options.embedding_width)

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        """Read all the tokens as one sentence, since no positions are given."""
        positions = tf.cumsum(tf.cast(mask, tf.int32), axis=1, exclusive=True)
        return self.encode_at(vectors, mask, positions, training)

    def encode_at(
        self, vectors: tf.Tensor, mask: tf.Tensor, positions: tf.Tensor, training: bool = False
    ) -> Encoded:
        tokens, starts = tf.where(mask), mask & (positions == 0)
        sentence = tf.cumsum(tf.cast(starts, tf.int32), 1) - 1  # within its document
        row = tf.cumsum(tf.cast(tf.gather_nd(starts, tokens), tf.int32)) - 1  # among all sentences
        in_sentence = tf.stack([row, tf.gather_nd(positions, tokens)], 1)
        in_document = tf.stack([tf.cast(tf.where(starts)[:, 0], tf.int32), sentence[starts]], 1)

        laid_out = _rows(tf.gather_nd(vectors, tokens), in_sentence, tf.shape(in_document)[0])
        words, word_weights, pooled = self.words(*laid_out, training=training)
        laid_out = _rows(pooled, in_document, tf.shape(mask)[0])
        sentences, sentence_weights, summary = self.sentences(*laid_out, training=training)

        def by_token(level: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
            shape = [*tf.unstack(tf.shape(mask, tf.int64)), *level.shape[2:]]
            return tf.scatter_nd(tokens, tf.gather_nd(level, places), shape)

        own = tf.gather(in_document, row)
        layers = by_token(words, in_sentence), by_token(sentences, own)
        alpha = by_token(word_weights, in_sentence)[:, None, None, :]
        beta = by_token(sentence_weights, own)[:, None, None, :]
        same = tf.cast(sentence[:, None, :, None] == sentence[:, None, None, :], alpha.dtype)
        weights = alpha * same, alpha * beta * tf.ones_like(same)
        return Encoded(layers[0] + layers[1], mask, summary, layers, weights)


def _rows(vectors: tf.Tensor, places: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Vectors [count, width] at `places` [count, 2] of padded rows, and the rows' mask."""
    time = tf.maximum(tf.reduce_max(places[:, 1]), 0) + 1
    real = tf.scatter_nd(places, tf.ones_like(places[:, 0]), [rows, time]) > 0
    return tf.scatter_nd(places, vectors, [rows, time, vectors.shape[-1]]), real
