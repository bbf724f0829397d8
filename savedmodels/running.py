"""Running an export over a test set."""

import dataclasses
import functools
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from savedmodels.runtime.exported import Exported
from savedmodels.runtime.foreign import ForeignModel
from savedmodels.runtime.measuring import SINGLE_INPUTS, measure
from savedmodels.systems import (
    ExportForm,
    Output,
    System,
    TestSet,
)
from savedmodels.tasks.base import TaskScoring
from zoo_io.exports import kernels
from zoo_io.exports.by_length import BATCH_SIZE

TIMED_SECONDS, MOST_PASSES = 1.0, 10
TIMED_EXAMPLES = 320  # of a cross-validation, where the export's own answers are not used
SEARCHED_FOR_MISTAKES, SHOWN_MISTAKES = 500, 2

log = logging.getLogger(__name__)


def run_system(system: System, tests: Sequence[TestSet], task: TaskScoring[Any]) -> list[Output]:
    """Return the system's output for each test set."""
    held_out = [_out_of_fold(system, test) for test in tests]
    if system.savedmodel is None:
        return [answers or Output(system.lines or []) for answers in held_out]
    log.info(f"Scoring {system.name}" + ("" if system.chosen else f", seed {system.seed}"))
    model = (
        ForeignModel(system.savedmodel, system.foreign, task.adapt_outputs)
        if system.foreign
        else Exported(system.savedmodel)
    )
    outputs = [
        _run(model, task.as_read_by(model, test), task, answers)
        for test, answers in zip(tests, held_out, strict=True)
    ]
    if system.foreign or task.needs_the_model or kernels.are_in_force([system.savedmodel]):
        return outputs
    # The settings of `zoo predict` differ from this process's. They pay over several batches.
    return [
        _timed_apart(system, test, output) if len(test.sources) > 2 * BATCH_SIZE else output
        for test, output in zip(tests, outputs, strict=True)
    ]


def _out_of_fold(system: System, test: TestSet) -> Output | None:
    """Return the fold models' answers, if the test set is that of a cross-validation."""
    if not test.folds:
        return None
    if system.out_of_fold is None or len(system.out_of_fold.lines) != len(test.sources):
        raise RuntimeError(
            f"{system.name} lacks an out-of-fold answer for each example of {test.name}, and its "
            "export cannot be scored on the examples that it was trained on."
        )
    return system.out_of_fold


def _run(
    model: Exported, test: TestSet, task: TaskScoring[Any], out_of_fold: Output | None
) -> Output:
    """If there are `out_of_fold` answers, the export gives only its cost and its exhibits."""
    cut = task.count_cuts(model, test)
    timed = test if out_of_fold is None else _evenly_spaced(test)
    # Not timed: the first call optimises the graph, and XLA compiles for each new shape.
    task.answer(model, timed if model.description.get("needs_xla") else test.picked([0]))
    output, seconds = _timed(functools.partial(task.answer, model, timed))
    output = task.with_exhibits(model, test, out_of_fold or output)
    output = _with_mistakes(model, test, task, output)
    if out_of_fold is not None:  # Word alignments are scored too, so the export's must not be used.
        output = dataclasses.replace(output, links=out_of_fold.links)
    return dataclasses.replace(
        output,
        sentences_per_second=len(timed.sources) / seconds,
        parameters=model.description["parameters"],
        megabytes=model.megabytes,
        latency_ms=_latency(model, timed, task),
        form=ExportForm.of(model.description),
        cut=cut,
        features=[feature.column for feature in model.features],
    )


def _with_mistakes(
    model: Exported, test: TestSet, task: TaskScoring[Any], output: Output
) -> Output:
    """Add the attention on the worst answers, among some lines that are short enough to draw."""
    if not output.attention or type(test) is not TestSet or task.needs_the_model:
        return output
    short = test.short_lines()
    views = {
        line: task.report.example_view(test, [output], line)
        for line in short[:: len(short) // SEARCHED_FOR_MISTAKES + 1]
    }
    wrong = [line for line, view in views.items() if not view.exact()[0]]
    lines = sorted(wrong, key=lambda line: views[line].scores[0])[:SHOWN_MISTAKES]
    maps = model.attention(*test.picked(lines).columns)
    return dataclasses.replace(output, mistakes=list(zip(lines, maps, strict=True)))


def _latency(model: Exported, test: TestSet, task: TaskScoring[Any]) -> float | None:
    """Return the median milliseconds for one input, where an example is one."""
    if type(test) is not TestSet or task.needs_the_model or model.description.get("needs_xla"):
        return None
    singles = _evenly_spaced(test, SINGLE_INPUTS)
    seconds = []
    for line in range(len(singles.sources)):
        started = time.perf_counter()
        task.answer(model, singles.picked([line]))
        seconds.append(time.perf_counter() - started)
    return 1000 * float(np.median(seconds))


def with_own_processes(systems: Sequence[System], tests: Sequence[TestSet]) -> list[System]:
    """Measure each of several exports of the same weights in a process of its own.

    They differ in nothing but their cost, and only so does their memory show.
    """
    forms = [next(iter(one.outputs.values())).form if one.outputs else None for one in systems]

    def measured(system: System, form: ExportForm | None) -> System:
        alike = {other for other in forms if form and other and other.weights == form.weights}
        if len(alike) < 2 or not system.outputs:
            return system
        outputs = {
            test.name: _timed_apart(system, test, system.outputs[test.name]) for test in tests
        }
        return dataclasses.replace(system, outputs=outputs)

    return list(map(measured, systems, forms))


def _timed_apart(system: System, test: TestSet, output: Output) -> Output:
    """Return the output with its cost in a process of its own, if the export reads text."""
    inputs = system.description().get("signature", {}).get("inputs", ["text"])  # Format 1 has none.
    reads_text = type(test) is TestSet and {"text", "question"}.intersection(inputs)
    if not reads_text or system.savedmodel is None or output.memory_mb is not None:
        return output
    log.info(f"Timing {system.name}")
    timed = _evenly_spaced(test)
    columns = [*timed.columns, *(timed.features[name] for name in output.features)]
    cost = measure(system.savedmodel, columns)
    return dataclasses.replace(
        output,
        sentences_per_second=cost.per_second,
        latency_ms=cost.latency_ms,
        memory_mb=cost.memory_mb,
    )


def _evenly_spaced(test: TestSet, most: int = TIMED_EXAMPLES) -> TestSet:
    count = len(test.sources)
    return test.picked(np.linspace(0, count - 1, min(count, most), dtype=int).tolist())


def _timed(run: Callable[[], Output]) -> tuple[Output, float]:
    """Return the output and its seconds.

    A pass is repeated only while all of them fit into `TIMED_SECONDS`, and the fastest counts.
    """
    passes: list[float] = []
    while sum(passes) + min(passes, default=0) < TIMED_SECONDS and len(passes) < MOST_PASSES:
        started = time.perf_counter()
        output = run()
        passes.append(time.perf_counter() - started)
    return output, min(passes)
