"""A KerasHub tokenizer as one of the zoo's."""

import base64
from typing import Any, Self

import keras
import keras_hub
import tensorflow as tf
import tensorflow_text

from zoo.text.tokenizer import Tokenizer
from zoo_io.errors import InputError

TWO_SEPARATORS = (keras_hub.models.RobertaTokenizer, keras_hub.models.XLMRobertaTokenizer)


@keras.saving.register_keras_serializable("zoo")
class KerasHubTokenizer(Tokenizer):
    """The ids of a copy of `tokenizer`, which does not pad. Its config holds the vocabulary."""

    opens = True

    def __init__(self, tokenizer: keras_hub.tokenizers.Tokenizer, name: str | None = None) -> None:
        super().__init__(name)
        self.subwords = _restored(_stored(tokenizer))
        roles = "start", "end", "pad"
        ids: list[Any] = [getattr(self.subwords, f"{role}_token_id", None) for role in roles]
        if None in ids:
            raise InputError(
                f"a {type(tokenizer).__name__} has no start, end or padding token. Give the "
                "backbone's own tokenizer, such as keras_hub.models.AlbertTokenizer."
            )
        self.start_id, self.end_id, self.pad_id = ids
        self.vocabulary = tuple(map(self.subwords.id_to_token, range(tokenizer.vocabulary_size())))
        unknown = (token for token in ("[UNK]", "<unk>") if token in self.vocabulary)
        self.unknown_id = next(map(self.vocabulary.index, unknown), self.pad_id)
        self.separators = 2 if isinstance(tokenizer, TWO_SEPARATORS) else 1
        if isinstance(tokenizer, keras_hub.tokenizers.BytePairTokenizer):
            self.strips, self.word_prefix = False, "" if tokenizer.add_prefix_space else " "
        # KerasHub leaves out the cleaning that ALBERT's SentencePiece model was trained after,
        # so that every capital letter would be unknown.
        words = (token for token in self.vocabulary if not token.startswith(("[", "<")))
        self._is_albert = isinstance(tokenizer, keras_hub.models.AlbertTokenizer)
        self._is_uncased = self._is_albert and not any(word.isupper() for word in words)

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        if self._is_albert:
            text = tensorflow_text.normalize_utf8(
                tf.strings.regex_replace(text, "``|''", '"'), "NFKD"
            )
            text = tf.strings.regex_replace(text, r"\pM", "")
        text = tf.strings.lower(text, "utf-8") if self._is_uncased else text
        return tf.cast(self.subwords.tokenize(text), tf.int32)

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        return self.subwords.detokenize(ids)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "tokenizer": _stored(self.subwords)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(_restored(config["tokenizer"]), name=config["name"])


def _stored(tokenizer: keras_hub.tokenizers.Tokenizer) -> dict[str, Any]:
    """Return its config together with the vocabulary, which KerasHub keeps in files."""
    stored = {
        "class": keras.saving.get_registered_name(type(tokenizer)),
        "options": tokenizer.get_config() | {"sequence_length": None, "dtype": "int32"},
    }
    if isinstance(tokenizer, keras_hub.tokenizers.SentencePieceTokenizer):
        return stored | {"proto": base64.b64encode(tokenizer.proto).decode()}
    if isinstance(tokenizer, keras_hub.tokenizers.BytePairTokenizer):
        ids = [[token, number] for token, number in tokenizer.vocabulary.items()]
        return stored | {"ids": ids, "merges": list(tokenizer.merges)}
    return stored | {"vocabulary": list(tokenizer.get_vocabulary())}


def _restored(stored: dict[str, Any]) -> keras_hub.tokenizers.Tokenizer:
    if "proto" in stored:
        vocabulary: dict[str, Any] = {"proto": base64.b64decode(stored["proto"])}
    elif "merges" in stored:
        vocabulary = {"vocabulary": dict(map(tuple, stored["ids"])), "merges": stored["merges"]}
    else:
        vocabulary = {"vocabulary": stored["vocabulary"]}
    tokenizer_class = keras.saving.get_registered_object(stored["class"])
    if tokenizer_class is None:
        raise InputError(
            f"register {stored['class']} with keras.saving.register_keras_serializable."
        )
    return tokenizer_class.from_config(stored["options"] | vocabulary)
