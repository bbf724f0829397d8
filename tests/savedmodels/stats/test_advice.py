"""A cheaper model is advised only where it is shown to lose less than the margin."""

import json
import math
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from savedmodels import scoring, systems
from savedmodels.systems import Output, System
from savedmodels.tasks.forecast.windows import ForecastWindows, as_lines, as_values
from zoo import InputError

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/verdicts.py"))
COSTLY, FAST = {"sentences_per_second": 100, "megabytes": 8}, {"sentences_per_second": 190}


@pytest.fixture
def score(tmp_path, monkeypatch):
    """Score exports, each given as its lines and what it changes of `COSTLY`."""
    monkeypatch.setattr(scoring, "render_report", lambda *_: "")

    def run(test, metric, task, margin=None, **exports):
        outputs = {name: Output(lines, **COSTLY | own) for name, (lines, own) in exports.items()}
        monkeypatch.setattr(scoring, "run_system", lambda system, *_: [outputs[system.name]])
        compared = [System(name=name) for name in exports]
        return scoring.score_systems(compared, [test], metric, tmp_path, task, margin)

    return run


@pytest.fixture
def classify(score):
    """Score classifiers, each given as the examples that it gets wrong and its costs."""

    def run(examples, margin=None, **exports):
        test = systems.TestSet("test", ["text"] * examples, ["yes"] * examples)
        answers = {
            name: (["no" if line in wrong else "yes" for line in range(examples)], costs)
            for name, (wrong, costs) in exports.items()
        }
        return score(test, "accuracy", "classify", margin, **answers)

    return run


def test_a_faster_model_within_the_margin_is_advised(classify, tmp_path):
    results = classify(1000, deep=(range(100), {}), flat=(range(101), FAST))
    assert results.advice["test"] == (
        "Ship flat: it is 1.9× as fast as deep, and loses at most 0.6 points of accuracy, "
        "which is less than the margin of 1."
    )
    stored = json.loads((tmp_path / "results.json").read_text())
    assert (stored["ship"], stored["margin"]) == ({"test": "flat"}, {"test": 1})


def test_the_same_answers_on_few_examples_show_nothing(classify):
    """A model that fails on 1% of all examples passes 100 of them with a chance of 37%."""
    results = classify(100, deep=((), {}), flat=((), FAST))
    assert results.ship == {"test": "deep"}
    assert "does not settle whether flat is good enough" in results.advice["test"]
    assert classify(100, 5, deep=((), {}), flat=((), FAST)).ship == {"test": "flat"}


def test_of_equal_scores_the_much_smaller_export_is_the_top_scorer(classify):
    small = {"megabytes": 1}
    results = classify(100, deep=((), {}), flat=((), small), poor=(range(50), {"megabytes": 0.1}))
    assert results.ship == {"test": "flat"}
    assert results.verdicts["test"] == (
        "flat shares the top score with deep, 100.0% accuracy. It is clearly ahead of poor."
    )


def test_the_estimated_number_of_examples_settles_the_question(classify):
    def compared(hundreds):
        deep, flat = range(5 * hundreds), range(2 * hundreds, 8 * hundreds)
        return classify(100 * hundreds, 3, deep=(deep, {}), flat=(flat, FAST))

    more = re.search(r"about ([\d,]+) more examples would settle it", compared(2).advice["test"])
    needed = 2 + int(more[1].replace(",", "")) / 100
    assert compared(math.ceil(1.1 * needed)).ship == {"test": "flat"}
    assert compared(math.floor(0.8 * needed)).ship == {"test": "deep"}


def test_more_cheap_candidates_need_more_evidence(classify):
    poor = {f"poor-{number}": (range(200), FAST) for number in range(3)}
    assert classify(450, deep=((), {}), flat=((), FAST)).ship == {"test": "flat"}
    assert classify(450, deep=((), {}), flat=((), FAST), **poor).ship == {"test": "deep"}
    poor = {name: (wrong, {}) for name, (wrong, _) in poor.items()}  # They are no cheaper.
    assert classify(450, deep=((), {}), flat=((), FAST), **poor).ship == {"test": "flat"}


