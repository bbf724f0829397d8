"""Holding Ctrl-C and SIGTERM back while a model is between two states."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any, Self


class Signals:
    """A signal does what it did before, but not while `held`; then it is `pending`.

    One that would have killed the process raises `SystemExit`, so that there is time to save.
    """

    def __init__(self) -> None:
        self.held = False
        self.pending = 0
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._before[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        if kind is None:
            self._deliver()

    @contextlib.contextmanager
    def allowed(self) -> Iterator[None]:
        before, self.held = self.held, False
        try:
            self._deliver()
            yield
        finally:
            self.held = before

    def _receive(self, number: int, frame: object) -> None:
        self.pending = number
        if not self.held:
            self._deliver()

    def _deliver(self) -> None:
        number, self.pending = self.pending, 0
        if number and callable(self._before[number]):
            self._before[number](number, None)
        elif number:
            raise SystemExit(128 + number)
