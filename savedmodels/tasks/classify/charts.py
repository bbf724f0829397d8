"""The chart of a comparison of classifiers."""

from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go
from markupsafe import Markup

from savedmodels.report.charts import Colours, as_html, plain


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
    dotted = {"color": "#9aa4b1", "dash": "dot", "width": 1}
    figure.add_shape(type="line", x0=lowest, y0=lowest, x1=100, y1=100, line=dotted)
    return as_html(figure, "The model's confidence, %", "Accuracy, %")
