"""What a lower precision or XLA costs and gains, among exports of the same weights."""

from collections.abc import Mapping, Sequence

from savedmodels.report.table import Cells
from savedmodels.results import Comparison
from savedmodels.stats.figures import spelt_difference
from savedmodels.stats.verdict import loss_interval, reading
from savedmodels.systems import Output

EXACT_FIRST = ("float32", "bfloat16", "int8")


def originals(outputs: Mapping[str, Output]) -> dict[str, str]:
    """For each export that has one, the name of the plainest export of the same weights."""
    forms = {name: one.form for name, one in outputs.items() if one.form is not None}
    plainest = sorted(forms, key=lambda n: (EXACT_FIRST.index(forms[n].precision), forms[n].xla))
    found = {n: next(o for o in plainest if forms[o].weights == forms[n].weights) for n in plainest}
    return {name: first for name, first in found.items() if forms[name] != forms[first]}


def rivals(outputs: Mapping[str, Output]) -> dict[str, Output]:
    """Where several models are compared, their other forms stand aside."""
    aside = originals(outputs)
    models = {name: one for name, one in outputs.items() if name not in aside}
    return models if len(models) > 1 else dict(outputs)


def precision_table(
    outputs: Mapping[str, Output],
    comparisons: Sequence[Comparison],
    label: str,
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
            _against_margin(compared, name, margin)
            + " (same answers)" * (own.lines == other.lines),
            f"{own.sentences_per_second / other.sentences_per_second:.2f}×",
            f"{own.megabytes / other.megabytes:.2f}×",
        ]

    headings = ["Model", "Export", "Against", f"{label} change [95%]", "Reading", "Speed", "Size"]
    return headings, [line(*pair) for pair in originals(outputs).items()]


def _against_margin(compared: Comparison, name: str, margin: float | None) -> str:
    """Say what an export may lose. A change within the noise can still be a large loss."""
    if margin is None:
        return reading(compared)
    least, most = loss_interval(compared, name)
    if most < margin:
        return f"loses less than {margin:,.12g}"
    return f"{'loses' if least > margin else 'may lose'} more than {margin:,.12g}"
