"""Attention Zoo's Keras library: build, fit, save and export attention models."""

import os

# TensorFlow leaves oneDNN off on processors without AVX-512, where its matrix products are still
# the faster ones. It reads this once, on import.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

from zoo import data, layers, text
from zoo.architectures import (
    Decoded,
    Decoder,
    Encoded,
    Encoder,
    RNNDecoder,
    RNNEncoder,
    TransformerDecoder,
    TransformerEncoder,
)
from zoo.errors import InputError
from zoo.registry import register_attention, register_decoder, register_encoder
from zoo.tasks.schedule import Schedule
from zoo.tasks.translator import Translator

__all__ = [
    "Decoded",
    "Decoder",
    "Encoded",
    "Encoder",
    "InputError",
    "RNNDecoder",
    "RNNEncoder",
    "Schedule",
    "TransformerDecoder",
    "TransformerEncoder",
    "Translator",
    "data",
    "layers",
    "register_attention",
    "register_decoder",
    "register_encoder",
    "text",
]
