"""Translating a text sentence by sentence in the graph, and putting the results together."""

from collections.abc import Callable

import tensorflow as tf

from zoo.loops import loop
from zoo.search.rules import IMPOSSIBLE
from zoo.tasks.decoding.signatures import Outputs
from zoo.text.sentences import Sentences, with_separator
from zoo_io.exports.by_length import BATCH_SIZE

MOST_SHOWN = 16  # sentences of a text in its attention weights


def write_by_sentence(write: Callable[[tf.Tensor], Outputs], sentences: Sentences) -> Outputs:
    """Return each text's best outputs, made of those that `write` finds for its sentences.

    Both have `text` and `score` [row, n_best], best first. A text scores the sum of its sentences.
    """
    lines, scores = _in_batches(write, sentences)
    start = with_separator(lines), scores, sentences.rows
    lines, scores, _ = loop(
        lambda _, __, rows: tf.reduce_any(rows[1:] == rows[:-1]), _join_neighbours, start
    )
    return {"text": tf.where(scores > IMPOSSIBLE, tf.strings.strip(lines), ""), "score": scores}


def _in_batches(
    write: Callable[[tf.Tensor], Outputs], sentences: Sentences
) -> tuple[tf.Tensor, tf.Tensor]:
    """Search sentences of similar length together, so few at once that memory stays bounded.

    A batch is as large as the caller's own if that is larger, so single sentences take one pass.
    """
    size = tf.maximum(tf.reduce_max(sentences.rows) + 1, BATCH_SIZE)
    count = tf.maximum((tf.size(sentences.rows) + size - 1) // size, 1)
    order = tf.math.top_k(tf.strings.length(sentences.text), tf.size(sentences.rows)).indices

    def next_batch(number: tf.Tensor, lines: tf.TensorArray, scores: tf.TensorArray) -> tuple:
        found = write(tf.gather(sentences.text, order[number * size : (number + 1) * size]))
        return number + 1, lines.write(number, found["text"]), scores.write(number, found["score"])

    empty = [
        tf.TensorArray(dtype, count, element_shape=[None, None], infer_shape=False)
        for dtype in (tf.string, tf.float32)
    ]
    _, lines, scores = tf.while_loop(
        lambda number, *_: number < count, next_batch, (0, *empty), parallel_iterations=1
    )
    places = tf.math.invert_permutation(order)
    return tf.gather(lines.concat(), places), tf.gather(scores.concat(), places)


def _join_neighbours(
    lines: tf.Tensor, scores: tf.Tensor, rows: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Halve the parts of each text: two neighbours' n-best lists become the n best of their joins.

    Joining one sentence after another would copy a long text once for each of its sentences.
    """
    parts, n_best = tf.unstack(tf.shape(scores), 2)
    left = tf.cast(tf.where(_places(rows) % 2 == 0)[:, 0], tf.int32)
    is_paired = tf.gather(tf.concat([rows, [-1]], 0), left + 1) == tf.gather(rows, left)
    # A part without a neighbour is joined to an extra row, whose only output is empty.
    right = tf.where(is_paired, left + 1, parts)
    lines = tf.concat([lines, tf.fill([1, n_best], "")], 0)
    scores = tf.concat([scores, tf.one_hot([0], n_best, 0.0, IMPOSSIBLE)], 0)

    # The i-th best joined to the j-th best is among the n best only if i × j ≤ n.
    ranks = tf.range(1, n_best + 1)
    choices = tf.unstack(tf.where(ranks[:, None] * ranks <= n_best), 2, axis=1)
    sides = list(zip((left, right), choices, strict=True))
    totals = [tf.gather(tf.gather(scores, side), choice, axis=1) for side, choice in sides]
    scores, best = tf.math.top_k(tf.add_n(totals), n_best)
    halves = [
        tf.gather(tf.gather(lines, side), tf.gather(choice, best), batch_dims=1)
        for side, choice in sides
    ]
    return tf.strings.join(halves), scores, tf.gather(rows, left)


def opening_sentences(sentences: Sentences, lengths: tf.Tensor, room: int) -> Sentences:
    """Keep each text's first sentence, and the next ones while their `lengths` fit in `room`."""
    places, before = _places(sentences.rows), tf.cumsum(lengths, exclusive=True)
    total = before + lengths - tf.gather(before, tf.range(tf.size(places)) - places)
    kept = tf.where((places == 0) | ((places < MOST_SHOWN) & (total <= room)))[:, 0]
    return Sentences(tf.gather(sentences.text, kept), tf.gather(sentences.rows, kept))


def joined_attention(outputs: Outputs, rows: tf.Tensor, most_tokens: int) -> Outputs:
    """Turn the `attention` outputs of sentences into those of their texts, whose `rows` are given.

    A text's tokens are those of its sentences in turn, and its weights are block-diagonal.
    """
    joined: Outputs = {}
    for kind in (name.removesuffix("_weights") for name in outputs if name.endswith("_weights")):
        queries, query_places = _in_turn(outputs[f"{kind}_queries"], rows, most_tokens)
        keys, key_places = _in_turn(outputs[f"{kind}_keys"], rows, most_tokens)
        # [sentence, query, layer, head, key] -> [text, query, layer, head, key of its sentence]
        weights = tf.transpose(outputs[f"{kind}_weights"], [0, 3, 1, 2, 4])
        weights = tf.gather_nd(weights, query_places)
        weights = tf.gather(weights, key_places[:, :, 1], axis=4, batch_dims=1)
        in_block = query_places[:, :, None, 0] == key_places[:, None, :, 0]
        in_block &= (queries != "")[:, :, None] & (keys != "")[:, None]
        weights = tf.where(in_block[:, None, None], tf.transpose(weights, [0, 2, 3, 1, 4]), 0.0)
        joined |= {f"{kind}_weights": weights, f"{kind}_queries": queries, f"{kind}_keys": keys}
    return joined


def _in_turn(tokens: tf.Tensor, rows: tf.Tensor, most: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Return each text's first `most` tokens, padded, and the (sentence, position) of each."""
    real = tf.cast(tf.where(tokens != ""), tf.int32)
    token_rows = tf.gather(rows, real[:, 0])
    slots = tf.stack([token_rows, _places(token_rows)], 1)
    shape = tf.reduce_max(tf.concat([slots, [[-1, 0]]], 0), 0) + 1
    places = tf.scatter_nd(slots, real + 1, tf.concat([shape, [2]], 0))[:, :most] - 1
    is_real, places = places[:, :, 0] >= 0, tf.maximum(places, 0)
    return tf.where(is_real, tf.gather_nd(tokens, places), ""), places


def _places(rows: tf.Tensor) -> tf.Tensor:
    """Number the items of each row from 0, given their sorted `rows`."""
    return tf.range(tf.size(rows)) - tf.searchsorted(rows, rows)
