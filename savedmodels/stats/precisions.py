"""Telling which exports hold the same weights in another precision."""

from collections.abc import Mapping

from savedmodels.systems import Output

EXACT_FIRST = ("float32", "bfloat16", "int8")


def originals(outputs: Mapping[str, Output]) -> dict[str, str]:
    """Map each quantized or compiled export to the most exact export of the same weights."""
    forms = {name: one.form for name, one in outputs.items() if one.form is not None}
    plainest = sorted(forms, key=lambda n: (EXACT_FIRST.index(forms[n].precision), forms[n].xla))
    found = {n: next(o for o in plainest if forms[o].weights == forms[n].weights) for n in plainest}
    return {name: first for name, first in found.items() if forms[name] != forms[first]}


def rivals(outputs: Mapping[str, Output]) -> dict[str, Output]:
    """Return the exports that compete. Among several models, other precisions stand aside."""
    aside = originals(outputs)
    models = {name: one for name, one in outputs.items() if name not in aside}
    return models if len(models) > 1 else dict(outputs)
