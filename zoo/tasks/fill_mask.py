"""A masked language model in use."""

from collections.abc import Iterable
from typing import Any, NoReturn

import keras
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.tasks.encoding import masked_lm
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo_io.errors import InputError


@register_task
class MaskFiller(EncoderTask):
    """The likeliest tokens for a text's first mask. A learnt tokenizer gains a mask id."""

    TASK = "fill-mask"
    HEAD = "masked_lm"
    CHECKPOINT_PRIORITY = 1

    def __init__(
        self, encoder: Encoder, tokenizer: Tokenizer | None = None, **options: Any
    ) -> None:
        super().__init__(encoder, masked_lm.tokenizer_with_mask(encoder, tokenizer), **options)
        self.head = masked_lm.masked_lm_head(encoder, self.embedder)
        self.finish()

    def heads(self) -> dict[str, keras.Layer]:
        return {"masked_lm": self.head}

    def call_on_batch(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [batch, time, vocabulary]."""
        return self.head(self.encode(batch, training).states)

    def plan_batches(self, examples: Any, tokens: int) -> NoReturn:
        raise InputError("a MaskFiller is not trained. Give its encoder to a zoo.Pretrainer.")

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        return masked_lm.serve_first_mask(self.head, self.tokenizer, shared, *inputs)

    def fill_mask(self, texts: Iterable[str]) -> list[masked_lm.Candidates]:
        """Return (token, probability) pairs for each text's first mask, the likeliest first."""
        return masked_lm.as_candidates(self.served(texts))

    def description(self) -> dict[str, Any]:
        return super().description() | {"mask": self.tokenizer.vocabulary[self.tokenizer.mask_id]}
