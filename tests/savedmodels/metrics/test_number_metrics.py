"""The metrics of forecasts and of generated images."""

import numpy as np
import pytest
import scipy.linalg

from savedmodels.stats.significance import ResampledScore, p_value
from savedmodels.tasks.forecast.windows import ForecastError, as_lines
from savedmodels.tasks.registry import SCORING


def test_errors_are_means_over_windows_steps_and_series():
    said, truth = np.random.default_rng(0).normal(size=[2, 50, 3, 2])
    mae, rmse = (
        SCORING["forecast"].score(one, as_lines(said), as_lines(truth)) for one in ("mae", "rmse")
    )
    assert mae == pytest.approx(np.abs(said - truth).mean())
    assert rmse == pytest.approx(np.square(said - truth).mean() ** 0.5)


@pytest.mark.slow
def test_overlapping_windows_do_not_make_equal_models_differ():
    """A shock stays in eight windows. Taken as independent, half of these would be clear."""
    chance, metric, truth = (
        np.random.default_rng(0),
        ForecastError(1),
        as_lines(np.zeros([400, 8, 1])),
    )

    def estimate(scale):
        errors = np.lib.stride_tricks.sliding_window_view(chance.normal(0, scale, 407), 8)
        statistics = metric.statistics(as_lines(errors[:, :, None]), truth)
        return ResampledScore(metric.score(statistics.sum(0)), None, statistics)

    assert sum(p_value(metric, estimate(1), estimate(1)) < 0.05 for _ in range(50)) <= 6
    assert p_value(metric, estimate(1), estimate(1.4)) < 0.05


def test_image_metrics_are_their_formulas():
    chance = np.random.default_rng(0)
    a, b = (chance.normal(size=[40, 3]) @ chance.normal(size=[3, 3]) + n for n in (0, 1))
    answers = ["0.95 0.05"] * 10 + ["0.2 0.8"] * 30
    made, real = (
        [f"{' '.join(map(str, x))}\t{p}" for x, p in zip(one, answers, strict=True)]
        for one in (a, b)
    )
    first, second = np.cov(a.T), np.cov(b.T)
    spread = np.trace(first + second - 2 * scipy.linalg.sqrtm(first @ second).real)
    scores = [
        SCORING["generate-images"].score(one, made, real) for one in ("frechet", "sure", "rarest")
    ]
    assert scores == pytest.approx([np.square(a.mean(0) - b.mean(0)).sum() + spread, 25, 25])
