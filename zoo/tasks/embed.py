"""Text to vectors."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, Self, cast

import numpy as np
import tensorflow as tf

from zoo.architectures import Encoded, Encoder
from zoo.architectures.interfaces import SequenceLayer, mean_state
from zoo.tasks.encoding.options import TextVectorOptions
from zoo.tasks.encoding.portable import GRAPH_FORMATS
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch, EncoderTask
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer
from zoo_io.errors import InputError


class TextEmbedderOptions(TextVectorOptions):
    @classmethod
    def for_encoder(cls, encoder: Encoder, given: Mapping[str, Any]) -> Self:
        """A sentence encoder cuts a text at its own length."""
        brought = encoder.brought
        if brought is not None:
            brought.check_head("sentence")
        own = {"max_length": brought.window} if brought and brought.sentence else {}
        return super().for_encoder(encoder, {**own, **given})


@register_task
class TextEmbedder(EncoderTask):
    """A trained encoder's states, and one vector for each text. It has nothing to train.

    The vector is a sentence encoder's own embedding, and otherwise the mean of the states.
    Its options are `TextVectorOptions`.
    """

    TASK = "embed"
    PORTABLE_FORMATS = GRAPH_FORMATS
    PREDICTION = "embedding"
    Options = TextEmbedderOptions

    def __init__(
        self, encoder: Encoder, tokenizer: Tokenizer | None = None, **options: Any
    ) -> None:
        super().__init__(encoder, tokenizer, **options)
        self.finish()

    @classmethod
    def can_take_over(cls, layer: SequenceLayer) -> bool:
        return isinstance(layer, Encoder)

    @classmethod
    def from_pretrained_layer(cls, layer: SequenceLayer, pairs: bool = False) -> Self:
        if layer.brought and layer.brought.sentence and not pairs:
            return cls(cast(Encoder, layer))
        return super().from_pretrained_layer(layer, pairs)

    def plan_batches(self, examples: Any, tokens: int) -> NoReturn:
        raise InputError("a TextEmbedder has nothing to train. Build a model on zoo.TextEncoder.")

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        return self._vectors(shared.encode(*shared.feed(*inputs)))

    def serve_ids(self, batch: Batch) -> Outputs:
        return self._vectors(self.encode(batch))

    def _vectors(self, encoded: Encoded) -> Outputs:
        hidden = tf.where(encoded.mask[:, :, None], tf.cast(encoded.states, tf.float32), 0.0)
        pool = mean_state if self.sentence_pooling is None else self.sentence_pooling
        return {"hidden": hidden, "embedding": pool(hidden, encoded.mask)}

    def reading(self) -> dict[str, Any]:
        return {"kind": "vectors"}

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """Return a vector for each text: [text, width]."""
        return np.array([row["embedding"] for row in self.served(texts)])

    def hidden_states(self, text: str) -> np.ndarray:
        """Return every layer's states for one text: [layer, token, width]."""
        encoded = self._signatures.encode_layers(*self._signatures.feed([text]))
        return tf.cast(tf.concat(encoded.layers, axis=0), tf.float32).numpy()
