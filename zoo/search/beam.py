"""Beam search in the graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from zoo.search.top import best_candidates

IMPOSSIBLE = float("-inf")

# (last ids [batch, beam], position, fixed, state) -> log-probabilities [batch, beam, ids], state
Step = Callable[[tf.Tensor, tf.Tensor, Any, Any], tuple[tf.Tensor, Any]]
# (ids so far [batch, beam, position], fixed) -> which ids may follow, broadcast to the above
Constraint = Callable[[tf.Tensor, Any], tf.Tensor]


class Hypotheses(NamedTuple):
    ids: tf.Tensor  # [batch, beam, length]
    scores: tf.Tensor  # [batch, beam], best first


class _Open(NamedTuple):
    """The sentences that are still being searched."""

    rows: tf.Tensor  # their places in the batch
    live: Hypotheses  # begin with the start id; scored by log-probability
    finished: Hypotheses  # scored with the length penalty
    fixed: Any
    state: Any


def beam_search(
    step: Step,
    fixed: Any,
    state: Any,
    *,
    batch: Any,
    beam: Any,
    start_id: int,
    end_id: int,
    max_length: Any,
    length_penalty: Any,
    constraint: Constraint | None = None,
) -> Hypotheses:
    """The `beam` best sequences of each sentence, filled to `max_length` with `end_id`.

        score = log-probability / ((5 + length) / 6) ^ length_penalty      (Wu et al. 2016)

    The length counts the end id, which is forced after `max_length - 1` others. A hypothesis
    that ends among the `beam` best candidates of a step is set aside, and its place goes to one
    that goes on. A sentence leaves the batch once `beam` finished hypotheses score above every
    live one, so its result does not depend on its neighbours, and beam 1 is greedy. Where fewer
    than `beam` sequences exist, the rest score -inf.
    """

    def advance(position: tf.Tensor, search: _Open, results: Hypotheses) -> tuple[Any, ...]:
        live = search.live
        log_probs, state = step(live.ids[:, :, -1], position, search.fixed, search.state)
        size = tf.shape(log_probs)[-1]
        allowed = (tf.range(size) == end_id) | (position + 1 < max_length)
        if constraint is not None:
            allowed &= constraint(live.ids[:, :, 1:], search.fixed)
        log_probs += tf.where(allowed, 0.0, IMPOSSIBLE)

        # At most `beam` candidates end, so twice as many always leave `beam` that go on.
        totals, parents, tokens = best_candidates(live.scores, log_probs, 2 * beam)
        ids = tf.concat([_pick(live.ids, parents), tokens[:, :, None]], axis=2)
        ends = tokens == end_id
        penalty = tf.pow((6.0 + tf.cast(position, tf.float32)) / 6.0, length_penalty)

        ended = Hypotheses(
            tf.pad(
                ids[:, :beam, 1:],
                [[0, 0], [0, 0], [0, max_length - position - 1]],
                constant_values=end_id,
            ),
            tf.where(ends, totals / penalty, IMPOSSIBLE)[:, :beam],
        )
        both = Hypotheses(
            *(tf.concat(pair, 1) for pair in zip(search.finished, ended, strict=True))
        )
        scores, best = tf.math.top_k(both.scores, beam)
        finished = Hypotheses(_pick(both.ids, best), scores)

        scores, best = tf.math.top_k(tf.where(ends, IMPOSSIBLE, totals), beam)
        live = Hypotheses(_pick(ids, best), scores)
        state = tf.nest.map_structure(lambda one: _pick(one, _pick(parents, best)), state)

        search = _Open(search.rows, live, finished, search.fixed, state)
        goes_on = live.scores[:, 0] / penalty > finished.scores[:, -1]
        search, results = tf.cond(
            tf.reduce_all(goes_on),
            lambda: (search, results),
            lambda: _retire(search, results, goes_on),
        )
        return position + 1, search, results

    nothing = Hypotheses(
        tf.fill([batch, beam, max_length], end_id), tf.fill([batch, beam], IMPOSSIBLE)
    )
    # All hypotheses start out the same, so only one may be extended.
    only_first = tf.tile(tf.one_hot([0], beam, 0.0, IMPOSSIBLE), [batch, 1])
    live = Hypotheses(tf.fill([batch, beam, 1], start_id), only_first)
    loop = (tf.constant(0), _Open(tf.range(batch), live, nothing, fixed, state), nothing)
    _, _, results = tf.while_loop(
        lambda position, search, results: tf.size(search.rows) > 0,
        lambda *loop: tf.nest.map_structure(_same_layout, advance(*loop), loop),
        loop,
        shape_invariants=tf.nest.map_structure(_layout, loop),
    )
    return Hypotheses(*results)


def _retire(search: _Open, results: Hypotheses, goes_on: tf.Tensor) -> tuple[_Open, Hypotheses]:
    """Write out the sentences that are done, and keep the others."""
    done, kept = tf.where(~goes_on)[:, 0], tf.where(goes_on)[:, 0]
    rows = tf.gather(search.rows, done)[:, None]
    results = tf.nest.map_structure(
        lambda result, found: tf.tensor_scatter_nd_update(result, rows, tf.gather(found, done)),
        results,
        search.finished,
    )
    return tf.nest.map_structure(lambda one: tf.gather(one, kept), search), results


def _pick(tensor: tf.Tensor, hypotheses: tf.Tensor) -> tf.Tensor:
    return tf.gather(tensor, hypotheses, batch_dims=1)


def _layout(tensor: tf.Tensor) -> tf.TensorShape:
    """What a loop variable keeps: its rank, and the width of vectors, which layers need to know."""
    shape: list[int | None] = [None] * tensor.shape.rank
    if tensor.dtype.is_floating and tensor.shape.rank > 1:
        shape[-1] = tensor.shape[-1]
    return tf.TensorShape(shape)


def _same_layout(new: tf.Tensor, old: tf.Tensor) -> tf.Tensor:
    return tf.ensure_shape(new, _layout(old))
