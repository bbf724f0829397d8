"""Scores and tests of a cross-validation."""

import dataclasses
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from savedmodels import running, systems
from savedmodels.metrics.base import POINTS
from savedmodels.scoring import score_systems
from savedmodels.stats.comparing import compare
from savedmodels.stats.intervals import mean, score_interval
from savedmodels.systems import Output, System
from savedmodels.tasks.registry import SCORING

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/folds.py"))
FOLD_NUMBERS = np.arange(200) % 5


def scored(right):
    """Return the plain score, that with the overlap's factor, and that with the folds too."""
    return SIMULATION["scored"](np.array(right, int), FOLD_NUMBERS)


def test_five_folds_make_the_variance_two_and_a_quarter_times_as_large():
    plain, corrected, _ = scored(np.arange(200) < 160)
    assert mean([corrected]).variance / mean([plain]).variance == pytest.approx(2.25, rel=0.01)
    hits, misses = 160 / 2.25, 40 / 2.25
    low, high = score_interval([corrected], POINTS)
    assert low == pytest.approx(100 * scipy.stats.beta.ppf(0.025, hits, misses + 1))
    assert 100 * scipy.stats.beta.ppf(0.975, hits + 1, misses) <= high < 89


def test_a_lead_that_rests_on_one_failed_fold_model_is_not_clear():
    runs = zip(scored([1] * 200), scored(FOLD_NUMBERS > 0), strict=True)
    assert [SIMULATION["winner"](*pair) for pair in runs] == [1, 1, 0]


@settings(max_examples=40)
@given(st.lists(st.floats(0.5, 1), min_size=2, max_size=4), st.integers(0, 999))
def test_p_is_below_the_level_exactly_when_the_interval_leaves_out_zero(accuracies, seed):
    chance = np.random.default_rng(seed)
    runs = [scored(chance.random(200) < accuracy)[2] for accuracy in accuracies]
    models = {str(n): [run] for n, run in enumerate(sorted(runs, key=lambda run: -run.score))}
    for found in compare(SIMULATION["ACCURACY"], models).values():
        assert (found.p < 0.05) == (not found.interval[0] <= 0 <= found.interval[1])


def test_the_correction_keeps_false_winners_among_equal_learners_rare():
    rates = SIMULATION["simulate"](SIMULATION["nearest_neighbour"], 100, 60)
    uncorrected, _, corrected = rates.false_winners
    assert corrected <= 0.05 < uncorrected


def test_an_export_is_scored_on_the_fold_models_answers_and_only_timed_on_a_sample(
    stored_export, tmp_path, monkeypatch
):
    texts, references = [f"text {n}" for n in range(400)], ["busy", "calm"] * 200
    folded = systems.TestSet("rows", texts, references, folds=5, fold_numbers=[*FOLD_NUMBERS] * 2)
    plain = systems.TestSet("plain", texts[:30], references[:30])
    held_out = Output(["calm"] * 80 + references[80:], confidence=np.full(400, 0.75))
    model = System(name="model", savedmodel=stored_export("majority"), out_of_fold=held_out)
    task, sizes = SCORING["classify"], set()
    answer = task.answer
    monkeypatch.setattr(
        type(task), "answer", lambda _, *given: sizes.add(len(given[1].sources)) or answer(*given)
    )
    lacking = dataclasses.replace(model, name="lacking", out_of_fold=None)
    results = score_systems([model, lacking], [folded, plain], "accuracy", tmp_path, "classify")
    on_folds, failed, on_plain, _ = results.rows
    assert (on_folds.scores["accuracy"], on_plain.scores["accuracy"]) == (90, 50)
    assert on_folds.details["calibration_error"] == pytest.approx(15)
    assert on_folds.sentences_per_second and on_folds.megabytes and max(sizes) < 400
    assert failed.scores is None and "lacks an out-of-fold answer" in failed.error
    assert results.verdicts["rows"].endswith(
        "from 5-fold cross-validation, and what ships was trained on all 400 examples."
    )
    assert "cross-validation" not in results.verdicts["plain"]
    assert results.signatures["accuracy"].endswith("|folds:5|folds-test:nadeau-bengio")


@pytest.mark.parametrize(("seconds", "passes"), [(5, 1), (0.6, 1), (0.3, 3)])
def test_a_slow_pass_is_not_repeated(seconds, passes, monkeypatch):
    done = []
    monkeypatch.setattr(running.time, "perf_counter", lambda: seconds * len(done))
    running._timed(lambda: done.append(1))
    assert len(done) == passes
