"""Text to vectors."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.architectures.interfaces import SequenceLayer, mean_state
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import EncoderTask
from zoo.tasks.registry import register_task
from zoo.text import Tokenizer


@register_task
class TextEmbedder(EncoderTask):
    """A trained encoder's states, and their mean over a text's tokens. It has nothing to train."""

    TASK = "embed"

    def __init__(
        self, encoder: Encoder, tokenizer: Tokenizer | None = None, **options: Any
    ) -> None:
        super().__init__(encoder, tokenizer, **options)
        self.finish()

    @classmethod
    def can_take_over(cls, layer: SequenceLayer) -> bool:
        return isinstance(layer, Encoder)

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        encoded = shared.encode(*shared.feed(*inputs))
        hidden = tf.where(encoded.mask[:, :, None], tf.cast(encoded.states, tf.float32), 0.0)
        return {"hidden": hidden, "embedding": mean_state(hidden, encoded.mask)}

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """Return a vector for each text: [text, width]."""
        return np.array([row["embedding"] for row in self.served(texts)])

    def hidden_states(self, text: str) -> np.ndarray:
        """Return every layer's states for one text: [layer, token, width]."""
        encoded = self._signatures.encode_layers(*self._signatures.feed([text]))
        return tf.cast(tf.concat(encoded.layers, axis=0), tf.float32).numpy()
