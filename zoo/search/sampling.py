"""Drawing a sequence at random."""

import dataclasses
from typing import Any

import tensorflow as tf

from zoo.search.beam import Beams, BeamSearch
from zoo.search.rules import IMPOSSIBLE

BUCKETS = 2**24  # as many as a float32 tells apart


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sampler(BeamSearch):
    """A search with a beam of 1, in which all ids but a drawn one are impossible.

    At `temperature` 0 nothing is drawn, and it is the plain search. `run` takes for `fixed` a pair
    of the model's own and a string for each sentence, which alone decides that sentence's draws.
    """

    temperature: Any
    top_k: Any
    top_p: Any

    def next_scores(self, position: tf.Tensor, fixed: Any, beams: Beams) -> tuple[tf.Tensor, Any]:
        fixed, seeds = fixed
        log_probs, state = super().next_scores(position, fixed, beams)

        def only_one() -> tf.Tensor:
            keys = tf.strings.join([tf.strings.as_string(position), seeds], " ")
            uniform = tf.cast(tf.strings.to_hash_bucket_fast(keys, BUCKETS), tf.float32) / BUCKETS
            drawn = draw(log_probs[:, 0], uniform, self.temperature, self.top_k, self.top_p)
            is_drawn = tf.range(tf.shape(log_probs)[2]) == drawn[:, None, None]
            return tf.where(is_drawn, log_probs, IMPOSSIBLE)

        return tf.cond(self.temperature > 0, only_one, lambda: log_probs), state


def draw(
    log_probs: tf.Tensor, uniform: tf.Tensor, temperature: Any, top_k: Any, top_p: Any
) -> tf.Tensor:
    """Return an id for each row of log_probs [batch, ids], given a number from 0 to 1 for each.

    Of softmax(log_probs / temperature), the `top_k` likeliest stay (Fan et al. 2018), or all if it
    is 0; of those, the fewest that hold `top_p` of their probability (Holtzman et al. 2020).
    """
    size = tf.shape(log_probs)[1]
    best, ids = tf.math.top_k(log_probs, tf.where(top_k > 0, tf.minimum(top_k, size), size))
    shares = tf.nn.softmax(tf.cast((best - best[:, :1]) / temperature, tf.float64))
    kept = tf.cumsum(shares, 1, exclusive=True) < tf.cast(top_p, tf.float64)
    bounds = tf.cumsum(tf.where(kept, shares, 0), 1)
    passed = bounds <= tf.cast(uniform, tf.float64)[:, None] * bounds[:, -1:]
    return tf.gather(ids, tf.math.count_nonzero(passed, 1), batch_dims=1)
