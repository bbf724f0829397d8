"""Intervals have width, stay in range, and agree with the tables and the words."""

import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from savedmodels import scoring, systems
from savedmodels.metrics.numbers import MAE
from savedmodels.report.table import mean_table, pair_table, places, score_table
from savedmodels.stats import significance
from savedmodels.stats.figures import spelt_difference, spelt_p, spelt_score
from savedmodels.systems import Output, System
from savedmodels.tasks.forecast.windows import ForecastWindows, as_lines
from savedmodels.tasks.registry import SCORING


def scored(test, runs, metric, task, out, margin=None):
    """Score each model's list of outputs, one for each seed, without drawing a report."""
    compared = [
        System(name=name, seed=seed, chosen=not seed)
        for name in runs
        for seed in range(len(runs[name]))
    ]
    with mock.patch.multiple(
        scoring,
        render_report=lambda *_: "",
        run_system=lambda system, *_: [runs[system.name][system.seed]],
    ):
        return scoring.score_systems(compared, [test], metric, out, task, margin)


def classified(examples, out, **right):
    """Score classifiers, each given as the number of right answers of each of its seeds."""
    test = systems.TestSet("test", ["text"] * examples, ["yes"] * examples)
    runs = {
        name: [Output(["yes"] * count + ["no"] * (examples - count)) for count in counts]
        for name, counts in right.items()
    }
    return scored(test, runs, "accuracy", "classify", out)


def windows(count, horizon):
    days = pd.date_range("2024-01-01", periods=count + horizon)
    return ForecastWindows.from_row(
        "test", pd.DataFrame({"y": np.zeros(len(days))}, days), 1, horizon
    )


def ends(cell):
    return [float(end) for end in re.search(r"\[(.*), (.*)\]", cell).groups()]


@pytest.mark.parametrize(
    ("examples", "right", "expected"),  # from tables of Clopper and Pearson's interval
    [(30, 30, [88.43, 100]), (30, 0, [0, 11.57]), (100, 99, [94.55, 99.97]), (1, 1, [2.5, 100])],
)
def test_a_share_gets_the_exact_binomial_interval(examples, right, expected, tmp_path):
    (row,) = classified(examples, tmp_path, model=[right]).rows
    assert row.intervals["accuracy"] == pytest.approx(expected, abs=0.03)
    assert row.intervals["f1"][0] < row.intervals["f1"][1]


def test_perfect_translations_have_intervals_of_some_width(tmp_path):
    lines = [f"the dog number {number} runs fast" for number in range(30)]
    test = systems.TestSet("test", lines, lines)
    (row,) = scored(test, {"model": [Output(lines)]}, "bleu", "translate", tmp_path).rows
    assert list(row.intervals.values()) == [[pytest.approx(88.43, abs=0.01), 100]] * 3


def test_intervals_over_seeds_stay_between_0_and_100(tmp_path):
    results = classified(50, tmp_path, perfect=[50, 50], high=[50, 40], low=[0, 9])
    perfect, high, low = (summary.interval for summary in results.summaries)
    assert 90 < perfect[0] < 95 and perfect[1] == high[1] == 100 and low[0] == 0


def test_one_block_of_forecasts_has_no_interval(tmp_path):
    errors = np.random.default_rng(0).normal(size=[10, 4, 1])
    runs = {"a": [Output(as_lines(errors))], "b": [Output(as_lines(3 * errors))]}
    results = scored(windows(10, 4), runs, "mae", "forecast", tmp_path)
    assert [row.intervals["mae"] for row in results.rows] == [None, None]
    assert pair_table(results.comparisons, 1)[0][3:] == ["1.000", "cannot be tested"]
    assert "[" not in score_table(results.rows, SCORING["forecast"], MAE)[1][0][1]
    assert results.to_frame()["mae_low"].isna().all() and results.ship == {"test": "a"}


def test_five_wins_of_five_are_within_the_noise_and_the_interval_says_so(tmp_path):
    """The bootstrap's interval leaves out zero here, but McNemar's exact p is 2 / 2⁵."""
    (pair,) = classified(200, tmp_path, a=[200], b=[195]).comparisons
    assert pair.p == pytest.approx(2 / 2**5) and pair.interval[0] < 0


def test_two_wins_of_two_leave_room_for_a_loss(tmp_path):
    """Tango's score interval for paired shares is [-4.2, 16.5] here. Ours is no narrower."""
    (pair,) = classified(40, tmp_path, a=[40], b=[38]).comparisons
    low, high = pair.interval
    assert -5 < low <= -4.2 and 16.5 <= high < 20


