"""Reading a long text in windows, and pooling the windows' logits into one answer."""

from typing import NamedTuple

import tensorflow as tf

from zoo_io.defaults import WINDOW_OVERLAP


class ReadingWindows(NamedTuple):
    """Each text's windows follow one another. A text that is read whole is one window."""

    ids: tf.Tensor  # [window, time]
    segments: tf.Tensor  # [window, time], -1 at padding, where the ids mean nothing
    text: tf.Tensor  # [window]: the number of the text that it comes from


def split_into_windows(
    ids: tf.Tensor, segments: tf.Tensor, whole: int, size: int, separators: int
) -> ReadingWindows:
    """Split framed texts [batch, time], padded at the end, into windows of at most `size` ids.

    A row of at most `whole` ids stays whole. It is [start] A [end] if `separators` is 0, and else
    the pair [start] A [end]×`separators` B [end]. Each window has that frame too. A text's windows
    are equally long and evenly spaced. Of a pair, a text that needs at most half of the room is
    whole in every window; two long texts advance side by side.
    """
    ids, segments = tf.cast(ids, tf.int32), tf.cast(segments, tf.int32)
    return tf.cond(
        tf.shape(ids)[1] <= whole,
        lambda: ReadingWindows(ids, segments, tf.range(tf.shape(ids)[0])),
        lambda: _split(ids, segments, whole, size, separators),
    )


def _split(
    ids: tf.Tensor, segments: tf.Tensor, whole: int, size: int, separators: int
) -> ReadingWindows:
    frame = 2 + separators
    first = tf.math.count_nonzero(segments == 0, 1, dtype=tf.int32) - 2
    second = tf.math.count_nonzero(segments == 1, 1, dtype=tf.int32) - separators
    room = tf.where(first + second + frame <= whole, whole, size) - frame
    first_room = tf.minimum(first, tf.maximum(room - second, (room + 1) // 2))
    first_count, first_span = _spans(first, first_room)
    second_count, second_span = _spans(second, room - first_room)
    counts = tf.maximum(first_count, second_count)
    numbers = tf.ragged.range(counts, row_splits_dtype=tf.int32)
    text = numbers.value_rowids()

    def by_window(by_text: tf.Tensor) -> tf.Tensor:
        return tf.gather(by_text, text)[:, None]

    def skipped(length: tf.Tensor, span: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return how many of a side's tokens lie before each window's span, and after it."""
        outside = tf.cast(by_window(length - span), tf.int64)
        last = tf.cast(tf.maximum(by_window(counts) - 1, 1), tf.int64)
        before = outside * tf.cast(numbers.values[:, None], tf.int64) // last
        return tf.cast(before, tf.int32), tf.cast(outside - before, tf.int32)

    # A window is its row without those four stretches, so its places jump over each of them.
    first_end = 1 + by_window(first_span)
    second_start = first_end + separators
    second_end = second_start + by_window(second_span)
    stretches = (*skipped(first, first_span), *skipped(second, second_span))
    time = tf.range(tf.maximum(tf.reduce_max(second_end), 0) + 1)
    places = time
    for start, stretch in zip((1, first_end, second_start, second_end), stretches, strict=True):
        places += tf.where(time >= start, stretch, 0)
    real = time <= second_end
    places = tf.where(real, places, 0) + text[:, None] * tf.shape(ids)[1]
    window_ids, window_segments = (
        tf.gather(tf.reshape(rows, [-1]), places) for rows in (ids, segments)
    )
    return ReadingWindows(window_ids, tf.where(real, window_segments, -1), text)


def _spans(lengths: tf.Tensor, room: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return how many overlapping spans of at most `room` cover each length, and their size."""
    overlap = tf.cast(tf.cast(room, tf.float32) * WINDOW_OVERLAP, tf.int32)
    stride = tf.maximum(room - overlap, 1)
    counts = 1 + (tf.maximum(lengths - room, 0) + stride - 1) // stride
    return counts, (lengths + (counts - 1) * overlap + counts - 1) // counts


def log_mean_exp(logits: tf.Tensor, text: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """z = log mean exp(zᵂ) over each text's windows: [window, label] -> [texts, label].

    This is a smooth maximum, so one window with strong evidence outweighs many without any
    (Pinheiro and Collobert 2015). Its softmax is a weighted mean of the windows' probabilities,
    so it also suits a head that was trained on short texts. One window's logits stay as they are.
    """
    highest = tf.stop_gradient(tf.math.unsorted_segment_max(logits, text, texts))
    relative = tf.exp(logits - tf.gather(highest, text))
    return highest + tf.math.log(tf.math.unsorted_segment_mean(relative, text, texts))


POOLINGS = {"log-mean-exp": log_mean_exp, "mean": tf.math.unsorted_segment_mean}


def deciding_windows(logits: tf.Tensor, text: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """Return the number of each text's window that speaks most for the text's highest logit."""
    labels = tf.argmax(log_mean_exp(logits, text, texts), axis=1)
    support = tf.gather(logits, tf.gather(labels, text), batch_dims=1)
    is_most = support >= tf.gather(tf.math.unsorted_segment_max(support, text, texts), text)
    numbers = tf.range(tf.size(text))
    return tf.math.unsorted_segment_min(tf.where(is_most, numbers, tf.size(text) - 1), text, texts)
