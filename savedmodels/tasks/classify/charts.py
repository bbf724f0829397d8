"""The charts of a comparison of classifiers."""

from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup

from savedmodels.report.charts import Colours, as_html, plain
from savedmodels.tasks.classify.coverage import FEWEST_ANSWERS, spelt_threshold

DOTTED = {"color": "#9aa4b1", "dash": "dot", "width": 1}


def calibration(details: Mapping[str, Mapping[str, Any]], colours: Colours) -> Markup:
    """Accuracy against confidence."""
    figure, lowest = go.Figure(), 100.0
    for model, found in details.items():
        bins = found["calibration"]
        lowest, total = min(lowest, bins[0]["confidence"]), sum(one["count"] for one in bins)
        figure.add_scatter(
            x=[one["confidence"] for one in bins],
            y=[one["accuracy"] for one in bins],
            name=plain(f"{model} ({found['calibration_error']:.1f})"),
            mode="lines+markers",
            line={"color": colours[model], "width": 1.5},
            marker={"size": [4 + 16 * (one["count"] / total) ** 0.5 for one in bins]},
        )
    figure.add_shape(type="line", x0=lowest, y0=lowest, x1=100, y1=100, line=DOTTED)
    return as_html(figure, "The model's confidence, %", "Accuracy, %")


def coverage(details: Mapping[str, Mapping[str, Any]], colours: Colours) -> Markup:
    """Accuracy against coverage. A model that is always equally sure has no curve to draw."""
    figure = go.Figure()
    curves = {model: found["coverage"] for model, found in details.items()}
    for model in [model for model in curves if len(curves[model]) > 1] or curves:
        points = curves[model]
        figure.add_scatter(
            x=[point["coverage"] for point in points],
            y=[point["accuracy"] for point in points],
            text=[f"threshold {spelt_threshold(point)}" for point in points],
            name=plain(model),
            mode="lines" if len(points) > 1 else "markers",
            line={"color": colours[model], "width": 2},
        )
    for target in FEWEST_ANSWERS:
        figure.add_shape(type="line", x0=0, y0=target, x1=100, y1=target, line=DOTTED)
    return as_html(figure, "Examples answered, %", "Accuracy of the answers, %")
