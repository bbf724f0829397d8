"""The chart of scores by sentence length, for translators and parsers."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
from markupsafe import Markup

from savedmodels.metrics.base import Scorer
from savedmodels.report.charts import Colours, as_html, plain
from savedmodels.systems import TestSet
from zoo_io.text.scripts import is_unspaced, split_words

LENGTH_BINS = 5


def length_bins(sources: Sequence[str]) -> dict[str, np.ndarray]:
    """The lines in ranges of source length that hold about equally many, by the range's name."""
    by_character = is_unspaced(sources)
    lengths = np.array([len(source if by_character else split_words(source)) for source in sources])
    cuts = np.quantile(lengths, np.linspace(0, 1, LENGTH_BINS + 1)[1:], method="lower")
    bin_of_line = np.searchsorted(np.unique(cuts), lengths)
    bins = {}
    for number in np.unique(bin_of_line):
        lines = np.flatnonzero(bin_of_line == number)
        low, high = lengths[lines].min(), lengths[lines].max()
        bins[f"{low}" if low == high else f"{low}–{high}"] = lines
    return bins


def by_length(
    test: TestSet, by_model: Mapping[str, np.ndarray], scorer: Scorer, title: str, colours: Colours
) -> Markup:
    figure, bins = go.Figure(), length_bins(test.sources)
    for model, statistics in by_model.items():
        figure.add_scatter(
            x=[f"{words}<br>({len(lines)} lines)" for words, lines in bins.items()],
            y=[scorer.score(statistics[lines].sum(axis=0)) for lines in bins.values()],
            name=plain(model),
            mode="lines+markers",
            line={"color": colours[model]},
        )
    figure.update_layout(xaxis_type="category")
    unit = "Characters" if is_unspaced(test.sources) else "Words"
    return as_html(figure, f"{unit} in the source", title)
