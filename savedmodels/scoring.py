"""From systems and test sets to predictions, `results.json` and the report."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from savedmodels.breakdown import details
from savedmodels.metrics import blindness, make_metrics, merit
from savedmodels.precisions import rivals
from savedmodels.report import Section, render_report
from savedmodels.results import Comparison, Results, Row
from savedmodels.running import run_system
from savedmodels.significance import Estimate, bootstrap, interval, method, p_value
from savedmodels.systems import BASELINES, Output, System, TestSet, describe_failure
from savedmodels.text_metrics import AlignmentError
from savedmodels.verdict import verdict
from zoo.errors import InputError
from zoo.files import write_lines, write_text

WRITTEN = ("report.html", "results.json", "predictions")
# The figure in each output line that comparable models share: masked tokens, and unknown ones.
ASKED = {"pretrain": 1, "language-model": 2}
ALIKE = {"pretrain": "split and cut the text alike", "language-model": "lack the same words"}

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
    aligning = AlignmentError()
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
        seed = "" if system.seed is None else f".seed-{system.seed}"
        stem = f"predictions/{system.name}/{test.name}{seed}"
        if test.links is not None and output.links is not None:
            found["aer"] = bootstrap(aligning, aligning.statistics(output.links, test.links))
            write_lines(out / f"{stem}.links", output.links)
        row.scores = {name: one.score for name, one in found.items()}
        row.intervals = {name: interval(one.resampled) for name, one in found.items()}
        row.parameters, row.megabytes = output.parameters, output.megabytes
        row.sentences_per_second, row.cut = output.sentences_per_second, output.cut
        row.details = details(task, test, output)
        row.predictions = f"{stem}.txt"
        write_lines(out / row.predictions, output.lines)
        if system.chosen:
            estimates[system.name], chosen[system.name] = found[metric], (output, row)

    ranked = sorted(estimates, key=lambda name: -merit(metric, estimates[name].score))
    outputs = {name: chosen[name][0] for name in ranked}
    groups = _comparable(outputs, estimates, task)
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
    counted = rivals(outputs).keys()
    duels = [one for one in comparisons if {one.a, one.b} <= counted]
    contests = [{name: one[name] for name in one if name in counted} for one in groups]
    said = " ".join(verdict(one, duels, metric, len(test.sources), task) for one in contests)
    if len(groups) > 1:
        said = f"Only models that {ALIKE[task]} are compared. {said}"
    if task == "forecast" and ranked and ranked[0] in BASELINES[task]:
        said = f"A baseline wins: no other model has a lower error. {said}"
    if ranked:
        said = blindness(metric, test.references) or said
    return Section(
        test=test,
        verdict=said,
        rows=rows,
        comparisons=comparisons,
        metrics=metrics | ({"aer": aligning} if test.links else {}),
        outputs=outputs,
        details={name: chosen[name][1].details or {} for name in ranked},
        statistics={name: estimates[name].statistics for name in ranked},
    )


def _comparable(
    outputs: Mapping[str, Output], estimates: Mapping[str, Estimate], task: str
) -> list[dict[str, float]]:
    """The scores, in groups that answered the same questions, which depend on the tokenizer."""
    groups: dict[tuple[str, ...], dict[str, float]] = {}
    for name, output in outputs.items():
        asked = [line.split()[ASKED[task]] for line in output.lines if task in ASKED]
        groups.setdefault(tuple(asked), {})[name] = estimates[name].score
    return sorted(groups.values(), key=len, reverse=True) or [{}]


def _relative(path: Path | None, out: Path) -> str | None:
    if path is None:
        return None
    return Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
