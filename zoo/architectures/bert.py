"""BERT (Devlin et al. 2019) and RoBERTa (Liu et al. 2019): settings of the Transformer."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import pydantic
import tensorflow as tf

from zoo.architectures.interfaces import first_state
from zoo.architectures.transformer import (
    Positions,
    TransformerDecoder,
    TransformerEncoder,
    TransformerOptions,
)
from zoo.layers.block import Activation
from zoo.layers.linear import Linear
from zoo.registry import register_decoder, register_encoder
from zoo_io.options import Count, Probability


def _size(layers: int, width: int) -> dict[str, Any]:
    return dict(layers=layers, width=width, heads=width // 64, feed_forward=4 * width)


# The four small ones are those of Turc et al. (2019).
SIZES = {
    "tiny": _size(2, 128),
    "mini": _size(4, 256),
    "small": _size(4, 512),
    "medium": _size(8, 512),
    "base": _size(12, 768),
    "large": _size(24, 1024),
}


class BertStackOptions(TransformerOptions):
    layers: Count = 2
    heads: Count = 2
    norm: Literal["pre", "post"] = "post"
    positions: Positions = "learned"
    activation: Activation = "gelu"
    attention_dropout: Probability = 0.1
    epsilon: pydantic.PositiveFloat = 1e-12

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = SIZES


class BertOptions(BertStackOptions):
    segments: pydantic.NonNegativeInt = 2
    pooler: Literal["tanh", "relu"] = "tanh"

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        **SIZES,
        "distilled": dict(_size(6, 768), segments=0, pooler="relu"),  # Sanh et al. 2019
    }


class RobertaOptions(BertOptions):
    epsilon: pydantic.PositiveFloat = 1e-5
    segments: pydantic.NonNegativeInt = 1

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {**SIZES, "distilled": _size(6, 768)}


@register_encoder("bert")
class BertEncoder(TransformerEncoder):
    """x = norm(token + segment + position), then post-norm blocks.  summary = tanh(W x₀)"""

    Options = BertOptions
    POSITION_SCALE = 0.02

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.embedding_norm = self.options.make_norm()
        self.pooler = Linear(self.options.width, activation=self.options.pooler, name="pooler")

    @property
    def embedder_options(self) -> dict[str, Any]:
        return {"scaled": False, "segments": self.options.segments}

    def summary_layers(self) -> dict[str, Any]:
        return {"pooler": self.pooler}

    def lower_layers(self, count: int) -> list[Any]:
        return [self.embedding_norm, *super().lower_layers(count)]

    def embedded(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.embedding_norm(vectors)

    def summarize(self, states: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        return self.pooler(first_state(states, mask))

    @property
    def summary_is_first_state(self) -> bool:
        return type(self).summarize is BertEncoder.summarize


@register_encoder("roberta")
class RobertaEncoder(BertEncoder):
    """BERT's layers with one segment. XLM-RoBERTa and CamemBERT differ only in their tokenizers."""

    Options = RobertaOptions


@register_decoder("bert")
class BertDecoder(TransformerDecoder):
    """BERT's stack with a causal mask: x = norm(token + position), then post-norm blocks."""

    Options = BertStackOptions
    POSITION_SCALE = BertEncoder.POSITION_SCALE

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.embedding_norm = self.options.make_norm()

    @property
    def embedder_options(self) -> dict[str, Any]:
        return {"scaled": False}

    def embedded(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.embedding_norm(vectors)
