"""RoBERTa's and GPT-2's byte-level BPE (Radford et al. 2019)."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import tensorflow as tf
import tensorflow_text
from sentencepiece import sentencepiece_model_pb2

from zoo.text.sentencepiece import SentencePieceTokenizer
from zoo.text.tokenizer import SPACE, regrouped, split_around
from zoo_io.text.token_lengths import LETTER_OF_BYTE

WORD = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\pL+| ?\pN+| ?[^{SPACE}\pL\pN]+|[{SPACE}]+"


@keras.saving.register_keras_serializable("zoo")
class ByteLevelTokenizer(SentencePieceTokenizer):
    """Splits text as GPT-2 does, and leaves the merges to SentencePiece's op.

    keras-nlp's byte-pair tokenizer misreads the digit ६, and its cache grows without bound.
    """

    strips = False
    word_prefix = " "

    def __init__(
        self, proto: bytes, add_prefix_space: bool, nfc: bool = False, name: str | None = None
    ) -> None:
        super().__init__(proto, name=name)
        self.add_prefix_space, self.nfc = add_prefix_space, nfc

    @classmethod
    def from_merges(
        cls,
        vocabulary: Sequence[str],
        merges: Sequence[Sequence[str]],
        add_prefix_space: bool,
        nfc: bool = False,
    ) -> Self:
        """SentencePiece ranks a pair by what it spells; for learnt merges that is the same."""
        model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
        model.trainer_spec.model_type = model.trainer_spec.BPE
        spec = model.normalizer_spec
        spec.add_dummy_prefix = spec.remove_extra_whitespaces = spec.escape_whitespaces = False
        ranks = dict.fromkeys(map(chr, LETTER_OF_BYTE), 0)
        for rank, pair in enumerate(merges):
            ranks.setdefault("".join(pair), rank)
        for piece in vocabulary:
            kind = "NORMAL" if piece in ranks else "CONTROL"
            model.pieces.add(piece=piece, score=-ranks.get(piece, 0), type=kind)
        # Every text has a spelling in bytes, but SentencePiece insists on an unknown piece.
        model.pieces.add(piece=" unknown", type="UNKNOWN")
        return cls(model.SerializeToString(), add_prefix_space, nfc)

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        if self.nfc:
            text = tensorflow_text.normalize_utf8(text, "NFC")
        if self.add_prefix_space:
            text = tf.strings.regex_replace(text, "^[^ ]", r" \0")
        # RE2 cannot look ahead, so a first pass gives the last of several spaces to the next word.
        words = split_around(text, rf"[{SPACE}]?[^{SPACE}]+", WORD)
        utf8 = tf.strings.unicode_decode(words.values, "ISO-8859-1")
        letters = utf8.with_values(tf.gather(LETTER_OF_BYTE, utf8.values))
        return regrouped(super()._encode(tf.strings.unicode_encode(letters, "UTF-8")), words)

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        byte_of_letter = [b""] * (max(LETTER_OF_BYTE) + 1)
        for byte, letter in enumerate(LETTER_OF_BYTE):
            byte_of_letter[letter] = bytes([byte])
        letters = tf.strings.unicode_decode(super()._decode(ids), "UTF-8")
        utf8 = tf.gather(tf.constant(byte_of_letter), letters)
        return tf.strings.unicode_transcode(tf.strings.reduce_join(utf8, 1), "UTF-8", "UTF-8")

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        del config["escape"]
        return config | {"add_prefix_space": self.add_prefix_space, "nfc": self.nfc}
