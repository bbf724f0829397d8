"""The report's charts. Each function returns a piece of HTML for the page's one copy of Plotly."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup

from savedmodels.metrics.base import Metric
from savedmodels.report.table import row_name
from savedmodels.results import Row, Summary
from savedmodels.systems import Output, System

COLOURS = (
    # Okabe and Ito's stay apart for colour-blind readers. The others are darker or lighter.
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"),
    *("#333333", "#6a1fb5", "#9acd32", "#8b1a3a", "#a0a0a0", "#7a5a00"),
)

Colours = Mapping[str, str]


def scores(rows: Sequence[Row], metric: Metric, title: str, colours: Colours) -> Markup:
    """Each row's score with its interval, the best on top."""
    figure = go.Figure()
    scored = [
        (row.scores[metric.name], row.intervals[metric.name], row)
        for row in rows
        if row.scores and row.intervals
    ]
    for score, interval, row in sorted(scored, key=lambda one: metric.merit(one[0])):
        label = plain(row_name(row, rows))
        figure.add_scatter(
            x=[score],
            y=[label],
            name="",
            mode="markers",
            marker={"color": colours[row.model], "size": 11},
            error_x=_error_bar(score, interval, width=5),
        )
    figure.update_layout(showlegend=False, yaxis_type="category")
    if any(interval for _, interval, _ in scored):
        title += ", with its 95% interval"
    return as_html(figure, title, "", 90 + 32 * len(scored))


def _error_bar(score: float, interval: Sequence[float] | None, width: int) -> dict[str, Any] | None:
    """Return Plotly's error bar for an interval. A test set can be too small to give one."""
    if interval is None:
        return None
    low, high = interval
    return {"array": [high - score], "arrayminus": [score - low], "width": width}


def trade_off(
    summaries: Sequence[Summary],
    outputs: Mapping[str, Output],
    cost: str,
    titles: Sequence[str],
    colours: Colours,
) -> Markup:
    """Each export's score against its `cost`, a field of its output."""
    figure = go.Figure()
    for one in summaries:
        if value := getattr(outputs[one.model], cost):
            figure.add_scatter(
                x=[value],
                y=[one.score],
                name=plain(one.model),
                mode="markers",
                marker={"color": colours[one.model], "size": 11},
                error_y=_error_bar(one.score, one.interval, width=3),
            )
    costs = [trace.x[0] for trace in figure.data]
    figure.update_layout(xaxis_rangemode="tozero")  # Or nearly equal costs would lie far apart.
    if max(costs) > 5 * min(costs):
        # Ticks at 1, 2 and 5 run into each other on a wide axis, which so gets only powers of ten.
        ticks = 1 if max(costs) > 100 * min(costs) else "D2"
        figure.update_layout(xaxis_type="log", xaxis_dtick=ticks, xaxis_tickformat=",~r")
    return as_html(figure, titles[0], titles[1])


def learning_curves(systems: Sequence[System], key: str, title: str, colours: Colours) -> Markup:
    figure = go.Figure()
    for system in systems:
        figure.add_scatter(
            x=[point["seconds"] / 60 for point in system.curve],
            y=[point[key] for point in system.curve],
            name=plain(system.name),
            legendgroup=system.name,
            showlegend=system.chosen,
            mode="lines+markers",
            line={"color": colours[system.name], "dash": "solid" if system.chosen else "dot"},
        )
    return as_html(figure, "Minutes of training", title)


def plain(text: str) -> str:
    """Plotly reads tags in labels."""
    return html.escape(text, quote=False)


def as_html(figure: "go.Figure", x_title: str, y_title: str, height: int = 340) -> Markup:
    x_format = "" if figure.layout.xaxis.type == "date" else ".2f"
    figure.update_layout(
        showlegend=figure.layout.showlegend is not False,  # Plotly hides that of a single line.
        template="plotly_white",
        height=height,
        margin={"l": 10, "r": 10, "t": 10, "b": 10},
        font={"family": "system-ui, sans-serif", "size": 13},
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        xaxis={"title": x_title, "hoverformat": x_format, "fixedrange": True},
        yaxis={"title": y_title, "hoverformat": ".2f", "fixedrange": True},
    )
    config = {"displayModeBar": False, "responsive": True}
    return Markup(figure.to_html(config=config, include_plotlyjs=False, full_html=False))
