"""ModernBERT (Warner et al. 2024): settings of the Transformer's encoder."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import keras
import pydantic
import tensorflow as tf

from zoo.architectures.interfaces import Encoded, first_state, mean_state
from zoo.architectures.transformer import Positions, TransformerEncoder, TransformerOptions
from zoo.layers.block import Activation, TransformerBlock
from zoo.layers.composite import CompositeLayer
from zoo.layers.linear import Linear
from zoo.layers.norm import LayerNorm
from zoo.registry import register_encoder
from zoo_io.options import Count


class ModernBertOptions(TransformerOptions):
    positions: Positions = "rotary"
    rotary_base: pydantic.PositiveFloat = 160000.0
    sliding_rotary_base: pydantic.PositiveFloat | None = 10000.0
    sliding_window: Count | None = 64
    global_every: Count | None = 3
    feed_forward: Count = 192
    activation: Activation = "gelu"
    gated: bool = True
    biases: bool = False
    pooler: Literal["mean", "first"] = "mean"

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "tiny": dict(layers=3, width=128, heads=4, feed_forward=192),
        "base": dict(layers=22, width=768, heads=12, feed_forward=1152),
        "large": dict(layers=28, width=1024, heads=16, feed_forward=2624),
    }


class NormedPooler(CompositeLayer):
    """y = norm(gelu(W x))"""

    def __init__(self, width: int, epsilon: float) -> None:
        super().__init__()
        self.transform = Linear(width, keras.activations.gelu, use_bias=False, name="pooler")
        self.norm = LayerNorm(epsilon, use_bias=False, name="pooler_norm")

    def call(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.norm(self.transform(vectors))


@register_encoder("modernbert")
class ModernBertEncoder(TransformerEncoder):
    """x = norm(token), then gated pre-norm blocks with rotary positions, most of them windowed."""

    Options = ModernBertOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.embedding_norm = self.options.make_norm()
        self.pooler = NormedPooler(self.options.width, self.options.epsilon)

    def make_block(self, layer: int, *arguments: Any, **keywords: Any) -> TransformerBlock:
        """The first block's input comes straight from a norm, and needs no other."""
        return super().make_block(layer, norms_input=layer > 0 or self.options.norm == "post")

    @property
    def embedder_options(self) -> dict[str, Any]:
        return {"scaled": False}

    def summary_layers(self) -> dict[str, Any]:
        return {"pooler": self.pooler}

    def lower_layers(self, count: int) -> list[Any]:
        return [self.embedding_norm, *super().lower_layers(count)]

    def embedded(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.embedding_norm(vectors)

    def encode_at(
        self, vectors: tf.Tensor, mask: tf.Tensor, positions: tf.Tensor, training: bool = False
    ) -> Encoded:
        """As in Transformers, the last layer's states are those after the final norm."""
        encoded = super().encode_at(vectors, mask, positions, training)
        return encoded._replace(layers=(*encoded.layers[:-1], encoded.states))

    def summarize(self, states: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        if self.options.pooler == "mean":
            return self.pooler(mean_state(states, mask))
        return self.pooler(first_state(states, mask))

    @property
    def summary_is_first_state(self) -> bool:
        is_own = type(self).summarize is ModernBertEncoder.summarize
        return is_own and self.options.pooler == "first"
