"""The kinds of attention that an RNN decoder can use, one to a file."""

from zoo.layers.attention import additive, bilinear, dot, none  # noqa: F401 (they register)
from zoo.layers.attention.base import Attention, Memory

__all__ = ["Attention", "Memory"]
