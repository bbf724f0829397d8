"""Several models as one step function."""

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from zoo.search.beam import Step


def mean_probability(log_probs: Sequence[tf.Tensor]) -> tf.Tensor:
    """log mean(exp(log_probs))"""
    if len(log_probs) == 1:
        return log_probs[0]
    return tf.reduce_logsumexp(tf.stack(log_probs), 0) - math.log(len(log_probs))


def together(steps: Sequence[Step]) -> Step:
    """Return a step with the mean of the probabilities.

    Its `fixed` and state have one member each.
    """

    def step(ids: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any) -> tuple[tf.Tensor, Any]:
        members = zip(steps, fixed, state, strict=True)
        log_probs, states = zip(
            *(member_step(ids, position, *own) for member_step, *own in members), strict=True
        )
        return mean_probability(log_probs), states

    return step
