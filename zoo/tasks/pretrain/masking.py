"""Choosing and hiding the tokens that a masked language model must guess."""

from typing import Any, NamedTuple

import tensorflow as tf

from zoo.text import Tokenizer
from zoo.text.special import ROLES

SHARE = 0.15


class Masked(NamedTuple):
    ids: tf.Tensor  # what the model reads
    chosen: tf.Tensor  # bool: where it must guess


def never_masked(tokenizer: Tokenizer) -> list[int]:
    return [getattr(tokenizer, f"{role}_id") for role in ROLES]


def mask_tokens(ids: tf.Tensor, real: tf.Tensor, tokenizer: Tokenizer, seed: Any) -> Masked:
    """Choose 15% of each row's tokens, at least one, and none of the special ones.

    Of those 80% become the mask, 10% a random id, and 10% stay (Devlin et al. 2019). Chance here
    is a hash of the row and the seed, so it depends neither on the batch nor on the replica.
    """
    positions = tf.broadcast_to(tf.range(tf.shape(ids)[1]), tf.shape(ids))
    row = tf.reduce_sum(tf.where(real, _hash(ids, positions) % 2**40, 0), axis=1, keepdims=True)
    draw = _hash(positions, row, seed)

    maskable = real & tf.reduce_all(ids[:, :, None] != never_masked(tokenizer), axis=-1)
    count = tf.math.count_nonzero(maskable, axis=1, keepdims=True, dtype=tf.float32)
    quota = tf.cast(tf.maximum(tf.round(SHARE * count), 1), tf.int32)
    order = tf.where(maskable, tf.cast(draw % 2**20, tf.float32), 2.0**20)
    chosen = maskable & (tf.argsort(tf.argsort(order, stable=True)) < quota)

    tenth, any_id = draw // 2**20 % 10, tf.cast(draw // 2**30 % tokenizer.size, tf.int32)
    hidden = tf.where(tenth < 8, tokenizer.mask_id, tf.where(tenth == 8, any_id, ids))
    return Masked(tf.where(chosen, hidden, ids), chosen)


def _hash(first: tf.Tensor, *others: Any) -> tf.Tensor:
    """Return a number from 0 to 2⁶² for each element of `first`; the others broadcast to it."""
    shape = tf.shape(first)
    keys = [tf.broadcast_to(tf.cast(key, tf.int64), shape) for key in (first, *others)]
    digests = tf.fingerprint(tf.reshape(tf.stack(keys, axis=-1), [-1, len(keys)]))
    return tf.reshape(tf.bitcast(digests, tf.int64) % 2**62, shape)
