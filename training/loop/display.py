"""A run's progress, on standard error."""

from typing import Self

import rich.console
import rich.progress

from training.store.progress import Point, Progress
from zoo_io.wording import duration


class Display:
    """A bar with the time left in a terminal or notebook, and a line for each validation."""

    def __init__(self, name: str, label: str) -> None:
        self._name, self._label = name, label
        console = rich.console.Console(stderr=True, markup=False, highlight=False)
        self._bar = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}", markup=False),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TextColumn("{task.fields[status]}"),
            console=console,
            transient=True,
            refresh_per_second=2,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._task = self._bar.add_task(name, total=1, status="preparing")

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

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
        return f"step {point['step']}, validation loss {point['loss']:.3f}, {self._label} {score}"

    def exporting(self) -> None:
        self._say("exporting")
        self._bar.update(self._task, completed=1, status="exporting")

    def _say(self, text: str) -> None:
        self._bar.console.print(f"{self._name}: {text}", soft_wrap=True)


def _time_left(progress: Progress, share: float) -> str:
    seconds = progress.seconds - progress.origin["seconds"]
    if not seconds:
        return "time left not known yet"
    return f"{duration(seconds * max(0, 1 - share) / share)} left"
