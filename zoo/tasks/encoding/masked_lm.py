"""What the tasks with a masked-LM head share: its tokenizer, its layer and its answers."""

from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from zoo.architectures import Encoder
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.heads import MaskedLMHead
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.text import Tokenizer
from zoo.text.special import SpecialTokens
from zoo_io.errors import InputError

CANDIDATES = 5

Candidates = list[tuple[str, float]]  # tokens with their probabilities, the likeliest first


def tokenizer_with_mask(encoder: Encoder, tokenizer: Tokenizer | None) -> Tokenizer | None:
    """Give a learnt tokenizer a mask id, and check that a pretrained encoder's has one."""
    if not getattr(encoder, "shows_layers", False):
        raise InputError("a KerasHub backbone has no masked-LM head here. Choose another encoder.")
    if encoder.brought is not None and encoder.brought.tokenizer.mask_id is None:
        raise InputError(
            f"{encoder.brought.source} has no mask token. Give a model that was pretrained."
        )
    if tokenizer is not None and tokenizer.mask_id is None:
        return SpecialTokens.adding_mask(tokenizer)
    return tokenizer


def masked_lm_head(encoder: Encoder, embedder: TokenEmbedder) -> MaskedLMHead:
    """Return a head with the encoder's own activation and epsilon, if it has any."""
    own = {"activation": "gelu", "epsilon": 1e-5} | encoder.options.model_dump()
    return MaskedLMHead(embedder, own["activation"], own["epsilon"])


def serve_first_mask(
    head: MaskedLMHead, tokenizer: Tokenizer, shared: EncoderSignatures, text: tf.Tensor
) -> Outputs:
    """Return the likeliest tokens for each text's first mask.

    A text without a mask gets the id -1, empty tokens and probabilities of 0.
    """
    ids, segments = shared.feed(text)
    is_mask = ids == tokenizer.mask_id
    states = shared.encode(ids, segments).states
    logits = head(tf.gather(states, tf.argmax(is_mask, axis=1), batch_dims=1))
    probabilities, best = tf.math.top_k(tf.nn.softmax(logits), CANDIDATES)
    words = tf.strings.strip(tokenizer.decode(tf.reshape(best, [-1, 1])))
    tokens = tf.reshape(words, [-1, CANDIDATES])
    found = tf.reduce_any(is_mask, axis=1, keepdims=True)
    return {
        "ids": tf.where(found, best, -1),
        "tokens": tf.where(found, tokens, ""),
        "probabilities": tf.where(found, probabilities, 0.0),
    }


def as_candidates(served: Iterable[Mapping[str, Any]]) -> list[Candidates]:
    """Turn the rows of `serve_first_mask` into Python values."""
    return [
        [
            (token.decode(), float(probability))
            for token, probability in zip(row["tokens"], row["probabilities"], strict=True)
            if probability
        ]
        for row in served
    ]
