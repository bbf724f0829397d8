"""Seeds, many comparisons, and what a report warns of."""

import numpy as np
import pytest
import scipy.stats

from savedmodels import systems
from savedmodels.metrics.labels import Accuracy
from savedmodels.scoring import score_systems
from savedmodels.stats.comparing import compare
from savedmodels.stats.intervals import mean
from savedmodels.stats.significance import ResampledScore


def seeds(*scores):
    """On a test set without noise."""
    return [ResampledScore(score, np.full(10, float(score)), None) for score in scores]


def test_with_seed_noise_alone_it_is_welchs_test():
    a, b = [31.0, 32.5, 30.2], [28.1, 29.9, 28.8, 27.0]
    found, expected = mean(seeds(*a), seeds(*b)), scipy.stats.ttest_ind(a, b, equal_var=False)
    assert found.p == pytest.approx(expected.pvalue)
    assert found.interval() == pytest.approx(list(expected.confidence_interval()))


def test_four_models_get_the_factors_of_shaffers_table():
    models = {
        name: seeds(at - 1, at, at + 1) for name, at in zip("abcd", (100, 99, 44, 0), strict=True)
    }
    found = sorted(compare(Accuracy(), models).values(), key=lambda one: one.p_alone)
    assert found[1].p == found[0].p  # None is below that of a wider gap.
    del found[1]
    assert [one.p / one.p_alone for one in found] == pytest.approx([6, 3, 3, 2, 1])


def test_a_winner_must_beat_each_rival_and_then_needs_no_correction():
    def lead(second):
        models = {"a": seeds(2, 3, 4), "b": second, "c": seeds(-1, 0, 1), "d": seeds(-1, 0, 1)}
        return compare(Accuracy(), models)["a", "d"]

    alone = scipy.stats.ttest_ind([2, 3, 4], [-1, 0, 1])
    won, open_ = lead(seeds(-1, 0, 1)), lead(seeds(-5, 0, 5))
    assert [won.p, *won.interval] == pytest.approx([alone.pvalue, *alone.confidence_interval()])
    assert won.p < 0.05 < open_.p == pytest.approx(6 * alone.pvalue)


def test_equal_systems_with_lucky_seeds_are_seldom_told_apart():
    chance = np.random.default_rng(0)
    times = chance.multinomial(50, np.full(50, 0.02), 100) / 50

    def any_clear():
        runs = sum(map(chance.standard_normal, ([4, 1, 50], [4, 3, 50]))) + chance.normal(
            0, 0.2, [4, 3, 1]
        )
        models = {
            n: [ResampledScore(x.mean(), times @ x, x) for x in own] for n, own in enumerate(runs)
        }
        return any(one.p < 0.05 for one in compare(Accuracy(), models).values())

    assert sum(any_clear() for _ in range(150)) <= 12


def test_one_lucky_seed_does_not_win(tmp_path):
    test = systems.TestSet.of("test", [(str(n), "yes") for n in range(200)])

    def runs(name, *right):
        lines = (["yes"] * n + ["no"] * (200 - n) for n in right)
        return [
            systems.System(name=name, seed=n, chosen=not n, lines=one)
            for n, one in enumerate(lines)
        ]

    compared = runs("lucky", 190, 130, 145) + runs("steady", 150, 151, 149)
    results = score_systems(compared, [test], "accuracy", tmp_path, "classify")
    assert [(one.score, one.seeds) for one in results.summaries] == [(77.5, 3), (75, 3)]
    assert "within the noise" in results.verdicts["test"] and not results.warnings
    alone = score_systems(compared[::3], [test], "accuracy", tmp_path, "classify")
    assert alone.advice == {"test": "Ship lucky."} and "ran once" in alone.warnings[0]
