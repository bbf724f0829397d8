"""The metrics of `regress`, and other tools' answers."""

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import savedmodels
import zoo
from savedmodels.tasks.registry import SCORING

VALUES = st.lists(st.tuples(st.integers(-5, 5), st.integers(0, 30)), min_size=3, max_size=30)
ORACLES = {
    "rmse": lambda said, right: metrics.mean_squared_error(right, said) ** 0.5,
    "mae": lambda said, right: metrics.mean_absolute_error(right, said),
    "spearman": lambda said, right: 100 * scipy.stats.spearmanr(said, right).statistic,
    "pearson": lambda said, right: 100 * scipy.stats.pearsonr(said, right).statistic,
}


@pytest.mark.parametrize("metric", ORACLES)
@given(pairs=VALUES, offset=st.sampled_from([0, 1e9]), seed=st.integers(0, 100))
def test_each_resample_scores_as_scipy_and_scikit_learn_say(metric, pairs, offset, seed):
    said, right = np.array(pairs, float).T + offset
    scorer = SCORING["regress"].scorers([])[metric]
    statistics = scorer.statistics(*(list(map(repr, side.tolist())) for side in (said, right)))
    drawn = np.random.default_rng(seed).choice(len(pairs), len(pairs))
    found = scorer.score(np.bincount(drawn, minlength=len(pairs)) @ statistics)
    is_constant = not (np.ptp(said[drawn]) and np.ptp(right[drawn]))
    if is_constant and metric in ("spearman", "pearson"):
        assert found == 0
    else:
        assert found == pytest.approx(
            ORACLES[metric](said[drawn] - offset, right[drawn] - offset), abs=1e-6
        )


@pytest.fixture
def scored(tmp_path):
    """Score systems, each given as its lines, against the values 0 to 59."""
    (tmp_path / "test.csv").write_text("text,value\n" + "".join(f"t {n},{n}\n" for n in range(60)))

    def score(metric=None, **systems):
        for name, lines in systems.items():
            (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        files = {name: tmp_path / name for name in systems}
        return savedmodels.evaluate(
            test=tmp_path / "test.csv",
            out=tmp_path / "out",
            task="regress",
            systems=files,
            metric=metric,
        )

    return score


@pytest.mark.parametrize("metric", [None, "mae", "spearman", "pearson"])
def test_the_closer_values_win_by_every_metric(scored, metric):
    results = scored(
        metric, far=[n * 37 % 60 for n in range(60)], near=[f"{n},5" for n in range(60)]
    )
    assert results.metric == (metric or "rmse")
    assert results.verdicts["test.csv"].startswith("near is best")
    assert results.rows[1].scores == pytest.approx(
        {"rmse": 0.5, "mae": 0.5, "spearman": 100, "pearson": 100}
    )


def test_an_answer_that_is_no_number_names_its_line(scored):
    with pytest.raises(zoo.InputError, match="line 3: 'nan' is not a number"):
        scored(mine=[1, 2, "nan", *range(57)])


@pytest.mark.slow
def test_the_report_draws_predicted_against_true(scored, tmp_path, open_report):
    scored(near=[n + 0.5 for n in range(60)], far=[n if n != 41 else 2 for n in range(60)])
    page = open_report(tmp_path / "out/report.html")
    plots = page.locator("section", has_text="Predicted against true").locator(".scatterlayer")
    assert [plot.locator(".point").count() for plot in plots.all()] == [60, 60]
    page.select_option("[name=order]", "apart")
    assert "Example 42" in page.locator(".found .example").first.inner_text()
