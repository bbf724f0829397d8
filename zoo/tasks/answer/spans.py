"""Reading a context in overlapping windows, and choosing the best span among them."""

from typing import Any, NamedTuple

import tensorflow as tf

from zoo.tasks.encoding import framing
from zoo.text import Tokenizer
from zoo.text.offsets import Located, locate_tokens, locate_words
from zoo_io.defaults import ANSWER_OVERLAP
from zoo_io.text.raw_words import SMALLEST_WORD

RULED_OUT = -1e9  # a logit


class Windows(NamedTuple):
    """Each window is [start] question [end] a stretch of the context [end]."""

    framed: dict[str, Any]  # ragged `ids` and `segments`
    example: tf.Tensor  # [window]
    offset: tf.Tensor  # [window]: the place of the stretch's first token in the window
    first: tf.Tensor  # [window]: that token's number among all of `tokens`
    length: tf.Tensor  # [window]: of the stretch
    tokens: Located  # of the contexts


def question_room(window: int) -> int:
    """Return the most tokens of a question that are read."""
    return (window - 4) // 2


def split_context(
    tokenizer: Tokenizer, question: tf.Tensor, context: tf.Tensor, window: int
) -> Windows:
    asked = tokenizer.encode(question)[:, : question_room(window)]
    tokens = locate_tokens(tokenizer, context)
    offset, lengths = 1 + asked.row_lengths() + tokenizer.separators, tokens.parts.row_lengths()
    room = window - 1 - offset
    stride = room - tf.minimum(room // 2, window // ANSWER_OVERLAP)
    numbers = tf.ragged.range(1 + (tf.maximum(lengths - room, 0) + stride - 1) // stride)
    example = numbers.value_rowids()
    skipped = numbers.values * tf.gather(stride, example)
    first = tf.gather(tokens.parts.row_starts(), example) + skipped
    length = tf.minimum(tf.gather(lengths, example) - skipped, tf.gather(room, example))
    stretches = tf.gather(tokens.parts.values, tf.ragged.range(first, first + length))
    framed = framing.frame(tokenizer, [tf.gather(asked, example), stretches], window)
    by_window = example, tf.gather(offset, example), first, length
    example, offset, first, length = (tf.cast(one, tf.int32) for one in by_window)
    ids = {name: framed[name] for name in ("ids", "segments")}
    return Windows(ids, example, offset, first, length, tokens)


def span_log_probabilities(logits: tf.Tensor, offset: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
    """Normalise [window, time, start or end] over the context and the first token.

    The first token stands for "not in this window".
    """
    place = tf.range(tf.shape(logits)[1]) - offset[:, None]
    allowed = ((place >= 0) & (place < length[:, None])) | (place == -offset[:, None])
    return tf.nn.log_softmax(tf.where(allowed[:, :, None], logits, RULED_OUT), axis=1)


def answer_places(windows: Windows, start: tf.Tensor, end: tf.Tensor) -> tf.Tensor:
    """Return [window, 2]: the first and last token of each example's span of characters.

    They are 0 in a window that does not hold all of it, or if `start` is negative.
    """
    tokens, rows = windows.tokens, windows.tokens.parts.value_rowids()
    numbers, count = tf.range(tf.size(rows)), tf.size(start)
    within = (tokens.ends > tf.gather(start, rows)) & (tokens.starts < tf.gather(end, rows))
    edges = [
        reduce(numbers[within], rows[within], count)
        for reduce in (tf.math.unsorted_segment_min, tf.math.unsorted_segment_max)
    ]
    found = tf.gather(tf.stack(edges, 1), windows.example)
    places = found - windows.first[:, None]
    is_held = (found[:, 1] >= 0) & (places[:, 0] >= 0) & (places[:, 1] < windows.length)
    return tf.where(is_held[:, None], places + windows.offset[:, None], 0)


def best_answers(
    windows: Windows, logits: tf.Tensor, context: tf.Tensor, longest: int, abstains: bool
) -> dict[str, tf.Tensor]:
    """Return each example's likeliest span of at most `longest` tokens, widened to whole words.

    If it `abstains`, there is none where every window finds "not here" likelier than that span.
    """
    count, time = tf.size(context), tf.shape(logits)[1]
    log_probs = span_log_probabilities(logits, windows.offset, windows.length)
    nothing = tf.math.unsorted_segment_min(
        tf.reduce_sum(log_probs[:, 0], 1), windows.example, count
    )
    starts = tf.where(tf.range(time) == 0, RULED_OUT, log_probs[:, :, 0])
    ends = tf.pad(log_probs[:, :, 1], [[0, 0], [0, longest]], constant_values=RULED_OUT)
    spans = starts[:, :, None] + tf.gather(
        ends, tf.range(time)[:, None] + tf.range(longest), axis=1
    )
    spans = tf.reshape(spans, [-1, time * longest])
    scores, choices = tf.reduce_max(spans, 1), tf.argmax(spans, 1, tf.int32)

    score = tf.math.unsorted_segment_max(scores, windows.example, count)
    numbers = tf.range(tf.size(scores))
    is_best = ~(scores < tf.gather(score, windows.example))
    window = tf.math.unsorted_segment_min(numbers[is_best], windows.example[is_best], count)
    choice = tf.gather(choices, window)
    token = tf.gather(windows.first - windows.offset, window) + choice // longest
    is_found = (score > RULED_OUT / 2) & ((score >= nothing) | (not abstains))

    def character(places: tf.Tensor, token: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.concat([[-1], places], 0), tf.where(is_found, token + 1, 0))

    context = tf.strings.unicode_transcode(context, "UTF-8", "UTF-8")
    start = character(windows.tokens.starts, token)
    end = character(windows.tokens.ends, token + choice % longest)
    start, end = _widened(locate_words(context, SMALLEST_WORD), start, end)
    return {
        "answer": tf.strings.substr(context, tf.maximum(start, 0), end - start, "UTF8_CHAR"),
        "start": start,
        "end": end,
        "score": tf.exp(tf.where(is_found, score, nothing)),
    }


def _widened(words: Located, start: tf.Tensor, end: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    rows, count = words.parts.value_rowids(), tf.size(start)
    touched = (words.ends > tf.gather(start, rows)) & (words.starts < tf.gather(end, rows))
    first = tf.math.unsorted_segment_min(words.starts[touched], rows[touched], count)
    last = tf.math.unsorted_segment_max(words.ends[touched], rows[touched], count)
    return tf.minimum(first, start), tf.maximum(last, end)
