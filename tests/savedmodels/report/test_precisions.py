import dataclasses

import pytest

from savedmodels import scoring, systems
from savedmodels.report.precisions import precision_table
from savedmodels.stats.precisions import originals
from savedmodels.systems import ExportForm, Output, System
from savedmodels.tasks.registry import SCORING

RIGHT = [f"line {number}" for number in range(40)]


def output(weights, precision, wrong=0, xla=False):
    lines = ["no"] * wrong + RIGHT[wrong:]
    return Output(
        lines, megabytes=8, sentences_per_second=100, form=ExportForm(weights, precision, xla)
    )


def test_only_other_forms_of_the_same_weights_have_an_original():
    outputs = {
        "small": output("a", "int8"),
        "compiled": output("a", "float32", xla=True),
        "whole": output("a", "float32"),
        "copy": output("a", "float32"),
        "other": output("b", "int8"),
        "older": Output(RIGHT),
    }
    assert originals(outputs) == {"small": "whole", "compiled": "whole"}


@pytest.mark.parametrize(("wrong", "change"), [(0, "+5.00"), (4, "-5.00")])
def test_a_precision_has_its_cost_shown_and_is_no_rival(wrong, change, tmp_path, monkeypatch):
    small = dataclasses.replace(output("a", "int8", wrong), megabytes=2, sentences_per_second=150)
    small = dataclasses.replace(small, latency_ms=3)
    whole = dataclasses.replace(output("a", "float32", 2), latency_ms=4)
    outputs = {"a": whole, "a-int8": small, "b": output("b", "float32", 30)}
    monkeypatch.setattr(scoring, "run_system", lambda system, *_: [outputs[system.name]])
    compared, test = [System(name=name) for name in outputs], systems.TestSet("t", RIGHT, RIGHT)
    results = scoring.score_systems(compared, [test], "exact_match", tmp_path, "translate")
    assert results.verdicts["t"].startswith("a is best, with 95.0% exact match: 70.0 ahead of b")
    (line,) = precision_table(
        outputs, results.comparisons, SCORING["translate"].metric("exact_match"), 1, 1.0
    )[1]
    assert line[:3] == ["a-int8", "int8", "a"] and line[3].startswith(change)
    assert line[4:] == ["may lose more than 1", "1.50×", "0.75×", "", "0.25×"]


@pytest.mark.parametrize(
    ("wrong", "margin", "reading", "ship"),
    [
        (0, 1, "may lose more than 1 (same answers)", "a"),
        (0, 15, "loses less than 15 (same answers)", "a-int8"),
        (3, 15, "may lose more than 15", "a"),
        (20, 15, "loses more than 15", "a"),
    ],
)
def test_a_lower_precision_is_advised_only_within_the_margin(
    wrong, margin, reading, ship, tmp_path, monkeypatch
):
    small = dataclasses.replace(output("a", "int8", wrong), megabytes=2)
    outputs = {"a": output("a", "float32"), "a-int8": small}
    monkeypatch.setattr(scoring, "run_system", lambda system, *_: [outputs[system.name]])
    compared, test = [System(name=name) for name in outputs], systems.TestSet("t", RIGHT, RIGHT)
    results = scoring.score_systems(
        compared, [test], "exact_match", tmp_path, "translate", margin=margin
    )
    (line,) = precision_table(
        outputs, results.comparisons, SCORING["translate"].metric("exact_match"), 1, margin
    )[1]
    assert (line[4], results.ship) == (reading, {"t": ship})
