"""The Transformer (Vaswani et al. 2017)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import keras
import tensorflow as tf

from zoo.architectures.interfaces import (
    Decoded,
    Decoder,
    Encoded,
    Encoder,
    SequenceLayer,
    mean_state,
)
from zoo.layers.block import BlockMemory, BlockOptions, BlockOutput, TransformerBlock
from zoo.layers.dropout import Dropout
from zoo.layers.linear import Linear
from zoo.layers.multi_head import KeysAndValues
from zoo.layers.norm import LayerNorm
from zoo.layers.positions import LearnedPositions, SinusoidalPositions
from zoo.registry import register_decoder, register_encoder
from zoo.xla import InPlace, padded_to
from zoo_io.options import Count


class TransformerOptions(BlockOptions):
    layers: Count = 3
    positions: Literal["sinusoidal", "learned"] = "sinusoidal"
    max_positions: Count = 512  # of learned positions; sinusoids have no end

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "tiny": dict(layers=3, width=128, heads=4, feed_forward=512, norm="pre", dropout=0.1),
        "base": dict(layers=6, width=512, heads=8, feed_forward=2048, norm="post", dropout=0.1),
        "big": dict(layers=6, width=1024, heads=16, feed_forward=4096, norm="post", dropout=0.3),
    }


class TransformerDecoderOptions(TransformerOptions):
    """A decoder layer costs more than an encoder layer, in training and above all in a search."""

    layers: Count = 2

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        **TransformerOptions.PRESETS,
        "tiny": {**TransformerOptions.PRESETS["tiny"], "layers": 2},
    }


class TransformerStack(SequenceLayer):
    """What stands before and after the blocks, in the encoder and the decoder alike."""

    Options = TransformerOptions
    POSITION_SCALE = 0.5  # of learned positions at the start, to suit the embeddings

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        options = self.options
        self.positions = (
            LearnedPositions(options.max_positions, options.width, self.POSITION_SCALE)
            if options.positions == "learned"
            else SinusoidalPositions()
        )
        self.resize = Linear(options.width)
        self.dropout = Dropout(options.dropout)
        pre_norm = options.norm == "pre"
        self.final_norm = LayerNorm(options.epsilon) if pre_norm else keras.layers.Identity()

    @property
    def max_positions(self) -> int | None:
        return self.options.max_positions if self.options.positions == "learned" else None

    def enter(self, vectors: tf.Tensor, positions: tf.Tensor, training: bool = False) -> tf.Tensor:
        if vectors.shape[-1] != self.options.width:
            vectors = self.resize(vectors)
        return self.dropout(self.embedded(self.positions(vectors, positions)), training=training)

    def embedded(self, vectors: tf.Tensor) -> tf.Tensor:
        """Return the first block's input, from vectors that have their positions."""
        return vectors


