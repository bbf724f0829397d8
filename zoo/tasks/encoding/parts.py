"""The tokenizer and the embedder with which an encoder reads text."""

import keras

from zoo.architectures import Encoder
from zoo.text import Tokenizer
from zoo_io.errors import InputError


def tokenizer_and_embedder(
    encoder: Encoder, tokenizer: Tokenizer | None
) -> tuple[Tokenizer, keras.Layer]:
    """Return those that a pretrained encoder brings, or else a new embedder for the tokenizer."""
    if (brought := encoder.brought) is not None:
        if brought.decoder_side is not None:
            raise InputError(
                f"{brought.source} is an encoder-decoder, and is for a translator. For this task, "
                "choose an encoder such as a BERT."
            )
        if tokenizer not in (None, brought.tokenizer):
            raise InputError("a pretrained encoder brings its own tokenizer. Give no other.")
        return brought.tokenizer, brought.embedder
    if tokenizer is None:
        raise InputError("this encoder needs a tokenizer, such as zoo.text.learn_bpe(texts).")
    return tokenizer, encoder.make_embedder(tokenizer.size)
