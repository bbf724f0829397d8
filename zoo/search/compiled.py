"""Beam search under XLA: many steps to a call, and few shapes."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.loops import loop
from zoo.search.beam import Beams, BeamSearch, Hypotheses, put_rows, take_rows
from zoo.xla import ROWS, compiled, padded_to, rounded_down, rounded_up

ROOMS = tuple(16 << power for power in range(27))  # for the ids written, and what a state keeps


class CompiledSearch:
    """Gives the results of `search`, whose beam, length and penalty must be plain numbers.

    Steps run until the room is used up, or so many sentences are done that fewer `ROWS` will do.
    `start` takes a batch to `fixed` and the state, and `reserve` gives a state more room.
    """

    def __init__(
        self,
        search: BeamSearch,
        start: Callable[[tf.Tensor], tuple[Any, Any]],
        reserve: Callable[[Any, Any], Any],
    ) -> None:
        self.search, self.start, self.reserve = search, start, reserve

    def __call__(self, inputs: tf.Tensor, limits: tf.Tensor | None = None) -> Hypotheses:
        search, batch = self.search, tf.shape(inputs)[0]

        def body(position: tf.Tensor, rows: tf.Tensor, fixed: Any, beams: Any, results: Any) -> Any:
            position, beams = compiled(self._steps)(position, fixed, beams)
            ids = beams.finished.ids[:, :, : search.max_length]
            ids = padded_to(ids, search.max_length, 2, search.end_id)
            results = put_rows(results, rows, Hypotheses(ids, beams.finished.scores))
            rest = rows, fixed, beams
            more = tf.reduce_any(beams.goes_on)
            return (
                position,
                *tf.cond(more, lambda: self._regroup(position, *rest), lambda: rest),
                results,
            )

        fixed, beams = compiled(self._begin)(inputs, limits)
        start = (
            tf.constant(0),
            tf.range(batch),
            fixed,
            beams,
            search.nothing(batch, search.max_length),
        )
        return Hypotheses(*loop(lambda *all_: tf.reduce_any(all_[3].goes_on), body, start)[-1])

    def _begin(self, inputs: tf.Tensor, limits: tf.Tensor | None) -> tuple[Any, Beams]:
        fixed, state = self.start(inputs)
        return fixed, self.search.begin(
            tf.shape(inputs)[0], ROOMS[0], self.reserve(state, ROOMS[0]), limits
        )

    def _steps(self, position: tf.Tensor, fixed: Any, beams: Beams) -> tuple[tf.Tensor, Beams]:
        room, fewer = tf.shape(beams.live.ids)[2], rounded_down(tf.size(beams.goes_on) - 1, ROWS)
        return loop(
            lambda position, beams: (position < room) & (_open(beams) > fewer),
            lambda position, beams: (position + 1, self.search.advance(position, fixed, beams)),
            (position, beams),
        )

    def _regroup(self, position: tf.Tensor, rows: tf.Tensor, fixed: Any, beams: Beams) -> Any:
        """Return the open sentences, filled up with done ones, and with room for another step."""
        first = tf.math.top_k(tf.cast(beams.goes_on, tf.int32), rounded_up(_open(beams), ROWS))
        rows, fixed, beams = take_rows((rows, fixed, beams), first.indices)
        room = rounded_up(position + 1, ROOMS)
        live, finished = (
            hypotheses._replace(ids=padded_to(hypotheses.ids, room, 2, self.search.end_id))
            for hypotheses in (beams.live, beams.finished)
        )
        state = self.reserve(beams.state, room)
        return rows, fixed, beams._replace(live=live, finished=finished, state=state)


def _open(beams: Beams) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(beams.goes_on, tf.int32))