def test_rounding_hides_neither_a_width_nor_a_side_of_zero():
    assert spelt_score(100, [99.97, 100], 1) == "100.00 [99.97, 100.00]"
    assert spelt_difference(1, [0.02, 2], 1) == "+1.00 [+0.02, +2.00]"
    assert spelt_difference(1, [-0.02, 2], 1, sign=-1) == "-1.0 [-2.0, +0.0]"
    assert spelt_p(0.0499) == "0.049"


def random_runs(chance, metric, examples, seeds):
    """Return a test set, and outputs for models that range from copies to far apart."""
    labels = chance.choice(["a", "b", "c"], examples, p=[0.7, 0.25, 0.05])
    common, unit = chance.random(examples), 10.0 ** chance.integers(-3, 5)
    floor = chance.choice([0, 0.2])

    def lines(rate):
        wrong = (common < floor) | (chance.random(examples) < rate)
        if metric in ("mae", "rmse"):
            return as_lines(unit * (common + wrong).reshape(-1, 1, 1))
        return np.where(wrong, np.where(labels == "a", "b", "a"), labels).tolist()

    runs = {}
    for number, count in enumerate(seeds):
        rate = chance.choice([0, 0.01, 0.03, 0.06, 0.12, 0.3, 1])
        costs = dict(sentences_per_second=chance.choice([10, 20]), megabytes=chance.choice([1, 3]))
        costs = {key: float(cost) for key, cost in costs.items()}
        runs[f"m{number}"] = [
            Output(lines(rate * chance.uniform(0.7, 1.3)), **costs) for _ in range(count)
        ]
    if metric in ("mae", "rmse"):
        return windows(examples, 1), runs
    return systems.TestSet("test", labels.tolist(), labels.tolist()), runs


@pytest.mark.slow
@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 10_000),
    metric=st.sampled_from(["accuracy", "f1", "mae", "rmse"]),
    examples=st.sampled_from([60, 150, 25, 400, 12, 3, 1]),
    seeds=st.lists(st.sampled_from([1, 1, 2, 3]), min_size=2, max_size=4),
    margin=st.sampled_from([None, 0, 5, 20]),
)
def test_tables_words_and_intervals_agree(tmp_path_factory, seed, metric, examples, seeds, margin):
    task = "forecast" if metric in ("mae", "rmse") else "classify"
    test, runs = random_runs(np.random.default_rng(seed), metric, examples, seeds)
    with mock.patch.object(significance, "RESAMPLES", 120):
        results = scored(test, runs, metric, task, tmp_path_factory.mktemp("out"), margin)
    highest = np.inf if task == "forecast" else 100

    scores = [(row.scores[n], row.intervals[n]) for row in results.rows for n in row.scores]
    for score, interval in scores + [(mean.score, mean.interval) for mean in results.summaries]:
        if interval or task == "classify":
            assert 0 <= interval[0] <= score <= interval[1] <= highest and interval[0] < interval[1]
    shown = SCORING[task].metric(metric)
    tables = score_table(results.rows, SCORING[task], shown), mean_table(results.summaries, shown)
    for cell in (cell for _, lines in tables for line in lines for cell in line if "[" in cell):
        assert ends(cell)[0] < ends(cell)[1]

    top, verdict, unclear = results.summaries[0].model, results.verdicts["test"], []
    lines = pair_table(results.comparisons, places(results.rows, shown))
    for pair, (a, b, difference, p, reading) in zip(results.comparisons, lines, strict=True):
        clear = reading == "clear"
        assert clear == (pair.p < 0.05) == (float(p.removeprefix("< ")) < 0.05)
        assert pair.interval or reading == "cannot be tested"
        for low, high in [pair.interval, ends(difference)] if pair.interval else []:
            assert -highest <= low < high <= highest and clear != (low <= 0 <= high)
        assert not pair.interval or pair.interval[0] <= pair.difference <= pair.interval[1]
        unclear += [b] * (a == top and not clear)
    assert verdict.startswith(f"{top} is best") == (not unclear)
    if unclear and "cannot tell" not in verdict:
        doubted = verdict.removeprefix(top).partition("It is clearly ahead")[0]
        assert sorted(re.findall(r"m\d", doubted)) == sorted(unclear)

    ship, advice = results.ship["test"], results.advice["test"]
    assert re.match(r"Ship (m\d)", advice)[1] == ship
    if ship != top:
        losses = [max(map(abs, pair.interval)) for pair in results.comparisons if pair.b == ship]
        stated = float(re.search(r"loses at most ([\d,.]+)", advice)[1].replace(",", ""))
        assert max(stated, *losses) < results.margin["test"]
