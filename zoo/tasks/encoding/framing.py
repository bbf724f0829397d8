"""From texts to the ids that an encoder reads: a prompt, the special tokens and the segments."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from zoo.layers.sentence_pooling import SentenceOptions, SentencePooling
from zoo.text import Tokenizer


def prompted_ids(
    tokenizer: Tokenizer, text: tf.Tensor, sentence: SentenceOptions | None
) -> tf.RaggedTensor:
    """Return each text's ids, after the prompt and the lower-casing of a sentence encoder."""
    if sentence is not None:
        text = tf.strings.join([sentence.prompt, text]) if sentence.prompt else text
        text = tf.strings.lower(text, "utf-8") if sentence.lower_case else text
    return tokenizer.encode(text)


def sentence_pooling(
    tokenizer: Tokenizer, sentence: SentenceOptions | None
) -> SentencePooling | None:
    """Return a sentence encoder's pooling, which may leave out the start token and the prompt."""
    if sentence is None:
        return None
    if sentence.pools_prompt or not sentence.prompt:
        return SentencePooling(sentence)
    prompt = prompted_ids(tokenizer, tf.constant([""]), sentence)
    return SentencePooling(sentence, skipped=1 + int(prompt.row_lengths()[0]))


def frame(tokenizer: Tokenizer, sides: Sequence[tf.RaggedTensor], limit: int) -> dict[str, Any]:
    """[start] A [end], or [start] A [end] B [end]: ragged `ids` and `segments`, and `cut`.

    The longer side of a pair is cut first.
    """
    rows = sides[0].nrows()
    first = sides[0].row_lengths()
    second = sides[1].row_lengths() if sides[1:] else tf.zeros_like(first)
    between = tokenizer.separators if sides[1:] else 0
    room = limit - 2 - between
    kept = tf.minimum(first, tf.maximum(room - second, (room + 1) // 2))

    def marks(number: int, count: int) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.fill([rows, count], number), tf.ones([rows, count], tf.bool)

    def words(side: tf.RaggedTensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        width = tf.maximum(tf.reduce_max(lengths), 0)
        return side.to_tensor(shape=[rows, width]), tf.sequence_mask(lengths, width)

    parts = [marks(tokenizer.start_id, 1), words(sides[0], kept), marks(tokenizer.end_id, 1)]
    if sides[1:]:
        parts.append(marks(tokenizer.end_id, between - 1))
        parts += [words(sides[1], tf.minimum(second, room - kept)), marks(tokenizer.end_id, 1)]
    ids, real = (tf.concat(columns, axis=1) for columns in zip(*parts, strict=True))
    segments = tf.concat([tf.zeros_like(one) + n // 3 for n, (one, _) in enumerate(parts)], 1)
    framed = tf.RaggedTensor.from_row_lengths(
        ids[real], tf.math.count_nonzero(real, axis=1), validate=False
    )
    cut = first + second > room
    return {"ids": framed, "segments": framed.with_values(segments[real]), "cut": cut}
