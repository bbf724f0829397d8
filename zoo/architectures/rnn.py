"""Recurrent encoders, and the recurrent decoder with attention."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import pydantic
import tensorflow as tf

from zoo.architectures.interfaces import Decoded, Decoder, Encoded, Encoder, SequenceLayer
from zoo.layers.across_sources import ACROSS, AcrossSources
from zoo.layers.attention import Memory
from zoo.layers.cells import CELLS, Cell, State, read_sequence, scan
from zoo.layers.dropout import Dropout
from zoo.layers.linear import Linear
from zoo.layers.norm import LayerNorm
from zoo.registry import ATTENTION, register_decoder, register_encoder
from zoo_io.options import Count, Options, Probability


class RNNOptions(Options):
    cell: Literal["elman", "lstm", "gru"] = "lstm"
    layers: Count = 1
    width: Count = 256
    embedding_width: Count = 128
    dropout: Probability = 0.2


class RNNEncoderOptions(RNNOptions):
    bidirectional: bool = True

    @pydantic.model_validator(mode="after")
    def _directions_share_the_width(self) -> Self:
        if self.bidirectional and self.width % 2:
            raise ValueError(
                f"width {self.width} cannot be shared by two directions. "
                f"Use width {self.width + 1}, or set bidirectional to false."
            )
        return self


class RNNDecoderOptions(RNNOptions):
    attention: str = "additive"
    attention_options: dict[str, Any] = {}

    @pydantic.field_validator("attention", mode="before")
    @classmethod
    def _null_is_none(cls, value: Any) -> Any:
        return "none" if value is None else value

    @pydantic.model_validator(mode="after")
    def _attention_is_registered(self) -> Self:
        kind = ATTENTION[self.attention]
        kind.Options.parse(self.attention_options, "attention_options", context=self.width)
        return self


class RNNStack(SequenceLayer):
    """What recurrent encoders and decoders share."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.dropout = Dropout(self.options.dropout)
        self.norm = LayerNorm()

    @property
    def embedding_width(self) -> int:
        return int(self.options.embedding_width)

    def make_cells(self, width: int) -> list[Cell]:
        return [CELLS[self.options.cell](width) for _ in range(self.options.layers)]


@register_encoder("rnn")
class RNNEncoder(RNNStack, Encoder):
    """Stacked recurrent layers; when bidirectional, each direction has half of `width`.

    Its summary is the last layer's final state. States and summary are layer-normalised.
    """

    Options = RNNEncoderOptions
    reach = 32  # A final state does not learn to carry one sentence across hundreds of tokens.

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        both = self.options.bidirectional
        width = self.options.width // 2 if both else self.options.width
        self.forward_cells = self.make_cells(width)
        self.backward_cells = self.make_cells(width) if both else []

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        x, layers = vectors, []
        for layer, cell in enumerate(self.forward_cells):
            inputs = self.dropout(x, training=training)
            x, final = read_sequence(cell, inputs, mask)
            if self.backward_cells:
                backwards = tf.reverse(inputs, [1]), tf.reverse(mask, [1])
                states, first = read_sequence(self.backward_cells[layer], *backwards)
                x = tf.concat([x, tf.reverse(states, [1])], -1)
                final = tf.concat([final, first], -1)
            layers.append(x)
        return Encoded(self.norm(x), mask, self.norm(final), tuple(layers))


class RNNState(NamedTuple):
    """Every tensor is [batch, beam, ...]."""

    cells: tuple[State, ...]
    contexts: dict[str, tf.Tensor]
    attention: dict[str, Any]