def test_a_cheap_model_must_be_close_to_every_model_that_scores_higher(classify):
    results = classify(
        1000, lucky=(range(100), {}), other=(range(100, 201), {}), flat=(range(102), FAST)
    )
    assert results.ship == {"test": "lucky"} and " to other, and " in results.advice["test"]


def test_speed_comes_first_and_the_smallest_is_named_too(classify):
    small = {"megabytes": 2, "sentences_per_second": 50}
    results = classify(1000, deep=((), {}), flat=((), FAST), tiny=([0], small))
    assert results.ship == {"test": "flat"}
    assert (
        "If size matters more than speed, ship tiny: it is 4.0× smaller than deep (though 2.0× "
        "slower)" in results.advice["test"]
    )


@pytest.mark.parametrize(
    ("examples", "wrong", "costs", "words"),
    [
        (
            200,
            60,
            FAST,
            "Ship deep: flat is faster or smaller, but loses more than the margin of 1.",
        ),
        (200, 60, {}, "Ship deep."),
        (200, 2, {}, "whether it is better than flat. If its lead holds, about"),
        (200, 3, FAST, "If the gap stays at 1.5, about"),
        (
            12,
            0,
            FAST,
            "does not settle the choice, since it has only 12 examples (a verdict needs 20).",
        ),
    ],
)
def test_otherwise_the_top_scorer_is_advised_with_the_reason(
    classify, examples, wrong, costs, words
):
    results = classify(examples, deep=((), {}), flat=(range(wrong), costs))
    assert results.ship == {"test": "deep"} and words in results.advice["test"]


@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_a_third_more_error_within_the_noise_is_not_advised(score, unit):
    """The last value fails in one epidemic only, so its loss is large and still not clear."""
    weeks = pd.date_range("2020-01-05", periods=130, freq="W")
    test = ForecastWindows.from_row("test", pd.DataFrame({"ill": np.zeros(130)}, weeks), 7, 4)
    errors = as_values(test.references) + unit * np.random.default_rng(0).uniform(1, 3, [120, 4, 1])
    stale = errors.copy()
    stale[:16] *= 3.4
    exports = {"gru": (as_lines(errors), {}), "last-value": (as_lines(stale), FAST)}
    results = score(test, "mae", "forecast", **exports)
    best, second = (summary.score for summary in results.summaries)
    assert second / best > 1.3 and "within the noise" in results.verdicts["test"]
    assert results.ship == {"test": "gru"} and "more windows would" in results.advice["test"]
    assert results.margin["test"] == pytest.approx(0.02 * best, rel=0.005)
    assert score(test, "mae", "forecast", 9 * unit, **exports).ship == {"test": "last-value"}

    diverged = {"diverged": (as_lines(errors * np.nan), FAST)}
    assert score(test, "mae", "forecast", **diverged, **exports).ship == {"test": "gru"}


@pytest.mark.parametrize("margin", [-1, math.nan, math.inf])
def test_an_impossible_margin_is_refused(classify, margin):
    with pytest.raises(InputError, match="margin must be a finite number of 0 or more"):
        classify(30, margin, deep=((), {}))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("Answers", dict(examples=30, shared_errors=0.1, own_errors=0.05, margin=20)),
        ("Answers", dict(examples=400, shared_errors=0, own_errors=0)),
        ("Answers", dict(examples=300, shared_errors=0.1, own_errors=0.02, margin=5, cheaper=3)),
        ("Answers", dict(examples=400, shared_errors=0, own_errors=0, seeds=3)),
        ("Translations", dict(lines=50, own_share=1, margin=10)),
        ("Forecasts", dict(windows=200, own_share=0.1, margin=0.5, cheaper=2)),
        ("Forecasts", dict(windows=200, own_share=0.001, margin=0.3, in_storms=True)),
    ],
)
def test_a_model_worse_by_the_margin_is_seldom_advised_and_an_equal_one_often(kind, settings):
    scenario, advised = SIMULATION[kind](**settings), SIMULATION["cheaper_advised"]
    assert advised(scenario, 200) <= 0.05
    assert advised(scenario, 30, worse=False) > 0.5
