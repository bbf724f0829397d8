"""Randomness in training: dropout, and the noise that turns an argmax into a draw."""

import functools

import keras
import numpy as np
import tensorflow as tf

PATTERNS, UNITS = 4096, 16


class Dropout(keras.layers.Dropout):
    """y = x mask / (1 - rate) in training (Srivastava et al. 2014).

    A random number for each unit would cost a small model a tenth of its step. Here each run of
    16 units draws its mask from 4,096 patterns, in which every unit is dropped equally often.
    """

    def call(self, inputs: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not (training and self.rate):
            return inputs
        size = tf.size(inputs)
        drawn = tf.random.stateless_uniform(
            [(size + UNITS - 1) // UNITS],
            tf.cast(self.seed_generator.next(), tf.int32),
            maxval=PATTERNS,
            dtype=tf.int32,
        )
        masks = tf.gather(tf.cast(_patterns(self.rate), inputs.dtype), drawn)
        dropped = inputs * tf.reshape(tf.reshape(masks, [-1])[:size], tf.shape(inputs))
        return tf.ensure_shape(dropped, inputs.shape)


@functools.cache
def _patterns(rate: float) -> np.ndarray:
    kept = np.arange(PATTERNS) >= min(round(rate * PATTERNS), PATTERNS - 1)
    columns = np.tile(kept[:, None] / kept.mean(), UNITS).astype(np.float32)
    return np.random.default_rng(0).permuted(columns, axis=0)


class GumbelNoise(keras.layers.Layer):
    """In training, y = x - rate log(-log(uniform)). Then argmax(y) is drawn from softmax(x)."""

    def __init__(self) -> None:
        super().__init__(dtype="float32")
        self.rate, self.seed_generator, self.built = 1.0, keras.random.SeedGenerator(), True

    def call(self, scores: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training:
            return scores
        seed = tf.cast(self.seed_generator.next(), tf.int32)
        uniform = tf.random.stateless_uniform(tf.shape(scores), seed, 1e-20, 1.0)
        return scores - self.rate * tf.math.log(-tf.math.log(uniform))
