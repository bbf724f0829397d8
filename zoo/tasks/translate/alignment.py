"""Attention as word alignments: reading them off the weights, and guiding the weights by them.

`words` [batch, time] hold the number of each piece's word, and -1 for special ids and padding.
"""

import tensorflow as tf

from zoo.architectures import Decoded

STRIDE = 2**15  # A batch holds the link from source word i to target word j as i × STRIDE + j.


def aligning_weights(decoded: Decoded, guided: bool) -> tf.Tensor:
    """[batch, target, source], from the last layer but one, which aligns best (Garg et al. 2019).

    It is the first head if that was guided, and else the mean of the heads.
    """
    heads = tf.cast(decoded.cross_weights["source"][-2:][0], tf.float32)
    return heads[:, 0] if guided else tf.reduce_mean(heads, 1)


def packed(pharaoh: tf.Tensor) -> tf.RaggedTensor:
    """Lines such as `0-0 2p1` -> [line, link]."""
    links = tf.strings.split(pharaoh)
    ends = tf.strings.split(tf.strings.regex_replace(links.values, r"\D", " ")).values
    ends = tf.reshape(tf.strings.to_number(ends, tf.int32), [-1, 2])
    return links.with_values(ends[:, 0] * STRIDE + ends[:, 1])


def guidance_loss(
    weights: tf.Tensor, links: tf.Tensor, source_words: tf.Tensor, target_words: tf.Tensor
) -> tf.Tensor:
    """-Σ A log weights, where a target piece's row of A is even over the pieces it is linked to.

    Chen et al. 2016. The result is [batch, target], and a piece without a link costs nothing.
    `links` are packed, and padded with -1.
    """

    def belongs(words: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:  # [batch, time, link]
        return tf.cast((words[:, :, None] == ends[:, None]) & (links[:, None] >= 0), tf.float32)

    source, target = belongs(source_words, links // STRIDE), belongs(target_words, links % STRIDE)
    linked = tf.minimum(tf.matmul(target, source, transpose_b=True), 1)
    wanted = tf.math.divide_no_nan(linked, tf.reduce_sum(linked, 2, keepdims=True))
    return -tf.reduce_sum(wanted * tf.math.log(weights + 1e-9), 2)


def links(weights: tf.Tensor, source_words: tf.Tensor, target_words: tf.Tensor) -> tf.Tensor:
    """Pharaoh lines that link each target word to the source word with the most of its weight."""
    source, target = (
        tf.one_hot(words, tf.maximum(tf.reduce_max(words), 0) + 1)
        for words in (source_words, target_words)
    )
    by_word = tf.matmul(target, tf.matmul(weights, source), transpose_a=True)
    best = tf.argmax(by_word, 2, tf.int32)
    ends = best, tf.broadcast_to(tf.range(tf.shape(best)[1]), tf.shape(best))
    spelt = tf.strings.join([tf.strings.as_string(end) for end in ends], "-")
    real = (tf.reduce_sum(target, 1) > 0) & tf.reduce_any(source_words >= 0, 1, keepdims=True)
    return tf.strings.strip(tf.strings.reduce_join(tf.where(real, spelt + " ", ""), 1))