@register_decoder("rnn")
class RNNDecoder(RNNStack, Decoder):
    """A recurrent decoder whose context is fed into its next step (Luong et al. 2015).

        h₀ = tanh(W summary)
        hₜ = cell([xₜ; cₜ₋₁], hₜ₋₁)      cₜ = attention(hₜ, memory)
        outputₜ = norm(Wₒ [hₜ; cₜ; xₜ])

    Several memories each have their own attention, and their contexts are joined or weighed.
    """

    Options = RNNDecoderOptions

    def connect(self, memories: Sequence[str]) -> None:
        options = self.options
        self.cells = self.make_cells(options.width)
        kind = ATTENTION[options.attention]
        self.attention = {
            name: kind(options.width, **options.attention_options) for name in memories
        }
        gates = self.cells[0].project.units
        self.across = AcrossSources(memories, options.width) if self.attends_across else None
        fed = [ACROSS] if self.attends_across else memories
        self.feed = {name: Linear(gates, use_bias=False) for name in fed}
        self.bridges = [Linear(options.width, activation="tanh") for _ in self.cells if memories]
        self.readout = Linear(options.embedding_width)

    @property
    def draws(self) -> bool:
        return any(kind.draws for kind in self.attention.values())

    def call(
        self, vectors: tf.Tensor, memories: Mapping[str, Encoded], training: bool = False
    ) -> Decoded:
        vectors = self.dropout(vectors, training=training)
        fixed, state = self.start(memories, tf.shape(vectors)[0], beam=1)
        # Dropout between stacked layers is drawn here, once per sentence, and not in the loop.
        ones = tf.ones_like(state.cells[0][0])
        kept = [self.dropout(ones, training=training) for _ in self.cells[1:]]

        def step(projected: tf.Tensor, state: RNNState) -> tuple[Any, RNNState]:
            # The gradient of a slice would copy; that of a squeeze does not.
            projected = tf.expand_dims(projected, 1)
            *outputs, state = self._advance(projected, fixed, state, kept, training)
            return tf.nest.map_structure(lambda one: tf.squeeze(one, 1), outputs), state

        (features, weights), _ = scan(step, self.cells[0].project(vectors), state)
        hidden = self._read_out(self.dropout(features, training=training), vectors)
        cross_weights = {name: _heads_first(attended) for name, attended in weights.items()}
        return Decoded(hidden, (), cross_weights)

    def start(self, memories: Mapping[str, Encoded], batch: Any, beam: Any) -> tuple[Any, Any]:
        def per_beam(vector: tf.Tensor) -> tf.Tensor:
            return tf.tile(vector[:, None], [1, beam, 1])

        def zeros(width: int) -> tf.Tensor:
            return tf.zeros([batch, beam, width], self.compute_dtype)

        fixed = {
            name: Memory(
                memory.states,
                self.attention[name].prepare(memory.states),
                memory.mask,
                memory.summary,
            )
            for name, memory in sorted(memories.items())
        }
        if fixed:
            summaries = tf.concat([memory.summary for memory in fixed.values()], -1)
            firsts = [per_beam(bridge(summaries)) for bridge in self.bridges]
        else:
            firsts = [zeros(cell.width) for cell in self.cells]
        widths = {
            name: self.attention[name].context_width(memory) for name, memory in fixed.items()
        }
        widths = {ACROSS: self.options.width} if self.attends_across else widths
        return fixed, RNNState(
            tuple(cell.starting_at(h) for cell, h in zip(self.cells, firsts, strict=True)),
            {name: zeros(width) for name, width in widths.items()},
            {
                name: self.attention[name].initial_state(memory, beam)
                for name, memory in fixed.items()
            },
        )

    def step(
        self, vectors: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        kept = [1.0] * (len(self.cells) - 1)
        features, _, state = self._advance(self.cells[0].project(vectors), fixed, state, kept)
        return self._read_out(features, vectors), state

    def _advance(
        self,
        projected: tf.Tensor,
        fixed: Mapping[str, Memory],
        state: RNNState,
        kept: list[Any],
        training: bool = False,
    ) -> tuple[tf.Tensor, dict[str, Any], RNNState]:
        """Take one step, and return [hₜ; cₜ], the attention weights and the next state."""
        for name in sorted(state.contexts):
            projected += self.feed[name](state.contexts[name])
        cells = [_per_hypothesis(self.cells[0], projected, state.cells[0])]
        for cell, before, keep in zip(self.cells[1:], state.cells[1:], kept, strict=True):
            cells.append(_per_hypothesis(cell, cell.project(cells[-1][0] * keep), before))
        query = cells[-1][0]

        contexts, weights, attention = {}, {}, {}
        for name in sorted(fixed):
            contexts[name], weights[name], attention[name] = self.attention[name](
                query, fixed[name], state.attention[name], training=training
            )
        if self.across is not None:
            context, weights[ACROSS] = self.across(query, contexts)
            contexts = {ACROSS: context}
        features = tf.concat([query, *contexts.values()], -1)
        return features, weights, RNNState(tuple(cells), contexts, attention)

    def _read_out(self, features: tf.Tensor, vectors: tf.Tensor) -> tf.Tensor:
        return self.norm(self.readout(tf.concat([features, vectors], -1)))


def _per_hypothesis(cell: Cell, projected: tf.Tensor, state: State) -> State:
    """Run a cell, which takes rows, on tensors [batch, beam, width]."""
    batch, beam = tf.shape(projected)[0], tf.shape(projected)[1]
    rows = tf.nest.map_structure(lambda x: tf.reshape(x, [-1, x.shape[-1]]), (projected, state))
    return tuple(tf.reshape(x, [batch, beam, cell.width]) for x in cell(*rows))


def _heads_first(weights: Any) -> tuple[tf.Tensor, ...]:
    """Return attention weights over time, as no layer or one of [batch, head, time, source]."""
    if not tf.is_tensor(weights):
        return ()
    return (weights[:, None] if weights.shape.rank == 3 else tf.transpose(weights, [0, 2, 1, 3]),)
