"""The Transformer's attention, for an RNN decoder."""

from typing import Any, Self

import pydantic
import tensorflow as tf

from zoo.layers import multi_head
from zoo.layers.attention.base import Attention, Memory
from zoo.registry import register_attention
from zoo_io import options


@register_attention("multi-head")
class MultiHeadAttention(Attention):
    """head = softmax(Q Kᵀ / sqrt(width / heads)) V      context = [head₁ … headₙ] Wₒ

    Q is a projection of the query, and K and V are projections of the values (Chen et al. 2018).
    """

    class Options(options.Options):
        heads: options.Count = 4

        @pydantic.model_validator(mode="after")
        def _heads_share_the_decoders_width(self, info: pydantic.ValidationInfo) -> Self:
            multi_head.check_heads(info.context or self.heads, self.heads)
            return self

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.heads = multi_head.MultiHeadAttention(width, self.options.heads)

    def prepare(self, values: tf.Tensor) -> multi_head.KeysAndValues:
        return self.heads.prepare(values)

    def context_width(self, memory: Memory) -> int:
        return self.width

    def call(self, query: tf.Tensor, memory: Memory, state: Any) -> tuple[tf.Tensor, Any, Any]:
        context, weights = self.heads(query, memory.keys, memory.mask[:, None, None, :])
        return context, tf.transpose(weights, [0, 2, 1, 3]), state
