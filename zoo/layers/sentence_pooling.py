"""A sentence encoder's own way from the states of a text's tokens to one vector."""

from typing import Literal

import tensorflow as tf

from zoo.layers.composite import CompositeLayer
from zoo.layers.linear import Linear
from zoo_io.options import Count, Options

PoolingMode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]


class DenseStep(Options):
    units: Count
    activation: Literal["linear", "tanh", "relu", "gelu", "sigmoid", "silu"] = "tanh"
    use_bias: bool = True


class SentenceOptions(Options):
    """How a sentence encoder was trained to read a text, in the terms of Sentence Transformers.

    modes: the poolings, whose results stand side by side.
    steps: what follows them, in order: dense layers, and scaling to unit length.
    prompt: what is put before every text.
    pools_prompt: whether the prompt's tokens, and the start token, count in the pooling.
    lower_case: whether the text is lower-cased before the tokenizer reads it.
    """

    modes: tuple[PoolingMode, ...] = ("mean",)
    steps: tuple[Literal["normalize"] | DenseStep, ...] = ()
    prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False


class SentencePooling(CompositeLayer):
    """vector = steps([pool₁(states) … poolₙ(states)])  (Reimers and Gurevych 2019)

    The first `skipped` tokens of each text do not count. It computes in float32.
    """

    def __init__(self, options: SentenceOptions, skipped: int = 0) -> None:
        super().__init__(name="sentence", dtype="float32")
        self.options, self.skipped = options, skipped
        self.dense = [
            Linear(**step.model_dump(), name=f"sentence_dense_{number}", dtype="float32")
            for number, step in enumerate(options.steps)
            if isinstance(step, DenseStep)
        ]

    def call(self, states: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
        """states [batch, time, width], and which are not padding -> [batch, outputs]."""
        places = tf.cumsum(tf.cast(real, tf.float32), axis=1)  # from 1
        counted = tf.cast(real & (places > self.skipped), tf.float32)
        vectors = tf.concat(
            [_pool(mode, states, counted, places) for mode in self.options.modes], axis=1
        )
        dense = iter(self.dense)
        for step in self.options.steps:
            is_dense = isinstance(step, DenseStep)
            vectors = next(dense)(vectors) if is_dense else tf.math.l2_normalize(vectors, 1)
        return vectors


def _pool(mode: PoolingMode, states: tf.Tensor, counted: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Every mode but `max` is a weighted sum of the states."""
    if mode == "max":
        return tf.reduce_max(tf.where(counted[:, :, None] > 0, states, tf.float32.min), axis=1)
    weights = counted
    if mode in ("cls", "lasttoken"):
        weights *= tf.cast(tf.cumsum(counted, 1, reverse=mode == "lasttoken") == 1, tf.float32)
    elif mode == "weightedmean":
        weights *= places
    total = tf.maximum(tf.reduce_sum(weights, 1, keepdims=True), 1.0)
    divisor = tf.sqrt(total) if mode == "mean_sqrt_len_tokens" else total
    return tf.reduce_sum(states * weights[:, :, None], 1) / divisor
