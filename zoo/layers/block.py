"""The one Transformer block, of encoders and decoders alike."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import keras
import pydantic
import tensorflow as tf

from zoo.layers.across_sources import ACROSS, AcrossSources
from zoo.layers.composite import CompositeLayer
from zoo.layers.dropout import Dropout
from zoo.layers.linear import Linear
from zoo.layers.multi_head import KeysAndValues, MultiHeadAttention, check_heads
from zoo.layers.norm import make_norm
from zoo.xla import written
from zoo_io.options import Count, Options, Probability

Activation = Literal["relu", "gelu", "gelu-tanh", "silu"]
ACTIVATIONS = {
    "relu": keras.activations.relu,
    "gelu": keras.activations.gelu,
    "gelu-tanh": functools.partial(keras.activations.gelu, approximate=True),
    "silu": keras.activations.silu,
}


class BlockOptions(Options):
    width: Count = 128
    heads: Count = 4
    feed_forward: Count = 512
    norm: Literal["pre", "post"] = "pre"
    dropout: Probability = 0.1
    attention_dropout: Probability = 0.0
    activation: Activation = "relu"
    epsilon: pydantic.PositiveFloat = 1e-5  # of the normalisation
    normalization: Literal["layer", "rms"] = "layer"
    gated: bool = False  # whether the feed-forward network has a gate
    biases: bool = True  # of linear layers and norms
    head_width: Count | None = None  # null: width / heads

    @pydantic.model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.head_width is None:
            check_heads(self.width, self.heads)
        return self

    def make_norm(self) -> keras.Layer:
        return make_norm(self.normalization, self.epsilon, self.biases)


class BlockMemory(NamedTuple):
    """An encoder's states, prepared for one block."""

    prepared: KeysAndValues
    mask: tf.Tensor  # bool [batch, source]


class BlockOutput(NamedTuple):
    vectors: tf.Tensor
    cache: KeysAndValues  # of self-attention, up to and including these positions
    self_weights: tf.Tensor
    cross_weights: dict[str, tf.Tensor]


class Residual(CompositeLayer):
    """Post-norm: x = norm(x + dropout(f(x))).  Pre-norm: x = x + dropout(f(norm(x))).

    The first is Vaswani et al.'s; the second trains with less warm-up (Xiong et al. 2020).
    """

    def __init__(self, options: BlockOptions, has_norm: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pre_norm = options.norm == "pre"
        self.norm = options.make_norm() if has_norm else keras.layers.Identity()
        self.dropout = Dropout(options.dropout)

    def enter(self, x: tf.Tensor) -> tf.Tensor:
        return self.norm(x) if self.pre_norm else x

    def call(self, x: tf.Tensor, update: tf.Tensor, training: bool = False) -> tf.Tensor:
        x = x + self.dropout(update, training=training)
        return x if self.pre_norm else self.norm(x)


class TransformerBlock(CompositeLayer):
    """Self-attention, attention to each named memory in turn, and a feed-forward network.

        feed-forward = W₃ f(W₁ x), or with a gate W₃ (f(W₁ x) ⊙ W₂ x)      (Shazeer 2020)

    With `across`, it attends to the memories side by side, and then across them.
    The last matrix of each starts at zero, so a new block passes its input on, and learns sooner.
    """

    def __init__(
        self,
        options: BlockOptions,
        memories: Sequence[str] = (),
        across: bool = False,
        rotary_base: float | None = None,
        norms_input: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        sizes = options.width, options.heads, options.attention_dropout
        attention = functools.partial(
            MultiHeadAttention, *sizes, options.head_width, options.biases
        )
        self.self_attention = attention(rotary_base)
        self.around_self = Residual(options, norms_input)
        self.cross_attention = {name: attention() for name in memories}
        self.across = AcrossSources(memories, options.width) if across else None
        self.around_cross = {name: Residual(options) for name in ([ACROSS] if across else memories)}
        linear = functools.partial(Linear, use_bias=options.biases)
        self.expand = linear(options.feed_forward, ACTIVATIONS[options.activation])
        self.gate = linear(options.feed_forward) if options.gated else None
        self.contract = linear(options.width, kernel_initializer="zeros")
        self.around_feed_forward = Residual(options)

    def prepare(self, name: str, states: tf.Tensor, mask: tf.Tensor) -> BlockMemory:
        return BlockMemory(self.cross_attention[name].prepare(states), mask)

    def call(
        self,
        x: tf.Tensor,
        allowed: tf.Tensor,
        memories: Mapping[str, BlockMemory] | None = None,
        cache: KeysAndValues | None = None,
        training: bool = False,
        place: tf.Tensor | None = None,
        positions: tf.Tensor | None = None,
        bias: tf.Tensor | None = None,
    ) -> BlockOutput:
        """x is [batch, time, width]; `allowed` says which positions may see which.

        In a search x is [batch x beam, 1, width], and `cache` holds the earlier positions. The
        new one is appended, or written over the cache from `place` on. Rotary self-attention needs
        x's `positions`, and a `bias` is added to its scores.
        """
        inputs = self.around_self.enter(x)
        seen = self.self_attention.prepare(inputs, positions)
        if cache is not None:
            seen = tf.nest.map_structure(functools.partial(_joined, place), cache, seen)
        update, self_weights = self.self_attention(
            inputs, seen, allowed, training=training, positions=positions, bias=bias
        )
        x = self.around_self(x, update, training=training)

        x, cross_weights = self._read(x, memories or {}, training)
        return BlockOutput(self.feed_forward(x, training), seen, self_weights, cross_weights)

    def feed_forward(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        inputs = self.around_feed_forward.enter(x)
        hidden = self.expand(inputs, training=training)
        update = self.contract(hidden if self.gate is None else hidden * self.gate(inputs))
        return self.around_feed_forward(x, update, training=training)

    def _read(
        self, x: tf.Tensor, memories: Mapping[str, BlockMemory], training: bool
    ) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        weights = {}

        def attend(name: str, queries: tf.Tensor) -> tf.Tensor:
            prepared, mask = memories[name]
            context, weights[name] = self.cross_attention[name](
                queries, prepared, mask[:, None, None, :], training=training
            )
            return context

        for name in sorted(self.around_cross) if memories else ():
            # A sentence's hypotheses ask as if they were its time steps, and so share its memory.
            batch = tf.shape(next(iter(memories.values())).mask)[0]
            asking = tf.shape(x)[0] * tf.shape(x)[1] // tf.maximum(batch, 1)
            queries = tf.reshape(self.around_cross[name].enter(x), [batch, asking, x.shape[-1]])
            if self.across is None:
                update = attend(name, queries)
            else:
                update, shares = self.across(
                    queries, {memory_name: attend(memory_name, queries) for memory_name in memories}
                )
                weights[ACROSS] = shares[:, None]
            update = tf.ensure_shape(tf.reshape(update, tf.shape(x)), x.shape)
            x = self.around_cross[name](x, update, training=training)
        return x, weights


def _joined(place: tf.Tensor | None, old: tf.Tensor, new: tf.Tensor) -> tf.Tensor:
    return tf.concat([old, new], 2) if place is None else written(old, new, place, 2)
