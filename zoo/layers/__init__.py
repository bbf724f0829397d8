"""What architectures are made of, and what a user's own attention kind builds on."""

from zoo.layers.attention import Attention, Memory
from zoo.layers.linear import Linear
from zoo_io.options import Options

__all__ = ["Attention", "Linear", "Memory", "Options"]
