"""Encoders and decoders. Any encoder works with any decoder."""

from zoo.architectures.bert import BertDecoder, BertEncoder, RobertaEncoder
from zoo.architectures.elmo import ElmoEncoder
from zoo.architectures.gpt import GPTDecoder
from zoo.architectures.hierarchical import HierarchicalEncoder
from zoo.architectures.interfaces import Decoded, Decoder, Encoded, Encoder
from zoo.architectures.modernbert import ModernBertEncoder
from zoo.architectures.rnn import RNNDecoder, RNNEncoder
from zoo.architectures.t5 import T5Decoder, T5Encoder
from zoo.architectures.transformer import TransformerDecoder, TransformerEncoder

__all__ = [
    "BertDecoder",
    "BertEncoder",
    "Decoded",
    "Decoder",
    "ElmoEncoder",
    "Encoded",
    "Encoder",
    "GPTDecoder",
    "HierarchicalEncoder",
    "ModernBertEncoder",
    "RNNDecoder",
    "RNNEncoder",
    "RobertaEncoder",
    "T5Decoder",
    "T5Encoder",
    "TransformerDecoder",
    "TransformerEncoder",
]
