"""The Transformer (Vaswani et al. 2017)."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import keras
import pydantic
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
from zoo.layers.lean_blocks import LeanBlocks, Lowering
from zoo.layers.linear import Linear
from zoo.layers.multi_head import KeysAndValues
from zoo.layers.positions import LearnedPositions, RelativeBias, SinusoidalPositions
from zoo.layers.tuned_blocks import run_blocks
from zoo.private_apis import is_compiling, nested_layers
from zoo.registry import register_decoder, register_encoder
from zoo.xla import InPlace, padded_to
from zoo_io.options import Count

Positions = Literal["sinusoidal", "learned", "rotary", "relative", "learned-and-relative"]


class TransformerOptions(BlockOptions):
    layers: Count = 3
    positions: Positions = "sinusoidal"
    max_positions: Count = 512  # of learned positions; the others have no end
    rotary_base: pydantic.PositiveFloat = 10000.0
    buckets: int = pydantic.Field(default=32, ge=4)  # of relative positions
    max_distance: Count = 128  # from which on they share one bucket
    sliding_window: Count | None = None  # how far a token sees to either side; null: everything
    global_every: Count | None = None  # Layer 0, and each so many after it, has no window.
    sliding_rotary_base: pydantic.PositiveFloat | None = None  # of the other layers, if it differs

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "tiny": dict(layers=3, width=128, heads=4, feed_forward=512, norm="pre", dropout=0.1),
        # The gated layer is narrower, so that it has about as many weights as `tiny`.
        "tiny-modern": dict(layers=3, width=128, heads=4, feed_forward=344, norm="pre", dropout=0.1)
        | dict(positions="rotary", normalization="rms", gated=True, activation="silu"),
        "base": dict(layers=6, width=512, heads=8, feed_forward=2048, norm="post", dropout=0.1),
        "big": dict(layers=6, width=1024, heads=16, feed_forward=4096, norm="post", dropout=0.3),
    }

    @pydantic.model_validator(mode="after")
    def _positions_fit(self) -> Self:
        if self.positions == "rotary" and (self.head_width or self.width // self.heads) % 2:
            raise ValueError("rotary positions turn pairs of entries. Make width / heads even.")
        if "relative" in self.positions and self.max_distance <= self.buckets // 2:
            raise ValueError("max_distance must exceed half of the buckets. Raise it.")
        return self

    def window_of(self, layer: int) -> int | None:
        """Return how far the layer of this number, from 0, sees."""
        is_global = self.global_every is not None and layer % self.global_every == 0
        return None if is_global else self.sliding_window

    def rotary_base_of(self, layer: int) -> float | None:
        if self.positions != "rotary":
            return None
        return (self.window_of(layer) and self.sliding_rotary_base) or self.rotary_base


class TransformerDecoderOptions(TransformerOptions):
    """A decoder layer costs more than an encoder layer, in training and above all in a search."""

    layers: Count = 2

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        **TransformerOptions.PRESETS,
        "tiny": {**TransformerOptions.PRESETS["tiny"], "layers": 2},
        "tiny-modern": {**TransformerOptions.PRESETS["tiny-modern"], "layers": 2},
    }


class TransformerStack(SequenceLayer):
    """What stands before and after the blocks, in the encoder and the decoder alike."""

    Options = TransformerOptions
    POSITION_SCALE = 0.5  # of learned positions at the start, to suit the embeddings
    CAUSAL = False

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        options = self.options
        self.positions = SinusoidalPositions() if options.positions == "sinusoidal" else None
        if "learned" in options.positions:
            self.positions = LearnedPositions(
                options.max_positions, options.width, self.POSITION_SCALE
            )
        self.relative_bias = None  # All layers share it.
        if "relative" in options.positions:
            sizes = options.heads, options.buckets, options.max_distance
            self.relative_bias = RelativeBias(*sizes, self.CAUSAL)
        self.resize = Linear(options.width)
        self.dropout = Dropout(options.dropout)
        pre_norm = options.norm == "pre"
        self.final_norm = options.make_norm() if pre_norm else keras.layers.Identity()

    @property
    def max_positions(self) -> int | None:
        return self.options.max_positions if "learned" in self.options.positions else None

    def make_block(self, layer: int, *arguments: Any, **keywords: Any) -> TransformerBlock:
        keywords["rotary_base"] = self.options.rotary_base_of(layer)
        return TransformerBlock(self.options, *arguments, **keywords)

    def views(
        self, allowed: tf.Tensor, queries: tf.Tensor, keys: tf.Tensor
    ) -> list[dict[str, Any]]:
        """Return what each block's self-attention is told of the positions [batch or 1, time].

        A sliding window allows a key only if |its position - the query's| ≤ `sliding_window`
        (Beltagy et al. 2020). It costs as much as full attention.
        """
        options, shared = self.options, {"allowed": allowed}
        if options.positions == "rotary":
            shared["positions"] = queries
        if self.relative_bias is None and options.sliding_window is None:
            return [shared] * options.layers
        distances = keys[:, None, :] - queries[:, :, None]
        if self.relative_bias is not None:
            shared["bias"] = self.relative_bias(distances)
        near = {"allowed": allowed & (tf.abs(distances) <= (options.sliding_window or 0))[:, None]}
        return [shared | near if options.window_of(n) else shared for n in range(options.layers)]

    def enter(self, vectors: tf.Tensor, positions: tf.Tensor, training: bool = False) -> tf.Tensor:
        if vectors.shape[-1] != self.options.width:
            vectors = self.resize(vectors)
        placed = vectors if self.positions is None else self.positions(vectors, positions)
        return self.dropout(self.embedded(placed), training=training)

    def embedded(self, vectors: tf.Tensor) -> tf.Tensor:
        """Return the first block's input, from vectors that have their positions."""
        return vectors

    def leave(self, vectors: tf.Tensor) -> tf.Tensor:
        """Return the stack's output, from that of the last block."""
        return self.final_norm(vectors)


