"""Requests that wait for the same signature go to it as one batch."""

import asyncio
import concurrent.futures
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from savedmodels.serving.protocol import Arrays
from zoo.data.by_length import BATCH_CHARACTERS, BATCH_SIZE
from zoo.errors import InputError

MOST_ROWS = 1024  # in a request
MOST_WAITING = 4096  # parts of requests, for one signature


class BusyError(RuntimeError):
    """Too much is waiting."""


class Part(NamedTuple):
    inputs: Arrays
    answer: "asyncio.Future[Arrays]"

    @property
    def rows(self) -> int:
        return _rows(self.inputs)

    @property
    def longest(self) -> int:
        texts = (one for one in self.inputs.values() if one.dtype == object)
        return max((len(text) for one in texts for text in one), default=0)

    @property
    def form(self) -> list[Any]:
        """What the parts of a batch share."""
        return [one.shape[1:] if one.ndim else one.item() for one in self.inputs.values()]


class Batcher:
    """Nothing waits for company: a batch is what came in while the last one ran.

    Where an output is padded to the longest row, a request runs alone, so that its answer does
    not depend on others.
    """

    def __init__(self, signature: Any, pool: concurrent.futures.Executor) -> None:
        self._signature, self._pool = signature, pool
        shapes = (one.shape[1:] for one in signature.structured_outputs.values())
        self._mixes = all(shape.is_fully_defined() for shape in shapes)
        self._waiting: list[Part] = []
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, inputs: Arrays) -> Arrays:
        rows, most = _rows(inputs), MOST_ROWS if self._mixes else BATCH_SIZE
        if rows > most:
            raise InputError(f"{rows:,} rows are more than this signature's limit of {most:,}.")
        if len(self._waiting) > MOST_WAITING:
            raise BusyError("too many requests are waiting. Try again later.")
        future: Callable[[], Any] = asyncio.get_running_loop().create_future
        pieces = [_rows_of(inputs, n, n + 1) for n in range(rows)] if self._mixes else [inputs]
        parts = [Part(one, future()) for one in pieces]
        self._waiting += parts
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return _joined(await asyncio.gather(*(part.answer for part in parts)))

    async def _work(self) -> None:
        while self._waiting:
            await self._run(self._next_batch())

    def _next_batch(self) -> list[Part]:
        first, *others = self._waiting
        batch, longest, self._waiting = [first], first.longest, []
        for part in others:
            fits = self._mixes and len(batch) < BATCH_SIZE and part.form == first.form
            if fits and len(batch) * max(longest, part.longest) <= BATCH_CHARACTERS:
                batch, longest = [*batch, part], max(longest, part.longest)
            else:
                self._waiting.append(part)
        return batch

    async def _run(self, batch: Sequence[Part]) -> None:
        """If a batch fails, each part runs alone, so that only the one at fault is refused."""
        inputs, start = _joined([part.inputs for part in batch]), 0
        try:
            outputs = await asyncio.get_running_loop().run_in_executor(
                self._pool, self._call, inputs
            )
        except Exception as error:
            for part in (one for one in batch if not one.answer.done()):
                if len(batch) > 1:
                    await self._run([part])
                else:
                    part.answer.set_exception(error)
            return
        for part in batch:
            if not part.answer.done():
                part.answer.set_result(_rows_of(outputs, start, start + part.rows))
            start += part.rows

    def _call(self, inputs: Arrays) -> Arrays:
        outputs = self._signature(**{name: tf.constant(one) for name, one in inputs.items()})
        return {name: outputs[name].numpy() for name in sorted(outputs)}


def _rows(arrays: Arrays) -> int:
    return next(len(one) for one in arrays.values() if one.ndim)


def _rows_of(arrays: Arrays, start: int, end: int) -> Arrays:
    return {name: one[start:end] if one.ndim else one for name, one in arrays.items()}


def _joined(several: Sequence[Arrays]) -> Arrays:
    return {
        name: np.concatenate([one[name] for one in several]) if first.ndim else first
        for name, first in several[0].items()
    }
