"""A run's progress, on standard error."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Self

import rich.console
import rich.progress

from training.store.progress import Point, Progress
from zoo_io.wording import duration

_whole: contextvars.ContextVar[rich.progress.Progress] = contextvars.ContextVar("whole")


def _new_bars(
    tick: Callable[[rich.progress.Progress], None] | None = None,
) -> rich.progress.Progress:
    class Bars(rich.progress.Progress):
        def get_renderables(self) -> Iterator[rich.console.RenderableType]:
            if tick:
                tick(self)
            yield from super().get_renderables()

    console = rich.console.Console(stderr=True, markup=False, highlight=False)
    return Bars(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TextColumn("{task.fields[status]}"),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not (console.is_terminal or console.is_jupyter),
    )


@contextlib.contextmanager
def whole_comparison(total_seconds: float, elapsed: Callable[[], float]) -> Iterator[None]:
    """Show one bar for all the time of a comparison. Each `Display` then has its bar below it."""

    def tick(bars: rich.progress.Progress) -> None:
        for task in bars.task_ids[:1]:
            left = f"at most {duration(max(total_seconds - elapsed(), 0))} left"
            bars.update(task, completed=min(elapsed() / total_seconds, 1), status=left)

    bars = _new_bars(tick)
    bars.add_task("all models", total=1, status="")
    token = _whole.set(bars)
    try:
        with contextlib.nullcontext() if bars.disable else bars:
            yield
    finally:
        _whole.reset(token)


class Display:
    """A bar with the time left in a terminal or notebook, and a line for each validation."""

    def __init__(self, name: str, label: str) -> None:
        self._name, self._label = name, label
        self._is_alone = _whole.get(None) is None
        self._bar = _new_bars() if self._is_alone else _whole.get()

    def __enter__(self) -> Self:
        self._task = self._bar.add_task(self._name, total=1, status="preparing")
        if self._is_alone:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.remove_task(self._task)
        if self._is_alone and not self._bar.disable:
            self._bar.stop()

    def doing(self, work: str) -> None:
        """Say what is done besides the training steps."""
        self._say(work)
        self._bar.update(self._task, completed=0, status=work)

    def counted(self, done: int, count: int) -> None:
        self._bar.update(self._task, completed=done / count, status=f"{done:,} of {count:,} texts")

    def fitted(self, validation: Point) -> None:
        loss = validation.get("calibrated_loss")  # Written answers have none.
        self._say(self._figures(validation | {"loss": loss}))

    def start(self, progress: Progress, share: float) -> None:
        if progress.start is not None and progress.steps == progress.start["step"]:
            doing = "extending" if progress.steps else "training"
            self._say(f"{doing} from {self._figures(progress.start)}")
        else:
            self._say(f"resuming from step {progress.steps}" if progress.steps else "training")
        self._bar.update(self._task, completed=share, status="compiling")

    def step(self, progress: Progress, share: float, loss: float) -> None:
        status = f"step {progress.steps}, loss {loss:.2f}, {_time_left(progress, share)}"
        self._bar.update(self._task, completed=share, status=status)

    def validated(self, progress: Progress, share: float) -> None:
        early = progress.stopped and share < 1
        outlook = "stopping early" if early else _time_left(progress, share)
        self._say(f"{self._figures(progress.curve[-1])}, {outlook}")

    def kept_start(self) -> None:
        self._say("no later weights validated better, so those that it started from are kept")

    def _figures(self, point: Point) -> str:
        score = format(point["score"], ".1f" if point["score"] >= 10 else "#.3g")
        step = f"step {point['step']}, " if "step" in point else ""
        loss = f"loss {point['loss']:.3f}, " if point["loss"] else ""
        return f"{step}validation {loss}{self._label} {score}"

    def exporting(self) -> None:
        self._say("exporting")
        self._bar.update(self._task, completed=1, status="exporting")

    def _say(self, text: str) -> None:
        self._bar.console.print(f"{self._name}: {text}", soft_wrap=True)


def _time_left(progress: Progress, share: float) -> str:
    seconds = progress.seconds - progress.origin["seconds"]
    if not seconds or not share:
        return "time left not known yet"
    return f"{duration(seconds * max(0, 1 - share) / share)} left"
