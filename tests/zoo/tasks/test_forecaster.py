import keras
import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.precision import computing_in

SMALL = dict(layers=1, width=8, heads=2, feed_forward=8)
PAST = pd.DataFrame(np.random.default_rng(0).normal(size=[30, 2]).cumsum(0), columns=["a", "b"])


def make(past=PAST, recurrent=False, **options):
    sides = zoo.TransformerEncoder(**SMALL), zoo.TransformerDecoder(**SMALL)
    if recurrent:
        sides = zoo.RNNEncoder(width=8), zoo.RNNDecoder(width=8, embedding_width=4)
    model, chance = (
        zoo.Forecaster(*sides, past, history=7, horizon=5, **options),
        np.random.default_rng(0),
    )
    model.set_weights([chance.normal(0, 0.4, one.shape) for one in model.weights])
    return model


@pytest.mark.parametrize("options", [{}, {"recurrent": True, "patch": 2, "apart": True}])
def test_no_step_sees_its_future_and_a_forecast_feeds_on_itself(options):
    model = make(**options)
    forecast = model.forecast(PAST)
    assert list(forecast.index) == [30, 31, 32, 33, 34]
    window = np.float32([*PAST.to_numpy()[-7:], *forecast.to_numpy()])[None]
    np.testing.assert_allclose(model(window)[0], forecast, atol=1e-3)
    window[0, 7 + 2 :, 0] += 3
    changed = np.abs(model(window)[0] - forecast.to_numpy()) > 1e-3
    seen_from = 4 if options else 3  # the first step of the next patch
    assert changed[:, 0].tolist() == [step >= seen_from for step in range(5)]
    assert changed[:, 1].any() != model.options.apart


@pytest.mark.slow
def test_units_live_in_the_model_and_its_file_even_in_bfloat16(tmp_path):
    scale, offset = np.array([100, 0.01]), np.array([1e5, 3])
    other = PAST * scale + offset
    make(other, patch=3).save(tmp_path / "a.keras")
    with computing_in("bfloat16"):
        found = keras.saving.load_model(tmp_path / "a.keras").forecast(other[["b", "a"]][::-1])
    np.testing.assert_allclose((found - offset) / scale, make(patch=3).forecast(PAST), atol=0.3)


@pytest.mark.parametrize(
    ("past", "message"),
    [
        (PAST[:6], "has 6 steps, and this model reads 7"),
        (PAST[["a"]], "no column 'b'"),
        (PAST.shift(1), "'a' lacks a number"),
        (PAST.drop(20), "there is a gap"),
    ],
)
def test_an_unfit_past_is_refused(past, message):
    with pytest.raises(zoo.InputError, match=message):
        make().forecast(past)


@pytest.mark.slow
def test_a_large_offset_changes_neither_the_loss_nor_the_forecast():
    small, large = make(), make(PAST + 2.5e8)
    np.testing.assert_allclose(
        large.forecast(PAST + 2.5e8) - 2.5e8, small.forecast(PAST), atol=1e-4
    )
    for model in (small, large):
        model.compile()
    losses = small.evaluate(small.batches(PAST)), large.evaluate(large.batches(PAST + 2.5e8))
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_only_a_model_that_was_made_for_times_holds_to_their_step():
    days, hours = (PAST.set_axis(pd.date_range("2024-01-01", periods=30, freq=f)) for f in "Dh")
    assert make().forecast(hours).index[0] == pd.Timestamp("2024-01-02 06:00")
    with pytest.raises(zoo.InputError, match=r"a step of 1 hour, .* a step of 1 day"):
        make(days).forecast(hours)
