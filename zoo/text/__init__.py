"""Tokenizers that run in the graph, and the functions that learn them."""

from zoo.text.brackets import learn_brackets
from zoo.text.learn import learn_bpe, learn_characters, learn_unigram, learn_wordpiece, learn_words
from zoo.text.records import learn_records
from zoo.text.sentencepiece import load_sentencepiece
from zoo.text.tokenizer import Tokenizer

__all__ = [
    "Tokenizer",
    "learn_bpe",
    "learn_brackets",
    "learn_characters",
    "learn_records",
    "learn_unigram",
    "learn_wordpiece",
    "learn_words",
    "load_sentencepiece",
]
