"""WordPiece in the graph. With no continuation pieces it is a vocabulary of whole words."""

from collections.abc import Sequence
from typing import Any

import keras
import keras_nlp
import tensorflow as tf

from zoo.text.tokenizer import SPECIAL_PIECES, Tokenizer

CONTINUATION = "##"


@keras.saving.register_keras_serializable("zoo")
class WordPieceTokenizer(Tokenizer):
    """Greedy longest match within each word (Wu et al. 2016).

    Words end at spaces alone and not at punctuation, so that decoding puts the spaces back.
    """

    def __init__(self, entries: Sequence[str], name: str | None = None) -> None:
        super().__init__(name)
        self.vocabulary = (*SPECIAL_PIECES, *entries)
        # No word holds a space, so no text can spell these.
        unspellable = [f" {piece}" for piece in SPECIAL_PIECES]
        self.subwords = keras_nlp.tokenizers.WordPieceTokenizer(
            vocabulary=[*unspellable, *entries],
            split=False,
            suffix_indicator=CONTINUATION,
            oov_token=" <unk>",
        )

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        return self.subwords.tokenize(tf.strings.split(text))

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        return join_pieces(self.vocabulary, ids)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "entries": list(self.vocabulary[len(SPECIAL_PIECES) :])}


def join_pieces(vocabulary: Sequence[str], ids: tf.RaggedTensor) -> tf.Tensor:
    text = tf.strings.reduce_join(tf.gather(tf.constant(vocabulary), ids), axis=1, separator=" ")
    return tf.strings.regex_replace(text, rf"(?:^| ){CONTINUATION}([^ ])", r"\1")
