"""What a search may not write, whatever the model thinks of it."""

from typing import NamedTuple

import tensorflow as tf

IMPOSSIBLE = float("-inf")


class OutputRules(NamedTuple):
    """Their shapes do not depend on the position, so they compile under XLA."""

    no_repeat_ngram: int = 0  # No run of so many ids occurs twice (Paulus et al. 2018).
    min_length: int = 0  # in ids, with the end id
    forced_id: int | None = None  # the first of every output

    def apply(
        self,
        log_probs: tf.Tensor,
        ids: tf.Tensor,
        position: tf.Tensor,
        limits: tf.Tensor,
        end_id: int,
    ) -> tf.Tensor:
        """Rule out some of log_probs [batch, beam, id], after the first `position` of `ids`.

        An output that has reached its limit may always end.
        """
        if self.no_repeat_ngram:
            log_probs = _without_repeats(log_probs, ids, position, self.no_repeat_ngram)
        if self.min_length < 2 and self.forced_id is None:
            return log_probs
        every = tf.range(tf.shape(log_probs)[2])
        banned = (every == end_id) & (position + 1 < self.min_length)
        if self.forced_id is not None:
            banned |= (every != self.forced_id) & (position == 0)
        return tf.where(banned & (position + 1 < limits)[:, None, None], IMPOSSIBLE, log_probs)


def _without_repeats(
    log_probs: tf.Tensor, ids: tf.Tensor, position: tf.Tensor, size: int
) -> tf.Tensor:
    """Rule out the last id of each earlier n-gram that begins with the latest `size` - 1 ids."""
    batch, beam, length = tf.unstack(tf.shape(ids), 3)
    starts = tf.range(length)

    def at(places: tf.Tensor) -> tf.Tensor:
        return tf.gather(ids, tf.clip_by_value(places, 0, length - 1), axis=2)

    repeats = tf.broadcast_to(starts + size <= position, tf.shape(ids))
    for offset in range(size - 1):
        repeats &= at(starts + offset) == at(tf.reshape(position - size + 1 + offset, [1]))
    rows = tf.reshape(tf.range(batch * beam), [batch, beam, 1]) * tf.shape(log_probs)[2]
    places = tf.reshape(rows + at(starts + size - 1), [-1, 1])
    costs = tf.reshape(tf.where(repeats, IMPOSSIBLE, 0.0), [-1])
    lowered = tf.tensor_scatter_nd_add(tf.reshape(log_probs, [-1]), places, costs)
    return tf.ensure_shape(tf.reshape(lowered, tf.shape(log_probs)), log_probs.shape)
