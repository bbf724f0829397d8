"""SentencePiece models in the graph: BPE, unigram and character vocabularies."""

import base64
import os
from pathlib import Path
from typing import Any

import keras
import keras_nlp
import sentencepiece
import tensorflow as tf

from zoo.private_apis import named_after_its_model
from zoo.text.tokenizer import Tokenizer
from zoo_io.errors import InputError
from zoo_io.runtimes.tokenizing import ESCAPES


@keras.saving.register_keras_serializable("zoo")
class SentencePieceTokenizer(Tokenizer):
    """A serialised SentencePiece model. With `escape`, U+2581 in a text survives too."""

    def __init__(self, proto: bytes, escape: bool = False, name: str | None = None) -> None:
        super().__init__(name)
        processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
        self.escape = escape
        self.subwords = named_after_its_model(
            keras_nlp.tokenizers.SentencePieceTokenizer(proto=proto)
        )
        vocabulary = self.subwords.get_vocabulary()

        def own_or_added(special_id: int, piece: str) -> int:
            """A model made elsewhere may lack a special id; its own ids stay as they are."""
            if special_id >= 0:
                return special_id
            vocabulary.append(piece)
            return len(vocabulary) - 1

        self.pad_id = own_or_added(processor.pad_id(), "<pad>")
        self.unknown_id = processor.unk_id()
        self.start_id = own_or_added(processor.bos_id(), "<s>")
        self.end_id = own_or_added(processor.eos_id(), "</s>")
        self.vocabulary = tuple(vocabulary)

    def _encode(self, text: tf.Tensor) -> tf.RaggedTensor:
        for plain, escaped in ESCAPES if self.escape else ():
            text = tf.strings.regex_replace(text, plain, escaped)
        return self.subwords.tokenize(text)

    def _decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        text = self.subwords.detokenize(ids)
        for plain, escaped in reversed(ESCAPES) if self.escape else ():
            text = tf.strings.regex_replace(text, escaped, plain)
        return text

    def get_config(self) -> dict[str, Any]:
        proto = base64.b64encode(self.subwords.proto).decode()
        return {"name": self.name, "proto": proto, "escape": self.escape}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "SentencePieceTokenizer":
        return cls(**{**config, "proto": base64.b64decode(config["proto"])})


def load_sentencepiece(path: str | os.PathLike[str]) -> Tokenizer:
    """Use an existing SentencePiece `.model` file, with its own ids and normalisation."""
    remedy = "Give the .model file that SentencePiece's trainer wrote."
    try:
        if proto := Path(path).read_bytes():
            return SentencePieceTokenizer(proto)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {remedy}") from error
    except RuntimeError as error:
        raise InputError(f"{path} is not a SentencePiece model. {remedy}") from error
    raise InputError(f"{path} is empty. {remedy}")
