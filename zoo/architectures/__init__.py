"""Encoders and decoders. Any encoder works with any decoder."""

from zoo.architectures.bert import BertEncoder, RobertaEncoder
from zoo.architectures.interfaces import Decoded, Decoder, Encoded, Encoder
from zoo.architectures.rnn import RNNDecoder, RNNEncoder
from zoo.architectures.transformer import TransformerDecoder, TransformerEncoder

__all__ = [
    "BertEncoder",
    "Decoded",
    "Decoder",
    "Encoded",
    "Encoder",
    "RNNDecoder",
    "RNNEncoder",
    "RobertaEncoder",
    "TransformerDecoder",
    "TransformerEncoder",
]
