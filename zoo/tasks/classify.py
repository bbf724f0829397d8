"""A text, or a pair of texts, to one label."""

import collections
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import keras
import numpy as np
import pydantic
import tensorflow as tf

from zoo.architectures import Encoder
from zoo.data.batching import Batches, MinimumBatch
from zoo.engine.objective import Loss
from zoo.layers.heads import cross_entropy
from zoo.tasks.encoding.labelling import LabellingOptions, LabellingTask
from zoo.tasks.encoding.reading_windows import (
    ReadingWindows,
    deciding_windows,
    log_mean_exp,
    split_into_windows,
)
from zoo.tasks.encoding.signatures import EncoderSignatures, Outputs
from zoo.tasks.encoding.task import Batch
from zoo.tasks.registry import register_task
from zoo_io.defaults import LONGEST_TEXT
from zoo_io.errors import InputError

WINDOW = 256  # the tokens that a new encoder reads at once
USUAL_SHARE = 0.9  # of the training texts, which are at most as long as a "usual" one
LONG_TEXTS_IN_A_BATCH = 4  # at least; a batch of 1,500 tokens would often hold only one


class ClassifierOptions(LabellingOptions):
    max_length: int = pydantic.Field(default=LONGEST_TEXT, ge=6)
    window: int | None = pydantic.Field(ge=6)
    long_text_window: int | None = pydantic.Field(default=None, ge=6)
    window_pooling: Literal["log-mean-exp"] = "log-mean-exp"
    pairs: bool = False
    class_weight: Literal["balanced"] | None = None


