"""Trees as sequences (Vinyals et al. 2015): (S (NP (PRP It)) (VBZ is)) is `(S (NP PRP ) VBZ )`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import keras
import tensorflow as tf

from zoo.text.listed import ListedTokenizer
from zoo.text.sample import rows_with_text
from zoo.text.tokenizer import Tokenizer
from zoo_io.defaults import SPECIAL_PIECES
from zoo_io.errors import InputError

TAGGED_WORD = r"\(([^ \t\n()]+)[ \t\n]+[^ \t\n()]+\)"


@keras.saving.register_keras_serializable("zoo")
class BracketTokenizer(ListedTokenizer):
    """A piece opens a constituent, closes one, or is the tag that stands for the next word."""

    def __init__(self, symbols: Sequence[str], name: str | None = None) -> None:
        super().__init__(symbols, name)

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        text = tf.strings.regex_replace(text, TAGGED_WORD, r" \1 ")
        text = tf.strings.regex_replace(tf.strings.regex_replace(text, r"\)", " ) "), r"\(", " (")
        return self.look_up(tf.strings.split(text))

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "symbols": list(self.vocabulary[len(SPECIAL_PIECES) :])}


def learn_brackets(examples: Iterable[Sequence[str]]) -> Tokenizer:
    """Learn a parser's output vocabulary, from (sentence, tree) pairs."""
    symbols = set()
    for _, tree in rows_with_text(examples):
        symbols.update(re.findall(r"\)|\(?[^ \t\n()]+", re.sub(TAGGED_WORD, r" \1 ", tree)))
    if not any(symbol.startswith("(") for symbol in symbols):
        raise InputError("there are no trees to learn from. Use zoo.data.read_trees(path).")
    return BracketTokenizer(sorted(symbols))
