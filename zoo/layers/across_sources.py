"""Attention across sources, after that within each."""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from zoo.layers.composite import CompositeLayer
from zoo.layers.linear import Linear

ACROSS = "*"  # the key of its weights, beside those of each memory


class AcrossSources(CompositeLayer):
    """β = softmax(vᵀ tanh(W query + Uₖ cₖ))      context = Σ βₖ Vₖ cₖ

    cₖ is the context from source k (Libovický and Helcl 2017).
    """

    def __init__(self, names: Sequence[str], width: int) -> None:
        super().__init__()
        self.query, self.energy = Linear(width), Linear(1, use_bias=False)
        self.keys = {name: Linear(width, use_bias=False) for name in names}
        self.values = {name: Linear(width, use_bias=False) for name in names}

    def call(self, query: tf.Tensor, contexts: Mapping[str, tf.Tensor]) -> tuple[tf.Tensor, ...]:
        """[batch, time, ...] -> the context, and β [batch, time, source] in the names' order."""
        keys, values = (
            tf.stack([layers[name](contexts[name]) for name in sorted(contexts)], 2)
            for layers in (self.keys, self.values)
        )
        weights = tf.nn.softmax(self.energy(tf.tanh(self.query(query)[:, :, None] + keys))[..., 0])
        return tf.reduce_sum(weights[..., None] * values, 2), weights
