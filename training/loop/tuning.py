"""A model's trials, of which the best on validation data becomes the run of its first seed."""

import gc
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from training.loop.supervisor import DivergedError
from training.recipe.loading import Recipe
from training.store.folder import run_of, trial_of
from training.store.progress import Point, rank
from training.store.run import Run
from zoo_io.errors import describe_failure
from zoo_io.files import atomically

log = logging.getLogger(__name__)


class Tuning:
    """A model that is not tuned has no trials, and its `best` is 0: the model itself."""

    def __init__(self, recipe: Recipe, name: str, out: Path) -> None:
        self._name, self._first = name, run_of(out, name, recipe.shared.seeds[0])
        self._values = [values for values, _ in recipe.trials.get(name, ())]
        self._runs = [trial_of(out, name, number + 1) for number in range(len(self._values))]
        # All trials get one budget. If it is raised, only the best of them is extended.
        begun = (run.budget for run in self._runs if run.holds_work)
        self.budget = next(begun, recipe.budget_of(name))

    def run(self, train: Callable[[int, Run, str], None]) -> None:
        """`train` takes a trial's number, its run and what to call it."""
        if self._first.trained:
            return
        for number, run in enumerate(self._runs):
            if run.trained:
                continue
            label = f"{self._name}, trial {number + 1}"
            try:
                train(number, run, label)
            except DivergedError as error:
                log.warning(f"{label} failed. {describe_failure(error)}")
            run.discard_unfinished()
            gc.collect()
        if self._validations():
            with atomically(self._first.folder) as draft:
                shutil.copytree(self._runs[self.best].folder, draft)

    @property
    def best(self) -> int:
        found = self._validations()
        return max(found, key=lambda number: rank(found[number]), default=0)

    def record(self) -> list[dict[str, Any]] | None:
        """The `trials` of a row of results."""
        found, best = self._validations(), self.best
        return [
            {"values": values, "score": found.get(n, {}).get("score"), "chosen": n == best}
            for n, values in enumerate(self._values)
        ] or None

    def _validations(self) -> dict[int, Point]:
        return {n: run.summary()["validation"] for n, run in enumerate(self._runs) if run.trained}
