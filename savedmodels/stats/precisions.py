"""Telling which exports hold the same weights in another precision or format."""

from collections.abc import Mapping

from savedmodels.systems import ExportForm, Output
from zoo_io.exports.formats import SAVEDMODEL

EXACT_FIRST = ("float32", "bfloat16", "int8")


def originals(outputs: Mapping[str, Output]) -> dict[str, str]:
    """Map each converted, quantized or compiled export to the plainest of the same weights."""
    forms = {name: one.form for name, one in outputs.items() if one.form is not None}
    plainest = sorted(forms, key=lambda name: _distance(forms[name]))
    found = {n: next(o for o in plainest if forms[o].weights == forms[n].weights) for n in plainest}
    return {name: first for name, first in found.items() if forms[name] != forms[first]}


def _distance(form: ExportForm) -> tuple[int, bool, bool]:
    return EXACT_FIRST.index(form.precision), form.format != SAVEDMODEL, form.xla


def rivals(outputs: Mapping[str, Output]) -> dict[str, Output]:
    """Return the exports that compete. Among several models, other precisions stand aside."""
    aside = originals(outputs)
    models = {name: one for name, one in outputs.items() if name not in aside}
    return models if len(models) > 1 else dict(outputs)
