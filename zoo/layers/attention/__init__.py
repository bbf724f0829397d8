"""The kinds of attention that an RNN decoder can use, one to a file."""

from zoo.layers.attention import (  # noqa: F401 (they register)
    additive,
    bilinear,
    dot,
    hard,
    local_monotonic,
    local_predictive,
    location,
    location_aware,
    multi_head,
    none,
)
from zoo.layers.attention.base import Attention, Memory

__all__ = ["Attention", "Memory"]
