"""Training with a large vocabulary at the cost of a small one."""

import keras
import tensorflow as tf


class VocabularySample(keras.layers.Layer):
    """Σ exp(logit) ≈ Σ over a sample of exp(logit - log chance)      (after Jean et al. 2015)

    Id n is in the sample with the chance min(1, always / (n + 1)), and a wanted id surely. The
    estimate has no bias, and varies least where low ids are the common ones, as in learnt
    vocabularies.
    """

    def __init__(self, size: int, always: int) -> None:
        super().__init__(dtype="float32")
        self.size, self.always = size, always
        self.seed_generator, self.built = keras.random.SeedGenerator(), True

    def call(self, wanted: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the sample's ids, and the chance that each had."""
        chances = tf.minimum(self.always / tf.range(1.0, self.size + 1), 1.0)
        chances = tf.tensor_scatter_nd_update(chances, wanted[:, None], tf.ones(tf.shape(wanted)))
        seed = tf.cast(self.seed_generator.next(), tf.int32)
        drawn = tf.where(tf.random.stateless_uniform([self.size], seed) < chances)[:, 0]
        return drawn, tf.gather(chances, drawn)
