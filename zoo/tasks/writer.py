"""The target side of every model that writes a line of text from its sources."""

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from zoo.architectures import Decoded, Decoder
from zoo.layers.embedder import TokenEmbedder
from zoo.tasks.generator import Generator
from zoo.text.words import framed
from zoo.xla import unfused

Batch = dict[str, tf.Tensor]


class Writer(Generator):
    """A subclass defines `read`, which gives what its `decode` and `start` take."""

    decoder: Decoder
    target_embedder: TokenEmbedder
    head: TokenEmbedder

    def target_ids(self, text: tf.Tensor) -> tf.Tensor:
        """Strings [batch] -> padded ids [batch, time], cut to `max_length`, with the end id."""
        tokenizer = self.target_tokenizer
        ids = framed(tokenizer, tokenizer.encode(text), room=self.max_length - 1)
        return ids.to_tensor(tokenizer.pad_id)

    def shifted(self, target: tf.Tensor) -> tf.Tensor:
        """Teacher forcing: position t reads the target up to t - 1."""
        start_id = self.target_tokenizer.start_id
        return tf.pad(target, [[0, 0], [1, 0]], constant_values=start_id)[:, :-1]

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded sources and `target` ids -> each target id's logits [batch, time, vocabulary]."""
        decoded = self.decode(self.read(batch, training), batch["target"], training)
        return self.head.logits(decoded.hidden)

    def real(self, target: tf.Tensor) -> tf.Tensor:
        """The places that are not padding."""
        return tf.where(tf.not_equal(target, self.target_tokenizer.pad_id))

    def token_losses(self, decoded: Decoded, target: tf.Tensor, training: bool) -> tf.Tensor:
        """Only training smooths labels: `val_loss` is the log of the perplexity."""
        real = self.real(target)
        hidden, ids = tf.gather_nd(decoded.hidden, real), tf.gather_nd(target, real)
        return self.head.cross_entropy(hidden, ids, self.label_smoothing if training else 0.0)

    def step(
        self, ids: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        hidden, state = self.decoder.step(self.target_embedder(ids), position, fixed, state)
        return tf.nn.log_softmax(unfused(self.head.logits(hidden))), state

    def lines(self, ids: tf.Tensor, text: tf.Tensor) -> tf.Tensor:
        """With byte pieces a model can write anything, and a translation must stay one line."""
        lines = tf.strings.unicode_transcode(self.target_tokenizer.decode(ids), "UTF-8", "UTF-8")
        return tf.strings.strip(tf.strings.regex_replace(lines, r"[\n\r\x00]", " "))

    def translate(
        self, texts: Iterable[Any], *, beam: int | None = None, length_penalty: float | None = None
    ) -> list[str]:
        """One translation for each text, in order. A blank text gives an empty one."""
        return self.generate(texts, beam=beam, length_penalty=length_penalty)