@register_encoder("transformer")
class TransformerEncoder(TransformerStack, Encoder):
    """A stack of self-attention blocks. Its summary is the mean of the states."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.blocks = [TransformerBlock(self.options) for _ in range(self.options.layers)]

    def lower_layers(self, count: int) -> list[keras.Layer]:
        return [self.positions, self.resize, *self.blocks[:count]]

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        # Counting real tokens makes padding in front as harmless as padding behind.
        positions = tf.cumsum(tf.cast(mask, tf.int32), axis=1, exclusive=True)
        return self.encode_at(vectors, mask, positions, training)

    def encode_at(
        self, vectors: tf.Tensor, mask: tf.Tensor, positions: tf.Tensor, training: bool = False
    ) -> Encoded:
        x = self.enter(vectors, tf.where(mask, positions, 0), training)
        layers, weights = [], []
        for block in self.blocks:
            output = block(x, mask[:, None, None, :], training=training)
            x = output.vectors
            layers.append(x)
            weights.append(output.self_weights)
        states = self.final_norm(x)
        return Encoded(states, mask, self.summarize(states, mask), tuple(layers), tuple(weights))

    def summarize(self, states: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        return mean_state(states, mask)


@register_decoder("transformer")
class TransformerDecoder(TransformerStack, Decoder):
    """A stack of causal blocks. A search keeps each block's keys and values as its state."""

    Options: ClassVar[type[TransformerOptions]] = TransformerDecoderOptions

    def connect(self, memories: Sequence[str]) -> None:
        self.blocks = [
            TransformerBlock(self.options, memories, self.attends_across)
            for _ in range(self.options.layers)
        ]

    def call(
        self, vectors: tf.Tensor, memories: Mapping[str, Encoded], training: bool = False
    ) -> Decoded:
        outputs = self._blocks(vectors, memories, training)
        names = outputs[0].cross_weights
        return Decoded(
            self.final_norm(outputs[-1].vectors),
            tuple(output.self_weights for output in outputs),
            {name: tuple(output.cross_weights[name] for output in outputs) for name in names},
        )

    def read_prompt(self, vectors: tf.Tensor) -> tuple[Any, Any]:
        caches = [output.cache for output in self._blocks(vectors, {}, training=False)]
        return self._prepare({}), tf.nest.map_structure(lambda one: one[:, None], caches)

    def _blocks(
        self, vectors: tf.Tensor, memories: Mapping[str, Encoded], training: bool
    ) -> list[BlockOutput]:
        time = tf.range(tf.shape(vectors)[1])
        not_future = time[None, :] <= time[:, None]
        x = self.enter(vectors, time, training)
        outputs = []
        for block, prepared in zip(self.blocks, self._prepare(memories), strict=True):
            outputs.append(block(x, not_future, memories=prepared, training=training))
            x = outputs[-1].vectors
        return outputs

    def start(self, memories: Mapping[str, Encoded], batch: Any, beam: Any) -> tuple[Any, Any]:
        heads, width = self.options.heads, self.options.width
        nothing = tf.zeros([batch, beam, heads, 0, width // heads], self.compute_dtype)
        return self._prepare(memories), [KeysAndValues(nothing, nothing) for _ in self.blocks]

    def step(
        self, vectors: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        x = self.enter(vectors, tf.reshape(position, [1]))
        if isinstance(state, InPlace):
            return self._step_in_place(x, position, fixed, state)
        batch, beam = tf.shape(vectors)[0], tf.shape(vectors)[1]
        heads, width = self.options.heads, self.options.width

        def rows(cached: tf.Tensor) -> tf.Tensor:
            return tf.reshape(cached, [batch * beam, heads, position, width // heads])

        def beams(cached: tf.Tensor) -> tf.Tensor:
            return tf.reshape(cached, [batch, beam, heads, position + 1, width // heads])

        x, caches = tf.reshape(x, [batch * beam, 1, width]), []
        for block, prepared, cache in zip(self.blocks, fixed, state, strict=True):
            cache = tf.nest.map_structure(rows, cache)
            output = block(x, tf.constant(True), memories=prepared, cache=cache)
            x = output.vectors
            caches.append(tf.nest.map_structure(beams, output.cache))
        return tf.reshape(self.final_norm(x), [batch, beam, width]), caches

    def reserve(self, state: Any, positions: Any) -> InPlace:
        """Give a sentence's hypotheses one shared cache, of all that any of them writes.

        Nothing in it is moved. Each has its own mask of the places where its ancestors wrote.
        """
        if not isinstance(state, InPlace):
            batch, beam = tf.shape(state[0].keys)[0], tf.shape(state[0].keys)[1]
            caches = tf.nest.map_structure(lambda empty: empty[:, 0], state)
            state = InPlace(tf.zeros([batch, beam, 0], tf.bool), caches)
        places = positions * tf.shape(state.own)[1]
        return tf.nest.map_structure(lambda one: padded_to(one, places, axis=2), state)

    def _step_in_place(
        self, x: tf.Tensor, position: tf.Tensor, fixed: Any, state: InPlace
    ) -> tuple[tf.Tensor, InPlace]:
        beam, places = tf.shape(state.own)[1], tf.range(tf.shape(state.own)[2])
        ancestors, caches = state.own | (places == position * beam + tf.range(beam)[:, None]), []
        for block, prepared, cache in zip(self.blocks, fixed, state.shared, strict=True):
            output = block(x, ancestors[:, None], prepared, cache, place=position * beam)
            x = output.vectors
            caches.append(output.cache)
        return self.final_norm(x), InPlace(ancestors, caches)

    def _prepare(self, memories: Mapping[str, Encoded]) -> list[dict[str, BlockMemory]]:
        return [
            {
                name: block.prepare(name, memory.states, memory.mask)
                for name, memory in memories.items()
            }
            for block in self.blocks
        ]
