"""Running an export over a test set."""

import dataclasses
import functools
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from savedmodels.runtime.exported import Exported
from savedmodels.systems import (
    ExportForm,
    Output,
    System,
    TestSet,
)
from savedmodels.tasks.base import TaskScoring

TIMED_SECONDS, MOST_PASSES = 1.0, 10

log = logging.getLogger(__name__)


def run_system(system: System, tests: Sequence[TestSet], task: TaskScoring[Any]) -> list[Output]:
    """Return the system's output for each test set."""
    if system.savedmodel is None:
        return [Output(system.lines or [])]
    log.info(f"Scoring {system.name}" + ("" if system.chosen else f", seed {system.seed}"))
    model = Exported(system.savedmodel)
    return [_run(model, task.as_read_by(model, test), task) for test in tests]


def _run(model: Exported, test: TestSet, task: TaskScoring[Any]) -> Output:
    cut = task.count_cuts(model, test)
    # Not timed: the first call optimises the graph, and XLA compiles for each new shape.
    task.answer(model, test if model.description.get("needs_xla") else test.picked([0]))
    output, seconds = _timed(functools.partial(task.answer, model, test))
    form = [model.description.get(key) for key in ExportForm._fields]
    return dataclasses.replace(
        task.with_exhibits(model, test, output),
        sentences_per_second=len(test.sources) / seconds,
        parameters=model.description["parameters"],
        megabytes=model.megabytes,
        form=None if None in form else ExportForm._make(form),  # Older exports have no digest.
        cut=cut,
        features=[feature.column for feature in model.features],
    )


def _timed(run: Callable[[], Output]) -> tuple[Output, float]:
    """Return the output and its seconds. A short pass is repeated, and the fastest counts."""
    passes: list[float] = []
    while sum(passes) < TIMED_SECONDS and len(passes) < MOST_PASSES:
        started = time.perf_counter()
        output = run()
        passes.append(time.perf_counter() - started)
    return output, min(passes)
