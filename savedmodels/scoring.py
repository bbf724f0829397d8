"""From systems and test sets to predictions, `results.json` and the report."""

import dataclasses
import itertools
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from savedmodels.breakdown import details
from savedmodels.cautions import cautions, output_warnings
from savedmodels.comparing import Seeds, compare, mean
from savedmodels.metrics import Metric, blindness, make_metrics, merit
from savedmodels.precisions import originals, rivals
from savedmodels.report import Section, render_report
from savedmodels.results import Comparison, Results, Row, Summary
from savedmodels.running import run_system
from savedmodels.significance import Estimate, bootstrap, interval, method
from savedmodels.systems import BASELINES, Output, System, TestSet, describe_failure
from savedmodels.text_metrics import AlignmentError
from savedmodels.verdict import advice, verdict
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
    summaries = [one for section in sections for one in section.summaries]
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
        summaries=summaries,
        advice={section.test.name: section.advice for section in sections if section.advice},
        warnings=cautions([system for system, _ in ran], tests, summaries, task, metric)
        + [text for section in sections for text in output_warnings(section.test, section.details)],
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
    metrics = make_metrics(task, test.references, answers, test.more_references)
    rows = [_row(system, test, out) for system, _ in ran]
    seeds: dict[str, list[Estimate]] = {}
    chosen: dict[str, tuple[Output, Row, dict[str, Estimate]]] = {}
    for (system, output), row in zip(ran, rows, strict=True):
        if output is None:
            row.status, row.error = "failed", system.error
            continue
        found = _fill(row, output, test, metrics, out)
        row.details = details(task, test, output)
        seeds.setdefault(system.name, []).append(found[metric])
        if system.chosen:
            chosen[system.name] = output, row, found

    summaries = [_summary(name, test, seeds[name]) for name in chosen]
    summaries.sort(key=lambda one: -merit(metric, one.score))
    outputs = {one.model: chosen[one.model][0] for one in summaries}
    groups, aside = _comparable(outputs, summaries, task), originals(outputs)
    families = [{name: seeds[name] for name in group if name not in aside} for group in groups]
    # Another precision is that of one seed's weights, and no rival in the count of comparisons.
    families += [
        {name: [chosen[name][2][metric]] for name in pair}
        for group in groups
        for pair in itertools.combinations(group, 2)
        if aside.keys() & pair
    ]
    comparisons = [
        Comparison(a=a, b=b, test=test.name, metric=metric, **one._asdict())
        for family in families
        for (a, b), one in compare(metrics[metric], family).items()
    ]

    counted, count = rivals(outputs).keys(), test.evidence
    duels = [one for one in comparisons if {one.a, one.b} <= counted]
    contests = [{name: one[name] for name in one if name in counted} for one in groups]
    several = any(one.seeds > 1 for one in summaries)
    said = " ".join(
        verdict(one, duels, metric, count, task, several, test.too_few) for one in contests
    )
    if len(groups) > 1:
        said = f"Only models that {ALIKE[task]} are compared. {said}"
    if task == "forecast" and summaries and summaries[0].model in BASELINES[task]:
        said = f"A baseline wins: no other model has a lower error. {said}"
    blind = blindness(metric, test.references) if summaries else None
    return Section(
        test=test,
        verdict=blind or said,
        advice=None
        if blind or len(groups) > 1
        else advice(list(contests[0]), duels, outputs, count),
        rows=rows,
        summaries=summaries,
        comparisons=comparisons,
        metrics=metrics | ({"aer": AlignmentError()} if test.links else {}),
        outputs=outputs,
        details={name: chosen[name][1].details or {} for name in outputs},
        statistics={name: chosen[name][2][metric].statistics for name in outputs},
    )


def _row(system: System, test: TestSet, out: Path) -> Row:
    return Row(
        model=system.name,
        seed=system.seed,
        test=test.name,
        savedmodel=_relative(system.savedmodel, out),
        keras=_relative(system.keras, out),
        steps=system.steps,
        train_seconds=system.train_seconds,
        variant=system.variant,
        trials=system.trials,
    )


def _fill(
    row: Row, output: Output, test: TestSet, metrics: Mapping[str, Metric], out: Path
) -> dict[str, Estimate]:
    """Give the row its figures, and write its predictions."""
    found = {
        name: bootstrap(one, one.statistics(output.lines, test.references))
        for name, one in metrics.items()
    }
    stem = f"predictions/{row.model}/{test.name}{'' if row.seed is None else f'.seed-{row.seed}'}"
    if test.links is not None and output.links is not None:
        aligning = AlignmentError()
        found["aer"] = bootstrap(aligning, aligning.statistics(output.links, test.links))
        write_lines(out / f"{stem}.links", output.links)
    row.scores = {name: one.score for name, one in found.items()}
    row.intervals = {name: interval(one.resampled) for name, one in found.items()}
    row.parameters, row.megabytes = output.parameters, output.megabytes
    row.sentences_per_second, row.cut = output.sentences_per_second, output.cut
    row.predictions = f"{stem}.txt"
    write_lines(out / row.predictions, output.lines)
    return found


def _summary(name: str, test: TestSet, seeds: Seeds) -> Summary:
    found = mean(seeds)
    ends = found.interval() if len(seeds) > 1 else interval(seeds[0].resampled)
    return Summary(model=name, test=test.name, seeds=len(seeds), score=found.score, interval=ends)


def _comparable(
    outputs: Mapping[str, Output], summaries: Sequence[Summary], task: str
) -> list[dict[str, float]]:
    """The scores, in groups that answered the same questions, which depend on the tokenizer."""
    groups: dict[tuple[str, ...], dict[str, float]] = {}
    for one in summaries:
        asked = [line.split()[ASKED[task]] for line in outputs[one.model].lines if task in ASKED]
        groups.setdefault(tuple(asked), {})[one.model] = one.score
    return sorted(groups.values(), key=len, reverse=True) or [{}]


def _relative(path: Path | None, out: Path) -> str | None:
    if path is None:
        return None
    return Path(os.path.relpath(path.resolve(), out.resolve())).as_posix()
