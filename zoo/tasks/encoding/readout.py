"""The part of a task that gives one row of logits for each whole text or pair."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from zoo.architectures import Encoded
from zoo.architectures.interfaces import mean_state
from zoo.data.batching import Batches, MinimumBatch
from zoo.data.features import encode_features
from zoo.data.fields import as_columns
from zoo.engine.definition import MAY_ADAPT
from zoo.layers.dropout import Dropout
from zoo.layers.feature_head import FeatureHead
from zoo.layers.heads import HEAD_DROPOUT, new_head
from zoo.pretrained import Brought
from zoo.tasks.encoding.options import WINDOW, WholeTextOptions
from zoo.tasks.encoding.pairs_apart import compare, cosine_initializer, split_pairs
from zoo.tasks.encoding.reading_windows import (
    POOLINGS,
    ReadingWindows,
    deciding_windows,
    split_into_windows,
)
from zoo.tasks.encoding.signatures import EncoderSignatures
from zoo_io.features import feature_inputs

if TYPE_CHECKING:
    from zoo.tasks.encoding.task import EncoderTask

USUAL_SHARE = 0.9  # of the training texts, which are at most as long as a "usual" one
LONG_TEXTS_IN_A_BATCH = 4  # at least; a batch of 1,500 tokens would often hold only one

Encode = Callable[[tf.Tensor, tf.Tensor], Encoded]  # from padded ids and segments
Targets = Callable[[list[Any]], Mapping[str, np.ndarray]]  # from answers, a row for each


class ReadOut(NamedTuple):
    """A row for each text. The logits are not calibrated."""

    logits: Any
    vectors: Any  # what the head reads: the mean over the text's windows


class TextReadout:
    """logits = W dropout(summary) + b for each window, pooled over a text's windows.

    With feature columns, a `FeatureHead` adds to each window's logits. A probe has a linear layer
    in its place, and a model that starts from a probe has both.

    A task with `WholeTextOptions` makes one as its `readout`, and adds a loss and a signature.
    The layers become attributes of the task, where stored files expect them.
    """

    def __init__(self, task: "EncoderTask", outputs: int) -> None:
        self._task, self._kind = task, task.HEAD or "head"
        self.keeps_stored_head = False
        task.dropout = Dropout(HEAD_DROPOUT)
        task.head = new_head(outputs, self._kind, cosine_initializer if self._apart else None)
        rate = self.options.token_dropout
        task.token_dropout = Dropout(rate, dtype="float32") if rate else None
        columns = len(self.options.feature_columns)
        is_probe = self.options.features == "probe"
        task.feature_head = FeatureHead(columns, outputs) if columns and not is_probe else None
        task.linear_feature_head = None
        if columns and self.options.linear_features:
            task.linear_feature_head = keras.layers.Dense(
                outputs, use_bias=False, kernel_initializer="zeros", dtype="float32"
            )

    @property
    def options(self) -> WholeTextOptions:
        options = self._task.options
        if not isinstance(options, WholeTextOptions):
            raise TypeError("A task with a TextReadout needs `Options = zoo.WholeTextOptions`.")
        return options

    @property
    def _apart(self) -> bool:
        return self.options.pair_reading == "apart"

    @property
    def reads_first_state_only(self) -> bool:
        task = self._task
        if (sentence := task.sentence_pooling) is not None:
            return sentence.options.modes == ("cls",) and not sentence.skipped
        is_summary = self.options.pooling == "summary" and not task.features.frozen
        return is_summary and task.encoder.summary_is_first_state

    @property
    def is_untrained(self) -> bool:
        """Whether the head is as it was made. Any step of training moves its bias from zero."""
        return not (self.keeps_stored_head or self._task.head.bias.numpy().any())

    def fitting(self, brought: Brought) -> Brought:
        """Return what an encoder brings, without a head that was trained on other vectors."""
        same = brought.head_options.get(self._kind) == self.options.head_options
        if self._task.features.frozen or not same:
            brought = brought.without_head(self._kind)
        self.keeps_stored_head = brought.has_head(self._kind, self._task.labels)
        return brought

    def heads(self) -> dict[str, keras.Layer]:
        """Return the layers that a checkpoint may have weights for."""
        task = self._task
        has_pooler = self.options.pooling == "summary" and not task.features.frozen
        return (task.encoder.summary_layers() if has_pooler else {}) | {self._kind: task.head}

    def fresh_weights(self) -> list[keras.Variable]:
        task = self._task
        layers = filter(None, (task.head, task.feature_head, task.linear_feature_head))
        return [weight for layer in layers for weight in layer.trainable_weights]

    def vector_width(self) -> int:
        """Return the width of what the head reads, which only running the encoder shows."""
        ids = tf.zeros([1, 2], tf.int32)

        def encode(ids: tf.Tensor, segments: tf.Tensor) -> Encoded:
            return self._task.encode({"ids": ids, "segments": segments})

        self._task.encoder(self._task.embedder(ids))
        return int(self._summaries(encode, ReadingWindows(ids, ids, ids[0, :1])).shape[1])

    def set_linear_head(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        """Take a linear model of `read_out`'s vectors, followed by the encoded feature columns."""
        task, width = self._task, self._task.head.kernel.shape[0]
        task.head.set_weights([kernel[:width], bias])
        if len(kernel) > width:
            task.linear_feature_head.set_weights([kernel[width:]])

    # Examples to batches.

    def plan_batches(self, examples: Iterable[Any], tokens: int, targets: Targets) -> Batches:
        """Return batches that also hold the arrays which `targets` makes of the answers."""
        task, sides = self._task, len(self.options.text_fields)
        columns = as_columns(task.fields, examples)
        cells = feature_inputs(task.feature_columns, columns[sides:-1])
        arrays = targets(columns[-1])

        def encode(texts: tf.Tensor) -> dict[str, Any]:
            return task.frame(*(task.pieces(texts[:, side]) for side in range(sides)))

        def values(rows: slice) -> dict[str, Any]:
            features = self._encoded({name: column[rows] for name, column in cells.items()})
            return {name: array[rows] for name, array in arrays.items()} | features

        texts = zip(*columns[:sides], strict=True)
        minimum = MinimumBatch(WINDOW, LONG_TEXTS_IN_A_BATCH) if self._reads_windows else None
        batches = Batches(texts, encode, task.padding, tokens, task.max_length, minimum, values)
        if self.options.long_text_window is None and MAY_ADAPT.get():
            self._settle_long_text_window(batches.length_quantile(USUAL_SHARE))
        return batches

    def _encoded(self, inputs: Mapping[str, Any]) -> dict[str, tf.Tensor]:
        """Return the `features` of a batch, if there are feature columns."""
        columns = self.options.feature_columns
        return {"features": encode_features(columns, inputs)} if columns else {}

    def _settle_long_text_window(self, usual_length: int) -> None:
        """Choose windows that are like what the encoder is trained on, since it fails on others.

        Where long texts are common, it learns on windows within its reach. Where they are not, it
        learns on whole texts, so a window is as long as those.
        """
        task = self._task
        reach = (task.encoder.reach or task.window) * len(self.options.text_fields)
        size = reach if usual_length > task.window else max(reach, usual_length)
        task.update_options(long_text_window=min(size, task.window))

    # Ids to logits.

    def logits(self, batch: Mapping[str, tf.Tensor], training: bool = False) -> tf.Tensor:
        """A batch -> logits [text, output]."""
        return self.read_batch(batch, training).logits

    def read_batch(self, batch: Mapping[str, tf.Tensor], training: bool = False) -> ReadOut:
        """A batch -> the logits, and the vectors that the head read."""

        def encode(ids: tf.Tensor, segments: tf.Tensor) -> Encoded:
            if training and self._task.token_dropout is not None:
                segments = self._with_hidden_tokens(ids, segments)
            return self._task.encode({"ids": ids, "segments": segments}, training)

        return self._read(encode, batch, training)

    def _with_hidden_tokens(self, ids: tf.Tensor, segments: tf.Tensor) -> tf.Tensor:
        """Turn some tokens into padding, but never those that frame a text."""
        tokenizer = self._task.tokenizer
        is_kept = self._task.token_dropout(tf.ones(tf.shape(ids)), training=True) > 0
        is_frame = (ids == tokenizer.start_id) | (ids == tokenizer.end_id)
        return tf.where(is_kept | is_frame, segments, -1)

    def served_logits(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> tf.Tensor:
        """The inputs of `serving_default` -> logits [text, output]."""
        return self.read_out(shared, *inputs).logits

    def read_out(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> ReadOut:
        """The inputs of `serving_default` -> the logits, and the vectors that the head read."""
        ids, segments = shared.feed(*inputs[: len(self.options.text_fields)])
        names = (field.name for field in self._task.input_fields)
        features = self._encoded(dict(zip(names, inputs, strict=True)))
        return self._read(
            shared.encode, {"ids": ids, "segments": segments, **features}, shared.training
        )

    def window_logits(self, batch: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """A batch in which each row is one window -> logits [window, output]."""

        def encode(ids: tf.Tensor, segments: tf.Tensor) -> Encoded:
            return self._task.encode({"ids": ids, "segments": segments})

        return self._read(encode, batch, splits=False).logits

    def reading(self, activation: str, scale: float, offset: float = 0.0) -> dict[str, Any]:
        """Describe a task whose outputs are activation(scale × logits + offset)."""
        calibration = {"activation": activation, "scale": scale, "offset": offset}
        return {"kind": "windows", "window_pooling": self.options.window_pooling, **calibration}

    def _read(
        self,
        encode: Encode,
        batch: Mapping[str, tf.Tensor],
        training: bool = False,
        splits: bool = True,
    ) -> ReadOut:
        task, texts = self._task, tf.shape(batch["ids"])[0]
        windows = ReadingWindows(batch["ids"], batch["segments"], tf.range(texts))
        splits = splits and self._reads_windows
        if splits:
            windows = self.windows(windows.ids, windows.segments)
        summaries = self._summaries(encode, windows)
        logits = self._head_logits(summaries, training)
        if self.options.feature_columns:
            features = tf.gather(batch["features"], windows.text)
            if task.feature_head is not None:
                logits += task.feature_head(features, summaries)
            if task.linear_feature_head is not None:
                logits += task.linear_feature_head(features)
        vectors = tf.cast(summaries, tf.float32)
        if not splits:
            return ReadOut(logits, vectors)
        return ReadOut(
            POOLINGS[self.options.window_pooling](logits, windows.text, texts),
            tf.math.unsorted_segment_mean(vectors, windows.text, texts),
        )

    def _summaries(self, encode: Encode, windows: ReadingWindows) -> tf.Tensor:
        """Return the vector that the head reads of each window."""
        rows = windows.ids, windows.segments
        encoded = encode(*(split_pairs(*rows, self._task.tokenizer) if self._apart else rows))
        vectors = encoded.summary
        if self.options.pooling == "mean":
            vectors = mean_state(encoded.states, encoded.mask)
        elif self._task.sentence_pooling is not None:
            # Entries of about the size of a state's let the head learn at its usual rate.
            vectors = self._task.sentence_pooling(encoded.states, encoded.mask)
            vectors = tf.math.l2_normalize(vectors, 1) * vectors.shape[1] ** 0.5
        return compare(vectors) if self._apart else vectors

    def _head_logits(self, summaries: tf.Tensor, training: bool = False) -> tf.Tensor:
        task = self._task
        return tf.cast(task.head(task.dropout(summaries, training=training)), tf.float32)

    # Windows.

    @property
    def _reads_windows(self) -> bool:
        return self._task.window < self._task.max_length

    @property
    def long_text_window(self) -> int:
        return self.options.long_text_window or self._task.window

    def windows(self, ids: tf.Tensor, segments: tf.Tensor) -> ReadingWindows:
        """Split padded `ids` and `segments` into what the encoder reads at once."""
        task = self._task
        separators = task.tokenizer.separators if task.takes_pairs else 0
        return split_into_windows(ids, segments, task.window, self.long_text_window, separators)

    def attention_input(
        self, shared: EncoderSignatures, ids: tf.Tensor, segments: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return each text's window that speaks most for its highest logit, features aside.

        Of a pair that is read apart, return only the first text.
        """

        def deciding() -> tuple[tf.Tensor, tf.Tensor]:
            windows = self.windows(ids, segments)
            logits = self._head_logits(self._summaries(shared.encode_layers, windows))
            chosen = deciding_windows(logits, windows.text, tf.shape(ids)[0])
            return tf.gather(windows.ids, chosen), tf.gather(windows.segments, chosen)

        shown = tf.cond(tf.shape(ids)[1] > self._task.window, deciding, lambda: (ids, segments))
        if not self._apart:
            return shown
        both_ids, both_segments = split_pairs(shown[0], shown[1], self._task.tokenizer)
        return both_ids[: tf.shape(ids)[0]], both_segments[: tf.shape(ids)[0]]
