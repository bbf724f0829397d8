"""Beam search in the graph."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from zoo.loops import loop
from zoo.private_apis import is_compiling
from zoo.search.rules import IMPOSSIBLE, OutputRules
from zoo.search.top import best_candidates
from zoo.xla import InPlace

# (last ids [batch, beam], position, fixed, state) -> log-probabilities [batch, beam, ids], state
Step = Callable[[tf.Tensor, tf.Tensor, Any, Any], tuple[tf.Tensor, Any]]
# (ids so far [batch, beam, position], fixed, limits) -> which ids may follow, broadcast as above
Constraint = Callable[[tf.Tensor, Any, tf.Tensor], tf.Tensor]


class Hypotheses(NamedTuple):
    ids: tf.Tensor  # [batch, beam, length], filled up with the end id
    scores: tf.Tensor  # [batch, beam], best first

    def best(self, count: Any) -> "Hypotheses":
        return Hypotheses(self.ids[:, :count], self.scores[:, :count])


class Beams(NamedTuple):
    """Where the search of each sentence stands."""

    last: tf.Tensor  # the live hypotheses' latest ids
    live: Hypotheses  # scored by log-probability
    finished: Hypotheses  # scored with the length penalty
    goes_on: tf.Tensor  # bool [batch]
    limits: tf.Tensor  # [batch]: the most ids in each sentence's output
    state: Any


@dataclasses.dataclass(frozen=True)
class BeamSearch:
    """score = log-probability / ((5 + length) / 6) ^ length_penalty      (Wu et al. 2016)

    The length counts the end id, which is forced at `max_length`, or at a sentence's own lower
    limit. A hypothesis that ends among the `beam` best candidates of a step is set aside, and its
    place goes to one that goes on. A sentence is done once `beam` hypotheses have ended, and the
    best of them scores above every live one. So its result does not depend on its neighbours, and
    beam 1 is greedy. Where fewer than `beam` sequences exist, the rest score -inf.
    """

    step: Step
    beam: Any
    start_id: Any
    end_id: Any
    max_length: Any
    length_penalty: Any
    constraint: Constraint | None = None
    open_ended: bool = False  # Then a forced end costs nothing: the text is merely cut off.
    rules: OutputRules = dataclasses.field(default_factory=OutputRules)

    def nothing(self, batch: Any, length: Any) -> Hypotheses:
        shape = [batch, self.beam]
        return Hypotheses(tf.fill([*shape, length], self.end_id), tf.fill(shape, IMPOSSIBLE))

    def begin(self, batch: Any, length: Any, state: Any, limits: tf.Tensor | None) -> Beams:
        nothing = self.nothing(batch, length)
        # All hypotheses start out the same, so only one may be extended.
        only_first = tf.where(tf.range(self.beam) == 0, 0.0, nothing.scores)
        last, live = tf.fill([batch, self.beam], self.start_id), Hypotheses(nothing.ids, only_first)
        longest = tf.fill([batch], self.max_length)
        limits = longest if limits is None else tf.minimum(limits, longest)
        return Beams(last, live, nothing, tf.fill([batch], True), limits, state)

    def next_scores(self, position: tf.Tensor, fixed: Any, beams: Beams) -> tuple[tf.Tensor, Any]:
        """Return the log-probabilities of the ids that may follow, and the next state."""
        log_probs, state = self.step(beams.last, position, fixed, beams.state)
        is_end = tf.range(tf.shape(log_probs)[-1]) == self.end_id
        has_room = position + 1 < self.max_length
        allowed = is_end | has_room
        if self.constraint is not None:
            allowed &= self.constraint(beams.live.ids[:, :, :position], fixed, beams.limits)
        if self.open_ended:
            log_probs = tf.where(has_room, log_probs, 0.0)
        log_probs += tf.where(allowed, 0.0, IMPOSSIBLE)
        log_probs = self.rules.apply(log_probs, beams.live.ids, position, beams.limits, self.end_id)
        must_end = has_room & (position + 1 >= beams.limits)

        def ended() -> tf.Tensor:
            return tf.where(must_end[:, None, None] & ~is_end, IMPOSSIBLE, log_probs)

        if is_compiling():  # XLA fuses this mask with the others. Without XLA it is rarely needed.
            return ended(), state
        return tf.cond(tf.reduce_any(must_end), ended, lambda: log_probs), state

    def advance(self, position: tf.Tensor, fixed: Any, beams: Beams) -> Beams:
        """Take one step. A sentence that is done keeps its finished hypotheses."""
        beam, live = self.beam, beams.live
        log_probs, state = self.next_scores(position, fixed, beams)

        # At most `beam` candidates end, so twice as many always leave `beam` that go on.
        so_far = live.scores[:, : tf.shape(log_probs)[1]]
        totals, parents, tokens = best_candidates(so_far, log_probs, 2 * beam)
        ends = tokens == self.end_id
        penalty = tf.pow((6.0 + tf.cast(position, tf.float32)) / 6.0, self.length_penalty)

        ended = Hypotheses(
            _pick(live.ids, parents[:, :beam]),
            tf.where(ends & beams.goes_on[:, None], totals / penalty, IMPOSSIBLE)[:, :beam],
        )
        both = Hypotheses(*(tf.concat(two, 1) for two in zip(beams.finished, ended, strict=True)))
        scores, best = tf.math.top_k(both.scores, beam)
        finished = Hypotheses(_pick(both.ids, best), scores)

        scores, best = tf.math.top_k(tf.where(ends, IMPOSSIBLE, totals), beam)
        last, parents = _pick(tokens, best), _pick(parents, best)
        here = tf.range(tf.shape(live.ids)[2]) == position
        live = Hypotheses(tf.where(here, last[:, :, None], _pick(live.ids, parents)), scores)
        # Unlikely hypotheses may be the first to end, so their number alone is not enough.
        to_beat = tf.where(finished.scores[:, -1] > IMPOSSIBLE, finished.scores[:, 0], IMPOSSIBLE)
        goes_on = beams.goes_on & (scores[:, 0] / penalty > to_beat)
        return Beams(last, live, finished, goes_on, beams.limits, _reordered(state, parents))

    def run(
        self, fixed: Any, state: Any, batch: Any, limits: tf.Tensor | None = None
    ) -> Hypotheses:
        """Return the `beam` best sequences of each sentence, which leaves the batch when done.

        `limits` [batch] has the most ids in each sentence's output, with the end id.
        """

        def body(position: tf.Tensor, rows: tf.Tensor, fixed: Any, beams: Any, results: Any) -> Any:
            beams = self.advance(position, fixed, beams)

            def retire() -> tuple[Any, ...]:
                kept = take_rows((rows, fixed, beams), tf.where(beams.goes_on)[:, 0])
                return *kept, put_rows(results, rows, beams.finished)

            all_go_on = tf.reduce_all(beams.goes_on)
            return position + 1, *tf.cond(all_go_on, lambda: (rows, fixed, beams, results), retire)

        beams = self.begin(batch, self.max_length, state, limits)
        start = tf.constant(0), tf.range(batch), fixed, _first_only(beams), beams.finished
        return Hypotheses(*loop(lambda _, rows, *__: tf.size(rows) > 0, body, start)[-1])


def beam_search(step: Step, fixed: Any, state: Any, *, batch: Any, **rules: Any) -> Hypotheses:
    return BeamSearch(step, **rules).run(fixed, state, batch)


def take_rows(tensors: Any, rows: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda one: tf.gather(one, rows), tensors)


def put_rows(results: Hypotheses, rows: tf.Tensor, found: Hypotheses) -> Hypotheses:
    pairs = zip(results, found, strict=True)
    return Hypotheses(*(tf.tensor_scatter_nd_update(old, rows[:, None], new) for old, new in pairs))


def _first_only(beams: Beams) -> Beams:
    """Give the first step one row a sentence. Picking the parents then widens it to the beam."""
    floats = (tensor for tensor in tf.nest.flatten(beams.state) if tensor.dtype.is_floating)
    if any(tensor.shape.rank == 2 for tensor in floats):  # `loop` keeps their last size as it is.
        return beams
    last, ids, state = tf.nest.map_structure(
        lambda tensor: tensor[:, :1], (beams.last, beams.live.ids, beams.state)
    )
    return beams._replace(last=last, live=beams.live._replace(ids=ids), state=state)


def _reordered(state: Any, parents: tf.Tensor) -> Any:
    if isinstance(state, InPlace):
        return state._replace(own=_reordered(state.own, parents))
    return tf.nest.map_structure(lambda one: _pick(one, parents), state)


def _pick(tensor: tf.Tensor, hypotheses: tf.Tensor) -> tf.Tensor:
    return tf.gather(tensor, hypotheses, batch_dims=1)
