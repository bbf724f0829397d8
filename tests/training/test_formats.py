"""What earlier releases stored. Each `formats/N.zip` was written by one, and is never redone."""

import json
import zipfile
from pathlib import Path

import keras
import pytest

import savedmodels
import training
import zoo
from savedmodels.exported import Exported
from zoo.layers.dropout import Dropout


def test_format_1_opens_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    """It holds one finished seed and one stopped halfway. The figures are that release's."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "formats/1.zip") as stored:
        stored.extractall(tmp_path)
    monkeypatch.setattr(zoo.Translator, "export", lambda *_, **__: None)
    # The stored figure comes from Keras's masks, drawn from the same random state.
    monkeypatch.setattr(Dropout, "call", keras.layers.Dropout.call)
    finished, resumed = training.train(tmp_path / "recipe.yaml", tmp_path / "out")

    model = keras.saving.load_model(finished.keras)
    score = model.signatures()["score"].function(["A dog runs."], ["Ein Hund läuft."])["score"]
    assert float(score[0]) == pytest.approx(-7.329994, abs=1e-4)
    assert int(model.optimizer.iterations.numpy()) == 20
    summary = json.loads(resumed.keras.with_name("summary.json").read_text())
    assert summary["curve"][0]["seconds"] == 0.42833282600008715  # It was not trained again.
    assert summary["validation"]["loss"] == pytest.approx(2.11222, abs=1e-3)


def test_format_1s_export_gives_all_that_its_results_hold(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[1] / "formats/1-export.zip") as stored:
        stored.extractall(tmp_path)
    files = dict(test=tmp_path / "clean.en", reference=tmp_path / "clean.de")
    savedmodels.evaluate(tmp_path / "export", out=tmp_path / "scored", **files)
    old, new = (
        json.loads((tmp_path / one / "results.json").read_text()) for one in (".", "scored")
    )
    assert old.keys() <= new.keys() and old["signatures"] == new["signatures"]
    del old["rows"][0]["sentences_per_second"]
    assert old["rows"][0].items() <= new["rows"][0].items()
    (found,) = Exported(tmp_path / "export").call("score", ["A dog runs."], ["Ein Hund läuft."])
    assert found["score"] == pytest.approx(-7.329994, abs=1e-4)
