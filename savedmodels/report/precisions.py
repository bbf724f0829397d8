"""What a lower precision or XLA costs and gains, among exports of the same weights."""

from collections.abc import Mapping, Sequence

from savedmodels.metrics.base import Metric, Scale
from savedmodels.report.table import Cells
from savedmodels.results import Comparison
from savedmodels.stats.figures import spelt_difference
from savedmodels.stats.precisions import originals
from savedmodels.stats.verdict import loss_interval, reading
from savedmodels.systems import Output


def precision_table(
    outputs: Mapping[str, Output],
    comparisons: Sequence[Comparison],
    metric: Metric,
    decimals: int,
    margin: float | None,
) -> Cells:
    """Set each export against its original. Changes are small, so they get a decimal more."""

    def line(name: str, original: str) -> list[str]:
        own, other = outputs[name], outputs[original]
        assert own.form and own.sentences_per_second and other.sentences_per_second
        assert own.megabytes and other.megabytes
        compared = next(one for one in comparisons if {one.a, one.b} == {name, original})
        sign = 1 if compared.a == name else -1
        return [
            name,
            own.form.precision + (", XLA" if own.form.xla else ""),
            original,
            spelt_difference(compared.difference, compared.interval, decimals + 1, sign),
            _against_margin(compared, name, margin, metric.scale)
            + " (same answers)" * (own.lines == other.lines),
            f"{own.sentences_per_second / other.sentences_per_second:.2f}×",
            f"{own.megabytes / other.megabytes:.2f}×",
        ]

    headings = [
        "Model",
        "Export",
        "Against",
        f"{metric.label} change [95%]",
        "Reading",
        "Speed",
        "Size",
    ]
    return headings, [line(*pair) for pair in originals(outputs).items()]


def _against_margin(compared: Comparison, name: str, margin: float | None, scale: Scale) -> str:
    """Say what an export may lose. A change within the noise can still be a large loss."""
    if margin is None:
        return reading(compared)
    least, most = loss_interval(compared, name, scale)
    if most < margin:
        return f"loses less than {margin:,.12g}"
    return f"{'loses' if least > margin else 'may lose'} more than {margin:,.12g}"
