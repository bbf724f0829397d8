"""From systems and test sets to predictions, `results.json` and the report."""

import dataclasses
import logging
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from savedmodels import wrong_labels
from savedmodels.findings import LabelCheck, Plan
from savedmodels.metrics.base import Metric, Scorer
from savedmodels.report.page import Section, render_report
from savedmodels.report.plan import untried_kinds
from savedmodels.results import Gate, Results, Row, Student, Summary, TestSetSize
from savedmodels.running import run_system, with_own_processes
from savedmodels.stats.advice import smaller_first
from savedmodels.stats.cautions import cautions
from savedmodels.stats.folds import cross_validated
from savedmodels.stats.gate import GateRequest, judge_gate
from savedmodels.stats.intervals import Seeds, mean, score_interval
from savedmodels.stats.judging import Contest
from savedmodels.stats.significance import ResampledScore, bootstrap, method
from savedmodels.stats.students import students
from savedmodels.stats.verdict import cross_validation_note, shortfall
from savedmodels.systems import Output, System, TestSet
from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.registry import SCORING
from zoo_io.errors import InputError, describe_failure
from zoo_io.files import write_lines, write_text

WRITTEN = ("report.html", "results.json", "predictions")

log = logging.getLogger(__name__)


def score_systems(
    systems: Sequence[System],
    tests: Sequence[TestSet],
    metric: str,
    out: Path,
    task: str,
    margin: float | None = None,
    plan: Plan | None = None,
    label_check: LabelCheck | None = None,
    gate: GateRequest | None = None,
) -> Results:
    """Run every system on every test set, and write what is in `WRITTEN` to `out`.

    `margin` is the most that a cheaper model may lose and still be advised, in the metric's units.
    `plan` and `label_check` are reported, and `gate` is judged on the first test set.
    """
    if margin is not None and not 0 <= margin < math.inf:
        raise InputError(f"margin must be a finite number of 0 or more, but it is {margin:g}.")
    scoring = SCORING[task]
    deciding = scoring.metric(metric)
    ran = [with_outputs(system, tests, scoring) for system in systems]
    ran = ran if scoring.needs_the_model else with_own_processes(ran, tests)
    sections = [
        _score_test(
            test,
            [(system, (system.outputs or {}).get(test.name)) for system in ran],
            scoring,
            deciding,
            margin,
            out,
            untried_kinds(plan),
        )
        for test in tests
    ]
    summaries = [one for section in sections for one in section.summaries]
    results = Results(
        task=task,
        metric=metric,
        rows=[row for section in sections for row in section.rows],
        comparisons=[one for section in sections for one in section.comparisons],
        verdicts={section.test.name: section.verdict for section in sections},
        signatures={
            name: f"{one.signature()}|{method(one, [test.folds for test in tests])}"
            for section in sections
            for name, one in section.scorers.items()
            if section.outputs
        },
        summaries=summaries,
        advice={section.test.name: section.advice for section in sections if section.advice},
        ship={section.test.name: section.ship for section in sections},
        margin={section.test.name: section.margin for section in sections},
        warnings=cautions(
            ran,
            tests,
            summaries,
            scoring.overlap_unit or scoring.unit,
            deciding,
            plan,
        )
        + [
            text for section in sections for text in scoring.warnings(section.test, section.details)
        ],
        test_sets={
            test.name: TestSetSize(examples=len(test.sources), folds=test.folds) for test in tests
        },
        students=[
            student for section in sections for student in _students(section, scoring, deciding)
        ],
        plan=plan,
        wrong_labels=wrong_labels.write_wrong_labels(label_check, out),
        gate=_gate(gate, sections[0], scoring, deciding, margin) if gate else None,
    )
    write_text(out / "results.json", results.to_json())
    write_text(out / "report.html", render_report(results, scoring, sections, systems, label_check))
    return results


def _too_few(test: TestSet, task: TaskScoring[Any]) -> str | None:
    return shortfall(len(test.sources), task.unit, test.too_few)


def _students(section: Section, task: TaskScoring[Any], metric: Metric) -> list[Student]:
    teachers = {row.model: row.teacher for row in section.rows if row.teacher}
    margin = None if _too_few(section.test, task) else section.margin
    return students(teachers, section.outputs, section.comparisons, metric.scale, margin)


def _gate(
    request: GateRequest,
    section: Section,
    task: TaskScoring[Any],
    metric: Metric,
    margin: float | None,
) -> Gate:
    obstacle = None
    if size := _too_few(section.test, task):
        obstacle = f"the test set has only {size}"
    elif task.why_blind(metric.name, section.test.references):
        obstacle = f"{metric.in_words} tells no models apart on this test set"
    margin = section.margin if margin is None else margin
    return judge_gate(request, section.summaries, section.comparisons, metric, margin, obstacle)


