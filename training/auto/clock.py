"""The time of a comparison that has a total."""

import contextlib
import math
from collections.abc import Iterator
from time import monotonic


class Clock:
    """Counts from `started`, a value of `time.monotonic`, on top of the seconds `spent` before."""

    def __init__(self, total_minutes: float | None, started: float, spent: float = 0.0) -> None:
        self.total = math.inf if total_minutes is None else 60 * total_minutes
        self._zero = started - spent
        self._paused_at: float | None = None

    def elapsed(self) -> float:
        return (monotonic() if self._paused_at is None else self._paused_at) - self._zero

    def left(self) -> float:
        return self.total - self.elapsed()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out the time of a download, or of work that an earlier command has paid for."""
        paused_at = self._paused_at = monotonic()
        try:
            yield
        finally:
            self._zero += monotonic() - paused_at
            self._paused_at = None
