"""Telling the user about texts that are longer than a model reads."""

import contextlib
import contextvars
import dataclasses
import logging
from collections.abc import Iterable, Iterator

from zoo_io.errors import InputError

log = logging.getLogger(__name__)


@dataclasses.dataclass
class LengthTally:
    """How many examples were read, and how many of them were cut or left out."""

    max_length: int = 0
    read: int = 0
    kept: int = 0
    cut: int = 0
    first_left_out: str | None = None  # how it begins

    def report(self) -> None:
        """Say what was lost or, while another tally is `collecting`, add these counts to it."""
        if (collector := _COLLECTOR.get()) is not None:
            collector.max_length = self.max_length
            collector.read += self.read
            collector.kept += self.kept
            collector.cut += self.cut
            collector.first_left_out = collector.first_left_out or self.first_left_out
            return
        if self.max_length and not self.kept:
            raise InputError(
                f"none of the {self.read} examples fits in {self.max_length} tokens. "
                "Put one sentence on each line, or raise max_length."
            )
        if self.cut:
            log.warning(
                f"Cut {self.cut} of {self.read} examples to max_length, {self.max_length} tokens."
            )
        if self.first_left_out is not None:
            log.warning(
                f"Left out {self.read - self.kept} of {self.read} examples that are longer than "
                f"max_length, {self.max_length} tokens. The first begins {self.first_left_out!r}."
            )

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        """Count what this thread would report, so that data read in parts gets one message."""
        token = _COLLECTOR.set(self)
        try:
            yield
        finally:
            _COLLECTOR.reset(token)


_COLLECTOR = contextvars.ContextVar[LengthTally | None]("collector", default=None)


def warn_of_cuts(cut: Iterable[bool], max_length: int) -> None:
    """Name each text that a model has answered without reading it to its end."""
    marks = list(map(bool, cut))
    if _COLLECTOR.get() is not None:
        LengthTally(max_length, len(marks), len(marks), sum(marks)).report()
        return
    for number, is_cut in enumerate(marks, 1):
        if is_cut:
            log.warning(f"Text {number} is longer than {max_length} tokens, and was cut.")