@register_encoder("transformer")
class TransformerEncoder(TransformerStack, Encoder):
    """A stack of self-attention blocks. Its summary is the mean of the states."""

    lowered: LeanBlocks | None = None

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.blocks = [self.make_block(layer) for layer in range(self.options.layers)]

    def lower_layers(self, count: int) -> list[keras.Layer]:
        return [
            *filter(None, [self.positions, self.relative_bias]),
            self.resize,
            *self.blocks[:count],
        ]

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        # Counting real tokens makes padding in front as harmless as padding behind.
        positions = tf.cumsum(tf.cast(mask, tf.int32), axis=1, exclusive=True)
        return self.encode_at(vectors, mask, positions, training)

    def encode_at(
        self, vectors: tf.Tensor, mask: tf.Tensor, positions: tf.Tensor, training: bool = False
    ) -> Encoded:
        positions = tf.where(mask, positions, 0)
        run = self._run_tuned if training and self._can_run_tuned else self._run
        layers, weights = run(vectors, mask, positions, training)
        states = self.leave(layers[-1])
        return Encoded(states, mask, self.summarize(states, mask), tuple(layers), tuple(weights))

    def _own_views(self, mask: tf.Tensor, positions: tf.Tensor) -> list[dict[str, Any]]:
        return self.views(tf.expand_dims(tf.expand_dims(mask, 1), 1), positions, positions)

    def _run(
        self, vectors: tf.Tensor, mask: tf.Tensor, positions: tf.Tensor, training: bool
    ) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """Return each block's states, and its attention weights."""
        x, views = self.enter(vectors, positions, training), self._own_views(mask, positions)
        if self.lowered is not None:
            return self.lowered(x, mask, views)
        layers, weights = [], []
        for block, view in zip(self.blocks, views, strict=True):
            output = block(x, **view, training=training)
            x = output.vectors
            layers.append(x)
            weights.append(output.self_weights)
        return layers, weights

    @property
    def _has_plain_blocks(self) -> bool:
        return all(type(block) is TransformerBlock for block in self.blocks)

    @property
    def _can_run_tuned(self) -> bool:
        if self.tuning is None or is_compiling() or not self._has_plain_blocks:
            return False
        return not any(layer.activity_regularizer for layer in nested_layers(self))

    def _run_tuned(
        self, vectors: tf.Tensor, mask: tf.Tensor, positions: tf.Tensor, training: bool
    ) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
        """Frozen blocks have no dropout, and show only the last one's states."""
        assert self.tuning is not None
        count, memory, blocks = self.tuning.frozen_layers, self.tuning.memory, list(self.blocks)
        embedder = self._embedder() if self._embedder else None
        below = [*filter(None, [embedder]), *self.lower_layers(count)]
        if any(layer.trainable_weights for layer in below):  # The user has unfrozen some.
            count = 0
        x, views = self.enter(vectors, positions, not count), self._own_views(mask, positions)
        if not count:
            return run_blocks(blocks, x, mask, views, training)

        def frozen(rows: tf.Tensor) -> tf.Tensor:
            own_x, own_mask, own_positions = (tf.gather(one, rows) for one in (x, mask, positions))
            own_views = self._own_views(own_mask, own_positions)[:count]
            return run_blocks(blocks[:count], own_x, own_mask, own_views, False)[0][-1]

        states = memory(frozen, x, mask) if memory else frozen(tf.range(tf.shape(x)[0]))
        layers, weights = run_blocks(blocks[count:], states, mask, views[count:], training)
        return [states, *layers], weights

    def lower_blocks(self, lowering: Lowering) -> list[Linear]:
        """Run the blocks as an export does from now on. Return the layers that are then unused."""
        if not self._has_plain_blocks:
            return []
        self.lowered = LeanBlocks(list(self.blocks), lowering)
        return self.lowered.replaced

    def summarize(self, states: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        return mean_state(states, mask)


@register_decoder("transformer")
class TransformerDecoder(TransformerStack, Decoder):
    """A stack of causal blocks. A search keeps each block's keys and values as its state."""

    Options: ClassVar[type[TransformerOptions]] = TransformerDecoderOptions
    CAUSAL = True

    def connect(self, memories: Sequence[str]) -> None:
        self.blocks = [
            self.make_block(layer, memories, self.attends_across)
            for layer in range(self.options.layers)
        ]

    def call(
        self, vectors: tf.Tensor, memories: Mapping[str, Encoded], training: bool = False
    ) -> Decoded:
        outputs = self._blocks(vectors, memories, training)
        names = outputs[0].cross_weights
        return Decoded(
            self.leave(outputs[-1].vectors),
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
        outputs, views = [], self.views(not_future, time[None], time[None])
        for block, view, prepared in zip(self.blocks, views, self._prepare(memories), strict=True):
            outputs.append(block(x, **view, memories=prepared, training=training))
            x = outputs[-1].vectors
        return outputs

    @property
    def _head_width(self) -> int:
        return int(self.options.head_width or self.options.width // self.options.heads)

    def start(self, memories: Mapping[str, Encoded], batch: Any, beam: Any) -> tuple[Any, Any]:
        nothing = tf.zeros(
            [batch, beam, self.options.heads, 0, self._head_width], self.compute_dtype
        )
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
            return tf.reshape(cached, [batch * beam, heads, position, self._head_width])

        def beams(cached: tf.Tensor) -> tf.Tensor:
            return tf.reshape(cached, [batch, beam, heads, position + 1, self._head_width])

        x, caches = tf.reshape(x, [batch * beam, 1, width]), []
        here, so_far = tf.reshape(position, [1, 1]), tf.range(position + 1)[None]
        views = self.views(tf.constant(True), here, so_far)
        for block, view, prepared, cache in zip(self.blocks, views, fixed, state, strict=True):
            cache = tf.nest.map_structure(rows, cache)
            output = block(x, **view, memories=prepared, cache=cache)
            x = output.vectors
            caches.append(tf.nest.map_structure(beams, output.cache))
        return tf.reshape(self.leave(x), [batch, beam, width]), caches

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
        views = self.views(ancestors[:, None], tf.reshape(position, [1, 1]), places[None] // beam)
        for block, view, prepared, cache in zip(
            self.blocks, views, fixed, state.shared, strict=True
        ):
            output = block(x, **view, memories=prepared, cache=cache, place=position * beam)
            x = output.vectors
            caches.append(output.cache)
        return self.leave(x), InPlace(ancestors, caches)

    def _prepare(self, memories: Mapping[str, Encoded]) -> list[dict[str, BlockMemory]]:
        return [
            {
                name: block.prepare(name, memory.states, memory.mask)
                for name, memory in memories.items()
            }
            for block in self.blocks
        ]
