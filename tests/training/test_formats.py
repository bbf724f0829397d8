"""What earlier releases stored. Each `formats/N.zip` was written by one, and is never redone."""

import json
import zipfile
from pathlib import Path

import keras
import pytest

import training
import zoo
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
