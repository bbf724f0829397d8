"""T5 (Raffel et al. 2020): settings of the Transformer."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import pydantic
import tensorflow as tf

from zoo.architectures.transformer import (
    Positions,
    TransformerDecoder,
    TransformerEncoder,
    TransformerOptions,
)
from zoo.registry import register_decoder, register_encoder


class T5Options(TransformerOptions):
    positions: Positions = "relative"
    normalization: Literal["layer", "rms"] = "rms"
    biases: bool = False
    epsilon: pydantic.PositiveFloat = 1e-6

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "tiny": TransformerOptions.PRESETS["tiny"],
        "small": dict(layers=6, width=512, heads=8, feed_forward=2048),
        "base": dict(layers=12, width=768, heads=12, feed_forward=3072),
    }


class T5EncoderOptions(T5Options):
    scaled_embeddings: bool = True  # by sqrt(width), which a checkpoint's large ones are not


class T5DecoderOptions(T5Options):
    scaled_outputs: bool = False  # by 1 / sqrt(width), to suit large embeddings


@register_encoder("t5")
class T5Encoder(TransformerEncoder):
    """Pre-norm blocks with RMS norm and no biases, which share one bias for relative positions."""

    Options = T5EncoderOptions
    RATE_TIMES_WIDTH = 0.16  # Its weights are larger than BERT's: 3e-4 for T5-small.

    @property
    def embedder_options(self) -> dict[str, Any]:
        return {} if self.options.scaled_embeddings else {"scaled": False}


@register_decoder("t5")
class T5Decoder(TransformerDecoder):
    """The same blocks, with a causal mask."""

    Options = T5DecoderOptions

    def leave(self, vectors: tf.Tensor) -> tf.Tensor:
        states = super().leave(vectors)
        return states * self.options.width**-0.5 if self.options.scaled_outputs else states
