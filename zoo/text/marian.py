"""One side of a Marian model's tokenizer."""

import base64
from collections.abc import Sequence
from typing import Any, Self

import keras
import keras_nlp
import tensorflow as tf

from zoo.private_apis import named_after_its_model
from zoo.text.tokenizer import Tokenizer, regrouped, split_around
from zoo_io.runtimes.tokenizing import LANGUAGE_CODE


@keras.saving.register_keras_serializable("zoo")
class MarianTokenizer(Tokenizer):
    """A SentencePiece model cuts the text, and a vocabulary of both sides numbers the pieces."""

    strips = False

    def __init__(
        self, proto: bytes, vocabulary: Sequence[str], unknown: str, name: str | None = None
    ) -> None:
        super().__init__(name)
        self.vocabulary, self.unknown_id = tuple(vocabulary), list(vocabulary).index(unknown)
        self.subwords = named_after_its_model(
            keras_nlp.tokenizers.SentencePieceTokenizer(proto=proto, dtype="string")
        )
        numbered = list(vocabulary), list(range(self.size))
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(*numbered, value_dtype=tf.int32), self.unknown_id
        )

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        parts = split_around(text, LANGUAGE_CODE)
        is_code = tf.strings.regex_full_match(parts.values, LANGUAGE_CODE)
        codes = tf.ragged.boolean_mask(parts.values[:, None], is_code[:, None])
        pieces = tf.concat([codes, self.subwords.tokenize(tf.where(is_code, "", parts.values))], 1)
        return regrouped(pieces.with_values(self.table.lookup(pieces.values)), parts)

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        text = tf.strings.reduce_join(tf.gather(tf.constant(self.vocabulary), ids), 1)
        return tf.strings.strip(tf.strings.regex_replace(text, "\u2581", " "))

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "proto": base64.b64encode(self.subwords.proto).decode(),
            "vocabulary": list(self.vocabulary),
            "unknown": self.vocabulary[self.unknown_id],
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**{**config, "proto": base64.b64decode(config["proto"])})
