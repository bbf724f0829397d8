"""Hard attention."""

from typing import Any, Literal

import tensorflow as tf

from zoo.layers.attention.additive import AdditiveAttention
from zoo.layers.attention.base import Memory, masked_softmax
from zoo.layers.dropout import GumbelNoise
from zoo.registry import register_attention
from zoo_io import options


@register_attention("hard")
class HardAttention(AdditiveAttention):
    """s ~ p = softmax(additive score)      context = the value at s      (Xu et al. 2015)

    Outside training, s is the likeliest position. A choice has no gradient, so the `estimator`
    either takes that of p for it (`straight-through`, Bengio et al. 2013), or leaves the task to
    weigh ∇ log p(s) by how the choice turned out (`sampling`; see `Attention.draws`).
    """

    class Options(options.Options):
        estimator: Literal["straight-through", "sampling"] = "straight-through"

    def __init__(self, width: int, **options: Any) -> None:
        super().__init__(width, **options)
        self.noise = GumbelNoise()
        self.draws = self.options.estimator == "sampling"

    def call(
        self, query: tf.Tensor, memory: Memory, state: Any, training: bool = False
    ) -> tuple[tf.Tensor, Any, Any]:
        scores, real = tf.cast(self.score(query, memory.keys), tf.float32), memory.mask[:, None, :]
        drawn = tf.argmax(tf.where(real, self.noise(scores, training=training), -1e9), -1)
        chosen = weights = tf.one_hot(drawn, tf.shape(scores)[2])
        if training and self.draws:
            log_p = tf.math.log(masked_softmax(scores, real) + 1e-20)
            weights = chosen * (1 + (log_p - tf.stop_gradient(log_p)))
        elif training:
            p = masked_softmax(scores, real)
            chosen = weights = chosen + (p - tf.stop_gradient(p))
        return tf.matmul(tf.cast(chosen, query.dtype), memory.values), weights, state
