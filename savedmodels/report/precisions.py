"""What a lower precision, XLA or another format costs and gains, with the same weights."""

from collections.abc import Mapping, Sequence

from savedmodels.metrics.base import Metric, Scale
from savedmodels.report.table import Cells
from savedmodels.results import Comparison
from savedmodels.stats.figures import spelt_difference
from savedmodels.stats.precisions import originals
from savedmodels.stats.verdict import loss_interval, reading
from savedmodels.systems import ExportForm, Output
from zoo_io.exports.formats import FORMATS, SAVEDMODEL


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
            _spelt(own.form),
            original,
            spelt_difference(compared.difference, compared.interval, decimals + 1, sign),
            _against_margin(compared, name, margin, metric.scale)
            + " (same answers)" * (own.lines == other.lines),
            f"{own.sentences_per_second / other.sentences_per_second:.2f}×",
            _ratio(own.latency_ms, other.latency_ms),
            _ratio(own.memory_mb, other.memory_mb),
            f"{own.megabytes / other.megabytes:.2f}×",
        ]

    headings = [
        "Model",
        "Export",
        "Against",
        f"{metric.label} change [95%]",
        "Reading",
        "Speed",
        "Latency",
        "Memory",
        "Size",
    ]
    return headings, [line(*pair) for pair in originals(outputs).items()]


def _spelt(form: ExportForm) -> str:
    kind = f"{FORMATS[form.format].title}, " * (form.format != SAVEDMODEL)
    return kind + form.precision + ", XLA" * form.xla


def _ratio(own: float | None, other: float | None) -> str:
    return f"{own / other:.2f}×" if own and other else ""


def _against_margin(compared: Comparison, name: str, margin: float | None, scale: Scale) -> str:
    """Say what an export may lose. A change within the noise can still be a large loss."""
    if margin is None:
        return reading(compared)
    least, most = loss_interval(compared, name, scale)
    if most < margin:
        return f"loses less than {margin:,.12g}"
    return f"{'loses' if least > margin else 'may lose'} more than {margin:,.12g}"
