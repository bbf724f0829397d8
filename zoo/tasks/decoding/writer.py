"""The target side of every model that writes a line of text from its sources."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import keras
import tensorflow as tf

from zoo.architectures import Decoded, Decoder
from zoo.data.epochs import Epochs
from zoo.layers.embedder import TokenEmbedder
from zoo.search.length_cap import LengthCap
from zoo.tasks.decoding.generator import Generator
from zoo.tasks.decoding.survey import DataSummary, surveys_behind
from zoo.text.words import framed
from zoo.xla import unfused
from zoo_io.defaults import FINE_TUNING_TOKENS
from zoo_io.exports.search_settings import Searching

Batch = dict[str, tf.Tensor]


class WriterOptions(Searching):
    cap_length: bool = True
    trained_on: tuple[DataSummary, ...] = ()  # Training adds to it.


class Writer(Generator):
    """A subclass defines `batches_of`, and `read`, which gives what `decode` and `start` take."""

    FORMAT_1: ClassVar[Mapping[str, Any]] = {"cap_length": False}

    decoder: Decoder
    target_embedder: TokenEmbedder
    head: TokenEmbedder

    # What training has seen.

    def batches_of(self, examples: Any, tokens: int) -> Epochs:
        """Return batches of any examples, with their `survey`. The model does not change."""
        raise NotImplementedError

    def plan_batches(self, examples: Any, tokens: int) -> Epochs:
        """Return batches of training examples, and count them among those the model has seen.

        A run may validate and save the model before any call to `fit`.
        """
        batches = self.batches_of(examples, tokens)
        self._note_training_data(batches)
        return batches

    def batches(
        self, pairs: Iterable[Any], tokens: int | None = None, seed: int = 0
    ) -> tf.data.Dataset:
        """Return one epoch, as any task does. Its pairs count as seen once `fit` trains on it."""
        usual = FINE_TUNING_TOKENS if self.fine_tuning_rate else self.BATCH_TOKENS
        return self.batches_of(pairs, tokens or usual).epoch(seed)

    def fit(self, x: Any = None, *args: Any, **kwargs: Any) -> keras.callbacks.History:
        self._note_training_data(x)
        return super().fit(x, *args, **kwargs)

    def _note_training_data(self, data: Any) -> None:
        for survey in surveys_behind(data):
            summary, earlier = survey.summary(), self.options.trained_on
            if summary not in earlier:
                self.options = self.options.model_copy(update={"trained_on": (*earlier, summary)})
                self.__dict__.pop("_signatures", None)  # Their graphs hold the earlier values.

    @property
    def length_cap(self) -> LengthCap | None:
        """What limits an output besides `max_length`. An untrained model has no cap."""
        caps = [summary.length_cap for summary in self.options.trained_on]
        return LengthCap.covering(*caps) if caps and self.options.cap_length else None

    @property
    def splits_sentences(self) -> bool:
        """Whether it translates each sentence of a text by itself."""
        return False

    # Targets.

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


def shared_length_cap(members: Sequence[Writer]) -> LengthCap | None:
    """Return the cap of models that write as one: they may write what any of them may."""
    caps = [member.length_cap for member in members if member.length_cap]
    return LengthCap.covering(*caps) if len(caps) == len(members) else None


def any_splits_sentences(members: Sequence[Writer]) -> bool:
    """Return whether models that write as one must split: one of them would end too early."""
    return any(member.splits_sentences for member in members)


def describe_writing(members: Sequence[Writer]) -> dict[str, Any]:
    """Return what `zoo.json` says of how one model, or an ensemble's members, write."""
    cap = shared_length_cap(members)
    return {
        "split_sentences": any_splits_sentences(members),
        "length_cap": cap.model_dump() if cap else None,
    }