@register_task
class Classifier(LabellingTask):
    """logits = W summary. Examples are (text, label), or with `pairs` (text, text_pair, label).

    class_weight: with `balanced`, each label weighs the same in the training loss, however rare.
    max_length: the most tokens of a text or pair that are read. The rest is cut off.
    window: the most tokens that the encoder reads at once. A longer text is read in windows, and
        its logits are log mean exp of theirs. The default is a pretrained encoder's own length, or
        else 256. With None there are no windows, and a text is cut where the encoder ends.
    long_text_window: the size of those windows. It is `window`, except that by default the first
        batches settle it for an encoder of short `reach`, such as an RNN.
    """

    TASK = "classify"
    HEAD = "classifier"
    Options = ClassifierOptions
    FORMAT_1: ClassVar[Mapping[str, Any]] = {**LabellingTask.FORMAT_1, "window": None}

    @classmethod
    def options_for(cls, encoder: Encoder, given: Mapping[str, Any]) -> Any:
        """The config holds the lengths as they are in effect, since the weights depend on them."""
        brought = encoder.brought
        usual = WINDOW if brought is None else brought.window or encoder.max_positions or WINDOW
        options = super().options_for(encoder, {"window": usual, **given})
        window = min(filter(None, (options.window, options.max_length, encoder.max_positions)))
        max_length = window if options.window is None else options.max_length
        split: int | None = min(options.long_text_window or window, window)
        follows_window = "window" in given and "long_text_window" not in given
        if encoder.reach and not (options.long_text_window or follows_window):
            split = None  # It waits for the training data.
        lengths = dict(max_length=max_length, window=window, long_text_window=split)
        return options.model_copy(update=lengths)

    @classmethod
    def from_pretrained_layer(cls, layer: keras.Layer, pairs: bool = False) -> Self:
        """It reads past its encoder's length, in windows."""
        return cls(layer, pairs=pairs)

    @property
    def max_length(self) -> int:
        return int(self.options.max_length)

    @property
    def window(self) -> int:
        return int(self.options.window)

    @property
    def _reads_windows(self) -> bool:
        return self.window < self.max_length

    @property
    def takes_pairs(self) -> bool:
        return bool(self.options.pairs)

    def heads(self) -> dict[str, keras.Layer]:
        return ({} if self.features.frozen else self.encoder.summary_layers()) | super().heads()

    def plan_batches(self, examples: Iterable[Sequence[Any]], tokens: int) -> Batches:
        examples, sides = list(examples), 1 + self.takes_pairs
        if any(isinstance(one, str) or len(one) != sides + 1 for one in examples):
            raise InputError(
                "examples are (text, label), or (text, text_pair, label) if the Classifier was "
                "made with pairs=True."
            )
        counts = collections.Counter(str(one[-1]) for one in examples)
        balanced = self.options.class_weight == "balanced"
        targets = {
            label: (self.label_id(label), len(examples) / (len(counts) * count) if balanced else 1)
            for label, count in counts.items()
        }

        def encode(fields: tf.Tensor) -> dict[str, Any]:
            label = tf.strings.to_number(fields[:, sides, None], tf.int32)
            # A batch holds integers only, so the weight travels as its bits.
            weight = tf.bitcast(tf.strings.to_number(fields[:, sides + 1, None]), tf.int32)
            return self.frame(*(self.pieces(fields[:, side]) for side in range(sides))) | {
                "label": tf.RaggedTensor.from_tensor(label),
                "weight": tf.RaggedTensor.from_tensor(weight),
            }

        fields = ((*one[:-1], *map(str, targets[str(one[-1])])) for one in examples)
        padding = self.padding | {"label": 0, "weight": 0}
        minimum = MinimumBatch(WINDOW, LONG_TEXTS_IN_A_BATCH) if self._reads_windows else None
        batches = Batches(fields, encode, padding, tokens, self.max_length, minimum)
        if self.options.long_text_window is None:
            self._settle_long_text_window(batches.length_quantile(USUAL_SHARE))
        return batches

    def _settle_long_text_window(self, usual_length: int) -> None:
        """Choose windows that are like what the encoder is trained on, since it fails on others.

        Where long texts are common, it learns on windows within its reach. Where they are not, it
        learns on whole texts, so a window is as long as those.
        """
        reach = (self.encoder.reach or self.window) * (1 + self.takes_pairs)
        size = reach if usual_length > self.window else max(reach, usual_length)
        self.options = self.options.model_copy(update={"long_text_window": min(size, self.window)})
        self.__dict__.pop("_signatures", None)  # Their graphs hold the earlier size.

    def passes(self, batch: Batch) -> int | tf.Tensor:
        """A batch of long texts exceeds its tokens, so it is taken in parts to save memory."""
        if "passes" not in batch:
            return super().passes(batch)
        needed = self.accumulation_steps * tf.reduce_max(tf.pad(batch["passes"], [[0, 1]]))
        return tf.maximum(tf.minimum(needed, tf.size(batch["passes"])), 1)

    def windows(self, ids: tf.Tensor, segments: tf.Tensor) -> ReadingWindows:
        """Split padded `ids` and `segments` into what the encoder reads at once."""
        separators = self.tokenizer.separators if self.takes_pairs else 0
        size = self.options.long_text_window or self.window
        return split_into_windows(ids, segments, self.window, size, separators)

    def _text_logits(
        self,
        summarize: Callable[[tf.Tensor, tf.Tensor], tf.Tensor],
        ids: tf.Tensor,
        segments: tf.Tensor,
        training: bool = False,
    ) -> tf.Tensor:
        """Logits [text, label]. `summarize` gives the encoder's summary of each window."""
        if not self._reads_windows:
            return self.logits(summarize(ids, segments), training)
        windows = self.windows(ids, segments)
        logits = self.logits(summarize(windows.ids, windows.segments), training)
        return log_mean_exp(logits, windows.text, tf.shape(ids)[0])

    def call(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """Padded `ids` and `segments` -> logits [batch, label]."""

        def summarize(ids: tf.Tensor, segments: tf.Tensor) -> tf.Tensor:
            return self.encode({"ids": ids, "segments": segments}, training).summary

        return self._text_logits(summarize, batch["ids"], batch["segments"], training)

    def batch_loss(self, batch: Batch, training: bool) -> Loss:
        labels, smoothing = tf.reshape(batch["label"], [-1]), self.label_smoothing * training
        losses = cross_entropy(self.call(batch, training), labels, smoothing)
        if training:
            losses *= tf.bitcast(tf.reshape(batch["weight"], [-1]), tf.float32)
        return Loss.of(losses)

    def serve(self, shared: EncoderSignatures, *texts: tf.Tensor) -> Outputs:
        logits = self._text_logits(lambda *fed: shared.encode(*fed).summary, *shared.feed(*texts))
        probabilities = tf.nn.softmax(logits)
        label = tf.gather(tf.constant(self.labels), tf.argmax(probabilities, axis=1))
        return {"label": label, "probabilities": probabilities}

    def attention_input(
        self, shared: EncoderSignatures, ids: tf.Tensor, segments: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Of a long text, the window that speaks most for the label that it gets."""

        def deciding() -> tuple[tf.Tensor, tf.Tensor]:
            windows = self.windows(ids, segments)
            logits = self.logits(shared.encode_layers(windows.ids, windows.segments).summary)
            chosen = deciding_windows(logits, windows.text, tf.shape(ids)[0])
            return tf.gather(windows.ids, chosen), tf.gather(windows.segments, chosen)

        return tf.cond(tf.shape(ids)[1] > self.window, deciding, lambda: (ids, segments))

    def description(self) -> dict[str, Any]:
        described = super().description()
        size = self.options.long_text_window or self.window
        windows = {"window": self.window, "long_text_window": size}
        return described | {"limits": described["limits"] | windows}

    def classify(self, texts: Iterable[Any]) -> list[str]:
        """One label for each text, or for each (text, text_pair), in order."""
        return [one["label"].decode() for one in self._served(texts)]

    def probabilities(self, texts: Iterable[Any]) -> np.ndarray:
        """[text, label], in the order of `labels`."""
        rows = [one["probabilities"] for one in self._served(texts)]
        return np.reshape(rows, [-1, len(self.labels)])
