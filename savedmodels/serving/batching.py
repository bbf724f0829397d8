"""Requests that wait for the same signature go to it as one batch."""

import asyncio
import concurrent.futures
import math
from collections.abc import Sequence
from time import monotonic

import numpy as np

from savedmodels.serving.limits import BusyError, count_rows, mixes_requests
from zoo_io.exports.by_length import BATCH_CHARACTERS, BATCH_SIZE
from zoo_io.exports.signatures import Arrays, LoadedSignature

PAUSE, LONGEST_WAIT = 0.001, 0.02  # seconds
MOST_WAITING = 4096  # parts of requests, for one signature


class QueuedRows:
    """One row of a request, or all of one that runs alone."""

    def __init__(self, inputs: Arrays, batch_size: int) -> None:
        self.inputs, self.rows, self.batch_size = inputs, count_rows(inputs), batch_size
        self.answer: asyncio.Future[Arrays] = asyncio.get_running_loop().create_future()
        texts = (text for one in inputs.values() if one.dtype == object for text in one)
        self.length = max(map(len, texts), default=0)
        # What the parts of a batch share.
        self.form = [one.shape[1:] if one.ndim else one.item() for one in inputs.values()]


class Batcher:
    """A batch is what came in while the last one ran, and what its clients send straight after.

    Where an output is padded to the longest row, a request runs alone, so that its answer does
    not depend on others.
    """

    def __init__(
        self, signature: LoadedSignature, pool: concurrent.futures.Executor, callers: int
    ) -> None:
        self._signature, self._pool, self._callers = signature, pool, callers
        self._mixes = mixes_requests(signature)
        self._waiting: list[QueuedRows] = []
        self._workers: list[asyncio.Task[None]] = []
        self._running = 0
        self._expected, self._until = 0, 0.0  # parts from clients just answered, and until when

    async def answer(self, inputs: Arrays, batch_size: int = BATCH_SIZE) -> Arrays:
        """If the caller is cancelled, or one row fails, the rows that still wait are dropped."""
        rows = count_rows(inputs)
        if len(self._waiting) > MOST_WAITING:
            raise BusyError("too many requests are waiting. Try again later.")
        pieces = [_rows_of(inputs, n, n + 1) for n in range(rows)] if self._mixes else [inputs]
        parts = [QueuedRows(one, batch_size) for one in pieces]
        self._waiting += parts
        self._expected = max(self._expected - len(parts), 0)
        self._workers = [one for one in self._workers if not one.done()]
        while len(self._workers) < self._callers:
            self._workers.append(asyncio.create_task(self._work()))
        try:
            return _joined(await asyncio.gather(*(part.answer for part in parts)))
        except BaseException:
            for part in parts:
                part.answer.cancel()
            self._waiting = [part for part in self._waiting if not part.answer.done()]
            raise

    async def _work(self) -> None:
        while self._waiting:
            if monotonic() > self._until:
                self._expected = 0
            if self._expected and len(self._waiting) < self._share():
                await asyncio.sleep(PAUSE)
                continue
            batch, started = self._next_batch(), monotonic()
            self._running += len(batch)
            await self._run(batch)
            self._running -= len(batch)
            self._expected += len(batch)
            self._until = monotonic() + min(monotonic() - started, LONGEST_WAIT)

    def _share(self) -> int:
        """One caller's share of the work."""
        load = len(self._waiting) + self._running + self._expected
        return min(math.ceil(load / self._callers), BATCH_SIZE)

    def _next_batch(self) -> list[QueuedRows]:
        """The oldest and those nearest to it in length, up to a share."""
        first, *others = self._waiting
        share = min(self._share(), first.batch_size)
        room = BATCH_CHARACTERS * first.batch_size // BATCH_SIZE
        alike = [part for part in others if self._mixes and part.form == first.form]
        batch, longest = [first], first.length
        for part in sorted(alike, key=lambda part: abs(part.length - first.length))[: share - 1]:
            longest = max(longest, part.length)
            if len(batch) * longest <= room:
                batch.append(part)
        taken = set(batch)
        self._waiting = [part for part in others if part not in taken]
        return batch

    async def _run(self, batch: Sequence[QueuedRows]) -> None:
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
        return dict(sorted(self._signature(**inputs).items()))


def _rows_of(arrays: Arrays, start: int, end: int) -> Arrays:
    return {name: one[start:end] if one.ndim else one for name, one in arrays.items()}


def _joined(several: Sequence[Arrays]) -> Arrays:
    if len(several) == 1:
        return dict(several[0])
    return {
        name: np.concatenate([one[name] for one in several]) if first.ndim else first
        for name, first in several[0].items()
    }
