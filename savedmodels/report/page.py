"""What the report shows, gathered for its template."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np
import plotly.offline

from savedmodels.findings import LabelCheck
from savedmodels.metrics.base import Scorer
from savedmodels.report import charts, decision, explorers, plan, table
from savedmodels.report.precisions import precision_table
from savedmodels.report.students import student_table
from savedmodels.report.table import places, several_seeds
from savedmodels.report.table_formats import FORMATS
from savedmodels.results import Comparison, Results, Row, Summary
from savedmodels.stats.significance import TESTS
from savedmodels.systems import Output, System, TestSet
from savedmodels.tasks.base import TaskScoring

MOST_LABELS = 20  # in a confusion matrix
MOST_SUSPECTS = 50  # in the list of likely wrong labels
LONGEST_SUSPECT = 240  # characters of each of its texts


@dataclasses.dataclass(frozen=True)
class Section:
    """All that is known of one test set."""

    test: TestSet
    verdict: str
    advice: str | None
    ship: str | None
    margin: float | None
    rows: Sequence[Row]
    summaries: Sequence[Summary]
    comparisons: Sequence[Comparison]
    scorers: Mapping[str, Scorer]
    # By model, best first:
    outputs: Mapping[str, Output]
    details: Mapping[str, Mapping[str, Any]]
    statistics: Mapping[str, np.ndarray]  # of the deciding metric, for each line


def render_report(
    results: Results,
    task: TaskScoring[Any],
    sections: Sequence[Section],
    systems: Sequence[System],
    label_check: LabelCheck | None,
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    names = dict.fromkeys(system.name for system in systems)
    return environment.get_template("report.html").render(
        results=results,
        sections=sections,
        labels={metric.name: task.report.heading(metric, results.rows) for metric in task.metrics},
        task=task,
        task_template=environment.from_string(task.report.template.read_text(encoding="utf-8")),
        own=task.report.helpers,
        unit=task.unit,
        tests=TESTS,
        decimals=places(results.rows, task.metric(results.metric)),
        most_labels=MOST_LABELS,
        colours=dict(zip(names, itertools.cycle(charts.COLOURS))),
        trained=[system for system in systems if system.curve],
        several_seeds=several_seeds(results.rows),
        chosen_seeds={system.name: system.seed for system in systems if system.chosen},
        charts=charts,
        decision=decision,
        explorers=explorers,
        formats=FORMATS,
        table=table,
        precision_table=precision_table,
        student_table=student_table,
        plans=plan,
        label_check=label_check,
        most_suspects=MOST_SUSPECTS,
        longest_suspect=LONGEST_SUSPECT,
        plotly_js=plotly.offline.get_plotlyjs(),
    )
