"""Recipes for forecasts, generated images and several sources."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from PIL import Image

import savedmodels
import training
import zoo
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.forecast.running import predict_series
from savedmodels.tasks.generate_images.prediction import predict_images
from savedmodels.tasks.registry import PREDICTION
from training.data.generated import digits
from training.data.loading import load_data
from training.recipe.loading import load_recipe
from zoo_io.columns import Columns
from zoo_io.tables.table import read_table

QUICK = {"validations": 1, "precision": "float32"}
SMALL = dict(architecture="transformer", layers=1, width=16, heads=2, feed_forward=16, dropout=0)


def forecasting(path, frame):
    frame.to_csv(path)
    return {
        "task": "forecast",
        "data": {"train": path, "columns": {"time": "day", "value": list(frame)}},
        "forecast": {"history": 5, "horizon": 3},
        "budget": {"steps": 60},
        "training": QUICK | {"learning_rate": 0.02},
        "models": {"own": SMALL},
    }


@pytest.fixture(scope="module")
def weekly():
    """Two series that repeat every seven days, which is longer than the history."""
    week = np.array([[10, 1], [30, 2], [20, 4], [80, 3], [50, 7], [40, 5], [70, 6]], float)
    days = pd.date_range("2024-01-01", periods=140, name="day")
    return pd.DataFrame(np.tile(week, [20, 1]), days, ["=sales", "<b>"])


@pytest.mark.slow
def test_forecasts_stand_beside_their_baselines_and_know_no_future(weekly, tmp_path, open_report):
    out = tmp_path / "out"
    results = training.compare(forecasting(tmp_path / "a.csv", weekly), out)
    mae = {row.model: row.scores["mae"] for row in results.rows}
    values = weekly.to_numpy()
    stale = [values[start : start + 3] - values[start - 1] for start in range(112, 138)]
    assert mae["last-value"] == pytest.approx(np.abs(stale).mean())
    assert mae["seasonal-naive"] == 0 and max(mae["own"], mae["linear"]) < mae["last-value"] / 3
    assert results.verdicts["test"].startswith("A baseline wins")
    assert "26 overlapping windows (a verdict needs 72) cannot tell" in results.verdicts["test"]
    page = open_report(out / "report.html")
    assert "<b>" in page.inner_text("main") and page.locator("table.attention").count() == 3
    chart = page.locator(".js-plotly-plot", has_text="truth").first
    chart.evaluate("chart => Plotly.Fx.hover(chart, [{curveNumber: 0, pointNumber: 3}])")
    assert re.match(r"\(Apr \d+, 2024, \d+\.00\)", chart.locator(".hovertext .nums").text_content())

    written = predict_series(Exported(out / "savedmodels/seasonal-naive"), weekly, "a.csv")
    assert written.splitlines()[:2] == ["day,'=sales,<b>", "2024-05-20,10.0,1.0"]
    other = {"other": out / results.rows[0].predictions}
    test, own = out / "runs/_data/test.csv", out / "savedmodels/own"
    again = savedmodels.evaluate(own, test=test, systems=other, out=tmp_path / "again")
    assert {row.model: row.scores["mae"] for row in again.rows} == mae | {"other": mae["own"]}

    # With all from the second test day on changed, the first two windows get the same forecasts.
    changed = weekly.copy()
    changed.iloc[113:] *= 1000
    later = training.compare(forecasting(tmp_path / "b.csv", changed), tmp_path / "later")
    for one, row in zip(results.rows, later.rows, strict=True):
        before = (out / one.predictions).read_text().splitlines()
        after = (tmp_path / "later" / row.predictions).read_text().splitlines()
        assert before[:2] == after[:2] and before[-1] != after[-1]


@pytest.mark.parametrize(
    ("rows", "overrides", "message"),
    [
        (12, {}, "too short for its windows. `train` has 6 of its 12 steps"),
        (40, {"forecast.season": 52}, "forecast.season: 52 steps are more than the 28"),
        (40, {"data.test": "a.csv"}, "`train` and `test`: the time 2024-01-01 is repeated"),
        (40, {"forecast": None}, "needs the steps that it reads and writes"),
        (40, {"models.linear": SMALL}, "has a row 'linear' already"),
    ],
)
def test_an_unfit_forecast_is_refused(weekly, tmp_path, monkeypatch, rows, overrides, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(zoo.InputError, match=message):
        shared = load_recipe(forecasting("a.csv", weekly[:rows]), overrides).shared
        load_data(shared)


@pytest.mark.slow
def test_a_gan_learns_a_folder_and_is_judged_on_other_images(tmp_path, open_report):
    chance = np.random.default_rng(0)
    for number in range(130):
        pixels = chance.integers(30, size=[8, 8], dtype=np.uint8)
        pixels[number % 2 * 4 :][:4] += 200
        (folder := tmp_path / "images" / ["<top>", "bottom"][number % 2]).mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(pixels).save(folder / f"{number}.png")
    gan = {"architecture": "sagan", "width": 8, "noise": 4}
    recipe = {
        "task": "generate-images",
        "data": {"train": tmp_path / "images"},
        "budget": {"steps": 400},
        "training": QUICK | {"learning_rate": 0.002, "batch_tokens": 25},
        "models": {"own": gan},
    }
    (row,) = training.compare(recipe, tmp_path / "out").rows
    assert row.scores["sure"] > 70
    page = open_report(tmp_path / "out/report.html")
    assert page.locator("img.grid").count() == 2 and page.locator(".pixels i").count() == 30
    assert "labels 100.0% of the references" in page.inner_text("main")

    model = Exported(tmp_path / "out/savedmodels/own")
    paths = predict_images(model, ["7", "", "8"], "input", 1, tmp_path / "made")
    image = model.run("serving_default", seed=np.int32([7]))["image"]
    assert paths[1] == "" and np.array_equal(Image.open(paths[0]), image[0, :, :, 0])
    # One half is bright. On so few patterns a GAN may keep to one of them.
    halves = model.run("serving_default", seed=np.arange(40, dtype=np.int32))["image"]
    assert np.median(np.ptp(halves.reshape(40, 2, -1).mean(2), axis=1)) > 150
    (tmp_path / "made/8.png").write_text("mine")
    with pytest.raises(zoo.InputError, match="holds another image"):
        predict_images(model, ["8"], "input", 1, tmp_path / "made")


@pytest.mark.slow
def test_an_answer_needs_all_three_sources(tmp_path, open_report, caplog):
    rows = []
    for shade in (0, 255):
        Image.new("L", (16, 8), shade).save(tmp_path / f"{shade}.png")
        for frames in (1, 2):
            np.save(tmp_path / f"{frames}.npy", np.full([frames, 2], 100.0 * frames))
            for word in ("yes", "no"):
                rows.append([word, f"{shade}.png", f"{frames}.npy", f"{word} {shade} {frames}"])
    kinds, table = {"Say": "text", "photo": "image", "sound": "vectors"}, tmp_path / "a.csv"
    broken = ["no", "lost.png", "1.npy", "no"]
    pd.DataFrame([*rows, broken], columns=[*kinds, "target"]).to_csv(table, index=False)
    recipe = {
        "task": "translate",
        "data": {"train": table, "valid": table, "test": table, "columns": {"sources": kinds}},
        "tokenizer": {"kind": "word", "size": 10},
        "metric": "exact_match",
        "budget": {"steps": 100},
        "training": QUICK | {"learning_rate": 0.02, "max_length": 8},
        "models": {"own": SMALL},
    }
    (row,) = training.compare(recipe, tmp_path / "out").rows
    assert row.scores["exact_match"] == 100
    assert "row 10 is skipped" in caplog.text and "lost.png" in caplog.text
    page = open_report(tmp_path / "out/report.html")
    assert page.locator("table.sources").first.locator("img[alt='where it looked']").count() == 4

    model = Exported(tmp_path / "out/savedmodels/own")
    written = PREDICTION["translate"].predict_table(
        model, read_table(table, list(kinds)), Columns(sources=kinds)
    )
    found = pd.read_csv(io.StringIO(written)).fillna("")["translation"].tolist()
    assert found == [*(one[-1] for one in rows), ""]
    plain = tf.saved_model.load(tmp_path / "out/savedmodels/own")
    inputs = {"say": ["no"], "photo": [(tmp_path / "0.png").read_bytes()], "sound_length": [1]}
    inputs["sound"] = [[[100.0, 100.0], [0.0, 0.0]]]
    answer = plain.signatures["serving_default"](**{k: tf.constant(v) for k, v in inputs.items()})
    assert answer["text"] == [b"no 0 1"]


def test_no_digit_image_is_in_two_parts():
    pools = digits.pools(10_000)
    assert [len(one) for one in pools.values()] == [7000, 1000, 2000]
    assert len(set(np.concatenate(list(pools.values())))) == 10_000
