"""GPT (Radford et al. 2018, 2019): settings of the Transformer decoder."""

from collections.abc import Mapping
from typing import Any, ClassVar

from zoo.architectures.bert import SIZES
from zoo.architectures.transformer import Positions, TransformerDecoder, TransformerOptions
from zoo.layers.block import Activation
from zoo.registry import register_decoder
from zoo_io.options import Count


class GPTOptions(TransformerOptions):
    layers: Count = 2
    heads: Count = 2
    positions: Positions = "learned"
    max_positions: Count = 1024
    activation: Activation = "gelu-tanh"
    scaled_embeddings: bool = True  # by sqrt(width), which GPT-2's own are not

    PRESETS: ClassVar[Mapping[str, Mapping[str, Any]]] = SIZES


@register_decoder("gpt")
class GPTDecoder(TransformerDecoder):
    """x = token + learned position, then causal pre-norm blocks with GELU, and a last norm."""

    Options = GPTOptions

    @property
    def embedder_options(self) -> dict[str, Any]:
        return {"scaled": self.options.scaled_embeddings}
