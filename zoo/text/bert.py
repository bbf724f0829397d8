"""BERT's tokenizer: its own cleaning and splitting, then WordPiece."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf
import tensorflow_text

from zoo.text.tokenizer import Tokenizer, regrouped
from zoo.text.wordpiece import CONTINUATION, join_pieces

LONGEST_WORD = 100  # characters; a longer one is unknown
INVISIBLE = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\x{fffd}\p{Cf}\p{Co}]"
PUNCTUATION = r"[!-/:-@\[-`{-~\p{P}]"
IDEOGRAPH = (
    r"[\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2a6df}"
    r"\x{2a700}-\x{2b81f}\x{2b920}-\x{2ceaf}\x{2f800}-\x{2fa1f}]"
)


@keras.saving.register_keras_serializable("zoo")
class BertTokenizer(Tokenizer):
    """The steps of Devlin et al. (2019), in the order of the `tokenizers` library.

    The BERT tokenizers of tensorflow-text and keras-nlp fold case by NFKC, which turns ß into ss,
    and treat format characters and Unicode spaces otherwise. So only WordPiece itself is theirs.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        unknown: str,
        lowercase: bool,
        strip_accents: bool,
        split_ideographs: bool,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.vocabulary, self.unknown = tuple(vocabulary), unknown
        self.lowercase, self.strip_accents = lowercase, strip_accents
        self.split_ideographs = split_ideographs
        self.subwords = tensorflow_text.FastWordpieceTokenizer(
            list(vocabulary),
            max_bytes_per_word=4 * LONGEST_WORD,
            token_out_type=tf.int32,
            unknown_token=unknown,
            suffix_indicator=CONTINUATION,
            no_pretokenization=True,
        )

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        replace = tf.strings.regex_replace
        text = replace(replace(text, INVISIBLE, ""), r"\pZ", " ")
        if self.split_ideographs:
            text = replace(text, IDEOGRAPH, r" \0 ")
        if self.strip_accents:
            text = replace(tensorflow_text.normalize_utf8(text, "NFD"), r"\p{Mn}", "")
        if self.lowercase:  # Letter by letter, so a sigma at the end of a word stays σ.
            text = tf.strings.lower(replace(text, "Σ", "σ"), "utf-8")
        words = tf.strings.split(replace(text, PUNCTUATION, r" \0 "))
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > LONGEST_WORD
        pieces = self.subwords.tokenize(tf.where(too_long, self.unknown, words.values))
        return regrouped(pieces, words)

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        return join_pieces(self.vocabulary, ids)

    def get_config(self) -> dict[str, Any]:
        own = ("name", "unknown", "lowercase", "strip_accents", "split_ideographs")
        return {"vocabulary": list(self.vocabulary), **{key: getattr(self, key) for key in own}}
