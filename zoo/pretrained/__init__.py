"""Layers that were trained before: a Hugging Face checkpoint, or a `.keras` file of the zoo's."""

from zoo.pretrained.brought import Brought
from zoo.pretrained.sources import open_source, pinned

__all__ = ["Brought", "open_source", "pinned"]