def with_outputs(system: System, tests: Sequence[TestSet], task: TaskScoring[Any]) -> System:
    """Return the system with its outputs, or with an error if it could not give them."""
    if system.error is not None or system.outputs is not None:
        return system
    try:
        outputs = run_system(system, tests, task)
    except InputError:
        raise
    except Exception as error:  # One model's failure must not cost the others their scores.
        log.debug("Traceback", exc_info=True)
        return dataclasses.replace(system, error=describe_failure(error))
    names = (test.name for test in tests)
    return dataclasses.replace(system, outputs=dict(zip(names, outputs, strict=True)))


def _score_test(
    test: TestSet,
    ran: Sequence[tuple[System, Output | None]],
    task: TaskScoring[Any],
    metric: Metric,
    margin: float | None,
    out: Path,
    opening: str | None,
) -> Section:
    """Score and judge the systems on one test set. The verdict begins with `opening`."""
    answers = (line for _, output in ran if output for line in output.lines)
    scorers = task.scorers(test.references, answers, test.more_references)
    rows = [_row(system, test, out) for system, _ in ran]
    seeds: dict[str, list[ResampledScore]] = {}
    chosen: dict[str, tuple[Output, Row, dict[str, ResampledScore]]] = {}
    for (system, output), row in zip(ran, rows, strict=True):
        if output is None:
            row.status, row.error = "failed", system.error
            continue
        found = _fill(row, output, test, task, scorers, out)
        row.details = task.details(test, output)
        seeds.setdefault(system.name, []).append(found[metric.name])
        if system.chosen:
            chosen[system.name] = output, row, found

    scores = {name: mean(seeds[name]).score for name in chosen}
    costs = {name: output for name, (output, _, _) in chosen.items()}
    ranked = metric.scale.ranked(smaller_first(scores, costs))
    summaries = [_summary(name, test, seeds[name], metric) for name in ranked]
    outputs = {one.model: chosen[one.model][0] for one in summaries}
    exported = {name: chosen[name][2][metric.name] for name in outputs}
    judgement = Contest(
        test=test,
        task=task,
        metric=metric,
        scorer=scorers[metric.name],
        outputs=outputs,
        seeds=seeds,
        exported=exported,
    ).judge(margin)
    closing = cross_validation_note(test.folds, len(test.sources), task.unit) if outputs else None
    return Section(
        test=test,
        verdict=" ".join(filter(None, [opening, judgement.verdict, closing])),
        advice=judgement.advice.words,
        ship=judgement.advice.ship,
        margin=judgement.margin,
        rows=rows,
        summaries=summaries,
        comparisons=judgement.comparisons,
        scorers=scorers
        | {
            side.metric: side.scorer
            for output in outputs.values()
            for side in task.side_scores(test, output)
        },
        outputs=outputs,
        details={name: chosen[name][1].details or {} for name in outputs},
        statistics={name: exported[name].statistics for name in outputs},
    )


def _row(system: System, test: TestSet, out: Path) -> Row:
    return Row(
        model=system.name,
        seed=system.seed,
        test=test.name,
        savedmodel=_relative(None if system.is_temporary else system.savedmodel, out),
        keras=_relative(system.keras, out),
        steps=system.steps,
        train_seconds=system.train_seconds,
        variant=system.variant,
        trials=system.trials,
        validation=system.validation,
        teacher=system.teacher,
    )


def _fill(
    row: Row,
    output: Output,
    test: TestSet,
    task: TaskScoring[Any],
    scorers: Mapping[str, Scorer],
    out: Path,
) -> dict[str, ResampledScore]:
    """Give the row its figures, and write its predictions."""

    def resampled(scorer: Scorer, said: Sequence[str], right: Sequence[str]) -> ResampledScore:
        run = bootstrap(scorer, scorer.statistics(said, right))
        return cross_validated(run, scorer, test.folds, test.fold_numbers) if test.folds else run

    found = {
        name: resampled(scorer, output.lines, test.references) for name, scorer in scorers.items()
    }
    # A model's folder makes way for the list of wrong labels, also where letter case is ignored.
    folder = row.model + "~" * (row.model.casefold() == wrong_labels.FILE.name)
    stem = f"predictions/{folder}/{test.name}{'' if row.seed is None else f'.seed-{row.seed}'}"
    for side in task.side_scores(test, output):
        found[side.metric] = resampled(side.scorer, side.outputs, side.references)
        write_lines(out / f"{stem}{side.suffix}", side.outputs)
    row.scores = {name: one.score for name, one in found.items()}
    row.intervals = {name: score_interval([found[name]], task.metric(name).scale) for name in found}
    row.parameters, row.megabytes = output.parameters, output.megabytes
    row.sentences_per_second, row.cut = output.sentences_per_second, output.cut
    row.latency_ms, row.memory_mb = output.latency_ms, output.memory_mb
    row.predictions = f"{stem}.txt"
    write_lines(out / row.predictions, output.lines)
    return found


def _summary(name: str, test: TestSet, seeds: Seeds, metric: Metric) -> Summary:
    score, interval = mean(seeds).score, score_interval(seeds, metric.scale)
    return Summary(model=name, test=test.name, seeds=len(seeds), score=score, interval=interval)


def _relative(path: Path | None, out: Path) -> str | None:
    if path is None:
        return None
    return Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
