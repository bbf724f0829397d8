"""From systems and test sets to predictions, `results.json` and the report."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from savedmodels.breakdown import details
from savedmodels.metrics import blindness, make_metrics
from savedmodels.precisions import rivals
from savedmodels.report import Section, render_report
from savedmodels.results import Comparison, Results, Row
from savedmodels.running import run_system
from savedmodels.significance import Estimate, bootstrap, interval, method, p_value
from savedmodels.systems import Output, System, TestSet, describe_failure
from savedmodels.verdict import verdict
from zoo.errors import InputError
from zoo.files import write_lines, write_text

WRITTEN = ("report.html", "results.json", "predictions")

log = logging.getLogger(__name__)


def score_systems(
    systems: Sequence[System],
    tests: Sequence[TestSet],
    metric: str,
    out: Path,
    task: str = "translate",
) -> Results:
    """Run every system on every test set, and write what is in `WRITTEN` to `out`."""
    ran = [_run(system, tests) for system in systems]
    sections = [
        _score_test(
            test, [(one, outputs.get(test.name)) for one, outputs in ran], task, metric, out
        )
        for test in tests
    ]
    results = Results(
        task=task,
        metric=metric,
        rows=[row for section in sections for row in section.rows],
        comparisons=[one for section in sections for one in section.comparisons],
        verdicts={section.test.name: section.verdict for section in sections},
        signatures={
            name: f"{one.signature()}|{method(one)}"
            for section in sections
            for name, one in section.metrics.items()
            if section.outputs
        },
    )
    write_text(out / "results.json", results.to_json())
    write_text(out / "report.html", render_report(results, sections, systems))
    return results


def _run(system: System, tests: Sequence[TestSet]) -> tuple[System, dict[str, Output]]:
    if system.error is not None:
        return system, {}
    try:
        outputs = run_system(system, tests)
    except InputError:
        raise
    except Exception as error:  # One model's failure must not cost the others their scores.
        log.debug("Traceback", exc_info=True)
        return dataclasses.replace(system, error=describe_failure(error)), {}
    return system, {test.name: output for test, output in zip(tests, outputs, strict=True)}


def _score_test(
    test: TestSet,
    ran: Sequence[tuple[System, Output | None]],
    task: str,
    metric: str,
    out: Path,
) -> Section:
    answers = (line for _, output in ran if output for line in output.lines)
    metrics = make_metrics(task, test.references, answers)
    rows: list[Row] = []
    estimates: dict[str, Estimate] = {}
    chosen: dict[str, tuple[Output, Row]] = {}
    for system, output in ran:
        row = Row(
            model=system.name,
            seed=system.seed,
            test=test.name,
            savedmodel=_relative(system.savedmodel, out),
            keras=_relative(system.keras, out),
            steps=system.steps,
            train_seconds=system.train_seconds,
        )
        rows.append(row)
        if output is None:
            row.status, row.error = "failed", system.error
            continue
        found = {
            name: bootstrap(one, one.statistics(output.lines, test.references))
            for name, one in metrics.items()
        }
        row.scores = {name: one.score for name, one in found.items()}
        row.intervals = {name: interval(one.resampled) for name, one in found.items()}
        row.parameters, row.megabytes = output.parameters, output.megabytes
        row.sentences_per_second, row.cut = output.sentences_per_second, output.cut
        row.details = details(task, test, output)
        seed = "" if system.seed is None else f".seed-{system.seed}"
        row.predictions = f"predictions/{system.name}/{test.name}{seed}.txt"
        write_lines(out / row.predictions, output.lines)
        if system.chosen:
            estimates[system.name], chosen[system.name] = found[metric], (output, row)

    ranked = sorted(estimates, key=lambda name: -estimates[name].score)
    groups = _comparable({name: estimates[name] for name in ranked}, task)
    comparisons = [
        Comparison(
            a=a,
            b=b,
            test=test.name,
            metric=metric,
            difference=estimates[a].score - estimates[b].score,
            interval=interval(estimates[a].resampled - estimates[b].resampled),
            p=p_value(metrics[metric], estimates[a], estimates[b]),
        )
        for group in groups
        for a, b in itertools.combinations(group, 2)
    ]
    outputs = {name: chosen[name][0] for name in ranked}
    counted = rivals(outputs).keys()
    duels = [one for one in comparisons if {one.a, one.b} <= counted]
    contests = [{name: one[name] for name in one if name in counted} for one in groups]
    said = " ".join(verdict(one, duels, metric, len(test.sources), task) for one in contests)
    if len(groups) > 1:
        said = f"Only models that split and cut the text alike are compared. {said}"
    if ranked:
        said = blindness(metric, test.references) or said
    return Section(
        test=test,
        verdict=said,
        rows=rows,
        comparisons=comparisons,
        metrics=metrics,
        outputs=outputs,
        details={name: chosen[name][1].details or {} for name in ranked},
        statistics={name: estimates[name].statistics for name in ranked},
    )


def _comparable(estimates: Mapping[str, Estimate], task: str) -> list[dict[str, float]]:
    """The scores, in groups that answered the same questions: masks depend on the tokenizer."""
    groups: dict[bytes, dict[str, float]] = {}
    for name, one in estimates.items():
        asked = one.statistics[:, 1].tobytes() if task == "pretrain" else b""
        groups.setdefault(asked, {})[name] = one.score
    return sorted(groups.values(), key=len, reverse=True) or [{}]


def _relative(path: Path | None, out: Path) -> str | None:
    if path is None:
        return None
    return Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
