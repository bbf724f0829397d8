"""The charts of a comparison of forecasts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup

from savedmodels.metrics.base import Metric
from savedmodels.report.charts import Colours, as_html, plain
from savedmodels.report.table import Cells
from savedmodels.systems import Output
from savedmodels.tasks.forecast.windows import ForecastWindows, as_values
from zoo_io.series.times import spelt

DRAWN_STEPS = 240
SHOWN_AT_FIRST = 3  # models

DetailsByModel = Mapping[str, Mapping[str, Any]]


def by_horizon(details: DetailsByModel, metric: str, title: str, colours: Colours) -> Markup:
    figure = go.Figure()
    for model, found in details.items():
        errors = found["by_horizon"][metric]
        style = {"name": plain(model), "mode": "lines+markers", "line": {"color": colours[model]}}
        figure.add_scatter(x=list(range(1, len(errors) + 1)), y=errors, **style)
    figure.update_layout(
        xaxis_tickformat="d", xaxis_dtick=len(errors) // 12 + 1, yaxis_rangemode="tozero"
    )
    return as_html(figure, "Steps ahead", title)


def by_series(details: DetailsByModel, metric: Metric) -> Cells:
    errors = {model: found["by_series"][metric.name] for model, found in details.items()}
    best = next(iter(errors.values()))
    forms = {name: f".{metric.decimals_for(error)}f" for name, error in best.items()}
    lines = [
        [model, *(format(own[name], forms[name]) for name in best)] for model, own in errors.items()
    ]
    return ["Model", *best], lines


def over_the_truth(
    test: ForecastWindows, outputs: Mapping[str, Output], name: str, colours: Colours
) -> Markup:
    """The end of the test set. Each forecast starts from the last value that it knew."""
    horizon, column = as_values(test.references[:1]).shape[1], test.series.columns.get_loc(name)
    lines = range(len(test.starts))[::-horizon][: max(DRAWN_STEPS // horizon, 3)][::-1]
    truth = test.series[name].iloc[test.starts[lines[0]] - 1 :]
    times, figure = np.array(spelt(truth.index), object), go.Figure()
    figure.add_scatter(x=times, y=truth.tolist(), name="truth", line={"color": "#1c2430"})
    for rank, (model, output) in enumerate(outputs.items()):
        x, y = [], []
        for number, forecast in enumerate(as_values([output.lines[line] for line in lines])):
            x += [*times[number * horizon :][: horizon + 1], None]
            y += [truth.iloc[number * horizon], *forecast.reshape(horizon, -1)[:, column], None]
        shown = rank < SHOWN_AT_FIRST or "legendonly"
        line = {"color": colours[model], "width": 1.5}
        figure.add_scatter(x=x, y=y, name=plain(model), mode="lines", line=line, visible=shown)
    figure.update_layout(xaxis_type="date" if truth.index.dtype.kind == "M" else "linear")
    return as_html(figure, "", plain(name))
