"""WordPiece in the graph. With no continuation pieces it is a vocabulary of whole words."""

from collections.abc import Sequence
from typing import Any

import keras
import keras_nlp
import regex
import tensorflow as tf

from zoo.text.tokenizer import Tokenizer
from zoo_io.defaults import SPECIAL_PIECES
from zoo_io.text.scripts import UNSPACED

CONTINUATION = "##"

SPACES = r"[ \t-\r]+"  # those at which `tf.strings.split` splits
UNSPACED_WORD = f"[{UNSPACED}]|(?<=[{UNSPACED}]) | (?=[{UNSPACED}])|[^ {UNSPACED}]+"
_UNSPACED_WORD = regex.compile(UNSPACED_WORD)


@keras.saving.register_keras_serializable("zoo")
class WordPieceTokenizer(Tokenizer):
    """Greedy longest match within each word (Wu et al. 2016).

    Words end at spaces alone and not at punctuation, so that decoding puts the spaces back.
    With `unspaced`, each character of a script without spaces is a word, as is a space beside one.
    """

    def __init__(
        self, entries: Sequence[str], unspaced: bool = False, name: str | None = None
    ) -> None:
        super().__init__(name)
        self.unspaced = unspaced
        self.vocabulary = (*SPECIAL_PIECES, *entries)
        # No word has a space beside other characters, so no text can spell these.
        unspellable = [f" {piece}" for piece in SPECIAL_PIECES]
        self.subwords = keras_nlp.tokenizers.WordPieceTokenizer(
            vocabulary=[*unspellable, *entries],
            split=False,
            suffix_indicator=CONTINUATION,
            oov_token=" <unk>",
        )

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        words = _split_unspaced_in_graph(text) if self.unspaced else tf.strings.split(text)
        return self.subwords.tokenize(words)

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        if not self.unspaced:
            return join_pieces(self.vocabulary, ids)
        # A tab stands for a space of the text, while the spaces that joining added are removed.
        text = join_pieces(["\t" if entry == " " else entry for entry in self.vocabulary], ids)
        text = tf.strings.regex_replace(text, rf" ?([{UNSPACED}\t]) ?", r"\1")
        return tf.strings.regex_replace(text, r"\t", " ")

    def get_config(self) -> dict[str, Any]:
        entries = list(self.vocabulary[len(SPECIAL_PIECES) :])
        return {"name": self.name, "entries": entries, "unspaced": self.unspaced}


def split_at_spaces(text: str) -> list[str]:
    """Split at ASCII spaces alone, as the graph does; `str.split` knows many more."""
    return [word.decode() for word in text.encode().split()]


def split_unspaced(text: str) -> list[str]:
    """Split a text into the words that a tokenizer with `unspaced` finds."""
    return _UNSPACED_WORD.findall(" ".join(split_at_spaces(text)))


def _split_unspaced_in_graph(text: tf.Tensor) -> tf.RaggedTensor:
    replace = tf.strings.regex_replace
    text = replace(text, SPACES, " ")
    # RE2 cannot look around, so a tab marks each space that is to be a word.
    text = replace(replace(text, f"([{UNSPACED}]) ", "\\1\t"), f" ([{UNSPACED}])", "\t\\1")
    words = tf.strings.split(replace(text, rf"[{UNSPACED}\t]", r" \0 "), " ")
    words = tf.ragged.boolean_mask(words, words != "")
    return words.with_values(replace(words.values, r"\t", " "))


def join_pieces(vocabulary: Sequence[str], ids: tf.RaggedTensor) -> tf.Tensor:
    text = tf.strings.reduce_join(tf.gather(tf.constant(vocabulary), ids), axis=1, separator=" ")
    return tf.strings.regex_replace(text, rf"(?:^| ){CONTINUATION}([^ ])", r"\1")
