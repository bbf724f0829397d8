"""A masked language model in use."""

from collections.abc import Iterable
from typing import Any, ClassVar

import keras
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.layers.heads import MaskedLMHead
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo.text.special import SpecialTokens
from zoo_io.errors import InputError

CANDIDATES = 5


@register_task
class MaskFiller(EncoderTask):
    """The likeliest pieces for a text's first mask. A learnt tokenizer gains a mask id."""

    TASK = "fill-mask"
    HEAD: ClassVar[str | None] = "masked_lm"
    CHECKPOINT_PRIORITY = 1

    def __init__(
        self, encoder: Encoder, tokenizer: Tokenizer | None = None, **options: Any
    ) -> None:
        if encoder.brought is not None and encoder.brought.tokenizer.mask_id is None:
            raise InputError(
                f"{encoder.brought.source} has no mask token. Give a model that was pretrained."
            )
        if tokenizer is not None and tokenizer.mask_id is None:
            tokenizer = SpecialTokens.adding_mask(tokenizer)
        super().__init__(encoder, tokenizer, **options)
        own = {"activation": "gelu", "epsilon": 1e-5} | encoder.options.model_dump()
        self.head = MaskedLMHead(self.embedder, own["activation"], own["epsilon"])
        self.make_heads()
        self.finish()

    def make_heads(self) -> None:
        """Any beside the masked-LM head."""

    def heads(self) -> dict[str, keras.Layer]:
        return {"masked_lm": self.head}

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [batch, time, vocabulary]."""
        return self.head(self.encode(batch, training).states)

    def serve(self, shared: EncoderSignatures, *texts: tf.Tensor) -> Outputs:
        """A text without a mask gets the id -1, empty tokens and probabilities of 0."""
        ids, segments = shared.feed(*texts)
        is_mask = ids == self.tokenizer.mask_id
        states = shared.encode(ids, segments).states
        logits = self.head(tf.gather(states, tf.argmax(is_mask, axis=1), batch_dims=1))
        probabilities, best = tf.math.top_k(tf.nn.softmax(logits), CANDIDATES)
        words = tf.strings.strip(self.tokenizer.decode(tf.reshape(best, [-1, 1])))
        tokens = tf.reshape(words, [-1, CANDIDATES])
        found = tf.reduce_any(is_mask, axis=1, keepdims=True)
        return {
            "ids": tf.where(found, best, -1),
            "tokens": tf.where(found, tokens, ""),
            "probabilities": tf.where(found, probabilities, 0.0),
        }

    def fill_mask(self, texts: Iterable[str]) -> list[list[tuple[str, float]]]:
        """For each text's first mask, (token, probability), best first. None if it has no mask."""
        return [
            [
                (token.decode(), float(probability))
                for token, probability in zip(one["tokens"], one["probabilities"], strict=True)
                if probability
            ]
            for one in self._served(texts)
        ]

    def description(self) -> dict[str, Any]:
        return super().description() | {"mask": self.tokenizer.vocabulary[self.tokenizer.mask_id]}
