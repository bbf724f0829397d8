"""Layers that were trained before: a Hugging Face checkpoint, or a `.keras` file of the zoo's."""

from zoo.pretrained.brought import Brought
from zoo.pretrained.sources import is_encoder_decoder, open_source, pinned

__all__ = ["Brought", "is_encoder_decoder", "open_source", "pinned"]
