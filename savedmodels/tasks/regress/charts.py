"""The chart of a comparison of regression models."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup

from savedmodels.report.charts import Colours, as_html
from savedmodels.systems import Output, TestSet

MOST_POINTS = 1500


def predicted_against_true(
    test: TestSet, outputs: Mapping[str, Output], colours: Colours
) -> dict[str, Markup]:
    """Return a scatter plot for each model, all of the same examples and on the same axes."""
    lines = np.random.default_rng(0).permutation(len(test.references))[:MOST_POINTS]
    truth = np.array(test.references, float)[lines]
    predicted = {name: np.array(output.lines, float)[lines] for name, output in outputs.items()}
    values = np.concatenate([truth, *predicted.values()])
    low, high = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    margin = 0.04 * (high - low) or 1.0
    shown = [low - margin, high + margin]

    def chart(name: str) -> Markup:
        figure = go.Figure()
        figure.add_scatter(
            x=truth.tolist(),
            y=predicted[name].tolist(),
            text=[f"line {line + 1}" for line in lines],
            name="",
            mode="markers",
            marker={"color": colours[name], "size": 5, "opacity": 0.5},
        )
        dotted = {"color": "#9aa4b1", "dash": "dot", "width": 1}
        figure.add_shape(type="line", x0=low, y0=low, x1=high, y1=high, line=dotted)
        figure.update_layout(showlegend=False, xaxis_range=shown, yaxis_range=shown)
        return as_html(figure, "True value", "Predicted value", 320)

    return {name: chart(name) for name in outputs}
