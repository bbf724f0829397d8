"""What the report shows, gathered for its template."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import jinja2
import plotly.offline

from savedmodels.metrics import LABELS
from savedmodels.report import charts
from savedmodels.results import Comparison, Results, Row
from savedmodels.systems import Output, System, TestSet
from savedmodels.table import score_table
from savedmodels.verdict import is_clear

EXAMPLES = 25


@dataclasses.dataclass(frozen=True)
class Section:
    """All that is known of one test set."""

    test: TestSet
    verdict: str
    rows: Sequence[Row]
    comparisons: Sequence[Comparison]
    outputs: Mapping[str, Output]  # by model, best first

    def example_lines(self) -> range:
        """Evenly spaced, so that the examples are neither the best nor the worst."""
        count = len(self.test.sources)
        return range(0, count, max(1, count // EXAMPLES))[:EXAMPLES]


def render_report(results: Results, sections: Sequence[Section], systems: Sequence[System]) -> str:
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
        labels=LABELS,
        colours=dict(zip(names, itertools.cycle(charts.COLOURS))),
        trained=[system for system in systems if system.curve],
        several_seeds=len({system.seed for system in systems}) > 1,
        charts=charts,
        score_table=score_table,
        is_clear=is_clear,
        plotly_js=plotly.offline.get_plotlyjs(),
    )
