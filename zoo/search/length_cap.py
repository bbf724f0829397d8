"""How long an output may grow, given its source's length and the pairs seen in training."""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np
import pydantic
import tensorflow as tf

from zoo_io.options import Options

RATIO_MARGIN = 1.5
MARGIN, SPARE_TOKENS = 1.25, 5
PAIRS_PER_OUTLIER = 10_000  # A few misaligned pairs must not lift a large corpus's cap.


class LengthCap(Options):
    """cap = clip(longest, ratio × source, ratio × source + extra), in tokens with the end token.

    An output may be `extra` longer than its source suggests, but that allowance ends at the
    `longest` output. A source longer than any in training still gets its `ratio`.
    """

    ratio: pydantic.PositiveFloat
    extra: pydantic.PositiveInt
    longest: pydantic.PositiveInt

    @classmethod
    def fitted(cls, counts: Mapping[tuple[int, int], int]) -> Self:
        """Return a cap with room to spare for pairs counted by (source length, target length)."""
        (sources, targets), weights = np.array(list(counts)).T, np.array(list(counts.values()))
        ratio = round(RATIO_MARGIN * (targets @ weights) / max(sources @ weights, 1), 6)
        excess = np.maximum(targets - ratio * sources, SPARE_TOKENS)
        order = np.argsort(-excess)
        outliers = weights.sum() // PAIRS_PER_OUTLIER
        extra = excess[order[np.searchsorted(np.cumsum(weights[order]), outliers, "right")]]
        return cls(ratio=ratio, extra=_with_margin(extra), longest=_with_margin(targets.max()))

    @classmethod
    def constant(cls, longest: int) -> Self:
        """Return a cap that is the same for every source."""
        return cls(ratio=1e-6, extra=longest, longest=longest)

    @classmethod
    def covering(cls, *caps: Self) -> Self:
        """Return a cap that allows every output that one of `caps` allows."""
        return cls(**{name: max(getattr(cap, name) for cap in caps) for name in cls.model_fields})

    def limits(self, source_lengths: tf.Tensor) -> tf.Tensor:
        """Return the most tokens in each source's output, as int32."""
        scaled = tf.cast(tf.math.ceil(self.ratio * tf.cast(source_lengths, tf.float32)), tf.int32)
        return tf.maximum(scaled, tf.minimum(scaled + self.extra, self.longest))


def _with_margin(tokens: float) -> int:
    return math.ceil(MARGIN * tokens) + SPARE_TOKENS
