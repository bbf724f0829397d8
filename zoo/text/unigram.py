"""The unigram tokenizers of XLM-RoBERTa and CamemBERT."""

from collections.abc import Sequence
from typing import Self

import keras
import tensorflow as tf
from sentencepiece import sentencepiece_model_pb2

from zoo.text.sentencepiece import SentencePieceTokenizer
from zoo.text.tokenizer import regrouped


@keras.saving.register_keras_serializable("zoo")
class UnigramTokenizer(SentencePieceTokenizer):
    """SentencePiece, word by word as the `tokenizers` library runs it."""

    @classmethod
    def from_scores(
        cls, scored: Sequence[tuple[str, float]], unknown_id: int, character_map: bytes
    ) -> Self:
        """`character_map` is SentencePiece's compiled normalisation."""
        model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
        model.normalizer_spec.precompiled_charsmap = character_map
        for number, (piece, score) in enumerate(scored):
            kind = "UNKNOWN" if number == unknown_id else "NORMAL" if score else "CONTROL"
            model.pieces.add(piece=piece, score=score, type=kind)
        return cls(model.SerializeToString())

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        words = tf.strings.split(tf.strings.regex_replace(text, r"\x{85}", " "), " ")
        return regrouped(super()._encode(words.values), words)
