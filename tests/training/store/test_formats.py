"""What earlier releases stored. One of them wrote each archive in `formats`, once and for all."""

import base64
import functools
import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import savedmodels
import training
import zoo
from savedmodels.runtime.exported import Exported
from training.loop import job
from training.recipe.loading import load_recipe
from zoo.engine.task import Task
from zoo.keras_file import load_task
from zoo.layers.dropout import Dropout
from zoo_io.exports.folder import checksums


@pytest.mark.slow
def test_format_1_opens_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    """It holds one finished seed and one stopped halfway. The figures are that release's."""
    with zipfile.ZipFile(Path(__file__).parents[2] / "formats/1.zip") as stored:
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


@pytest.mark.slow
def test_format_1s_export_gives_all_that_its_results_hold(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[2] / "formats/1-export.zip") as stored:
        stored.extractall(tmp_path)
    files = dict(test=tmp_path / "clean.en", reference=tmp_path / "clean.de")
    savedmodels.evaluate(tmp_path / "export", out=tmp_path / "scored", **files)
    old, new = (
        json.loads((tmp_path / one / "results.json").read_text()) for one in (".", "scored")
    )
    assert old.keys() <= new.keys() and old["signatures"] == new["signatures"]
    assert savedmodels.Results(**{key: old[key] for key in old.keys() - {"format"}}).ship == {}
    del old["rows"][0]["sentences_per_second"]
    # The stored intervals have no width, which no test set can justify.
    assert old["rows"][0].pop("intervals").keys() == new["rows"][0]["intervals"].keys()
    stored = {key: value for key, value in old["rows"][0].items() if value is not None}
    assert stored == {key: new["rows"][0][key] for key in stored}
    (found,) = Exported(tmp_path / "export").call("score", ["A dog runs."], ["Ein Hund läuft."])
    assert found["score"] == pytest.approx(-7.329994, abs=1e-4)


STORED = Path(__file__).parents[2] / "formats/1"


@functools.cache
def files_of(name):
    with tarfile.open(STORED / f"{name}.tar.xz") as archive:
        return archive.getnames()


def models_with(file):
    names = sorted(path.name.removesuffix(".tar.xz") for path in STORED.iterdir())
    return [name for name in names if f"models/{name}/{file}" in files_of(name)]


def unpack(name, folder):
    """Return one model's folder, as `formats/record.py` describes it, with the data beside it."""
    for own in ("data", name):
        shutil.unpack_archive(STORED / f"{own}.tar.xz", folder)
    return folder / "models" / name


@pytest.fixture
def stored(tmp_path, name):
    return unpack(name, tmp_path)


def assert_gives_the_recorded_answers(signature, folder):
    recorded = json.loads((folder / "answers.json").read_text())
    inputs = {
        key: tf.constant([base64.b64decode(r["b64"]) if isinstance(r, dict) else r for r in rows])
        for key, rows in recorded["inputs"].items()
    }
    found = {key: np.asarray(value) for key, value in signature(**inputs).items()}
    assert found.keys() == recorded["outputs"].keys()
    for key, expected in recorded["outputs"].items():
        if found[key].dtype == object:
            assert_array_equal(np.vectorize(bytes.decode)(found[key]), expected)
        else:  # A pixel may round the other way on another processor.
            assert_allclose(found[key], expected, rtol=1e-4, atol=1 if key == "image" else 1e-5)


def test_the_stored_models_cover_every_task_and_architecture_of_format_1(tmp_path):
    described = [
        json.loads((unpack(name, tmp_path) / "savedmodel/zoo.json").read_text())
        for name in models_with("model.keras")
    ]
    tasks = "translate parse classify tag pretrain language-model forecast generate-images"
    assert {one["task"] for one in described} == {*tasks.split(), "embed", "fill-mask"}
    architectures = set(re.findall(r'"architecture": "(\w+)"', json.dumps(described)))
    names = "rnn transformer bert roberta gpt elmo hierarchical sagan"
    assert architectures >= set(names.split())


@pytest.mark.slow
@pytest.mark.parametrize("name", models_with("answers.json"))
def test_a_stored_savedmodel_gives_its_recorded_answers(stored):
    model = Exported(stored / "savedmodel")
    assert_gives_the_recorded_answers(model.signatures["serving_default"], stored)


@pytest.mark.slow
@pytest.mark.parametrize("name", models_with("model.keras"))
def test_a_stored_keras_file_gives_its_recorded_answers(stored):
    model = keras.saving.load_model(stored / "model.keras")
    function, example = model.signatures()["serving_default"]
    assert_gives_the_recorded_answers(lambda **given: function(*map(given.get, example)), stored)


@pytest.mark.slow
@pytest.mark.parametrize("name", models_with("recipe.yaml"))
def test_a_stored_checkpoint_resumes_to_the_model_that_its_release_trained(stored, monkeypatch):
    monkeypatch.setattr(Task, "export", lambda *_, **__: None)
    monkeypatch.setattr(job, "train_baselines", lambda *_: [])
    (run,) = training.train(stored / "recipe.yaml", stored / "stopped")
    halfway, end = json.loads((stored / "answers.json").read_text())["curve"]
    assert run.curve[0] == halfway  # Its seconds show that it was not trained again.
    assert run.curve[1]["loss"] == pytest.approx(end["loss"], rel=1e-3)

    def settings(path):
        # Training records the lengths that it has seen, which a model of format 1 does not use.
        config = json.dumps(load_task(path).get_config() | {"trained_on": None})
        # A run that is resumed records how its table is written, which format 1 left out.
        config = re.sub(r'"(step|decimal_marks?)": (null|"."|{.*?}|\[\]|\[\[.*?\]\])', "", config)
        return re.sub(r'"(name|shared_object_id)": [^,}]+', "", config)

    assert settings(run.keras) == settings(stored / "model.keras")


@pytest.mark.slow
def test_a_finished_folder_keeps_its_defaults_and_exports_and_can_be_extended(tmp_path):
    folder = unpack("classify", tmp_path)
    recipe, out = folder / "recipe.yaml", folder / "finished"
    before = checksums(out / "savedmodels")
    rows = json.loads((out / "results.json").read_text())["rows"]
    again = training.compare(recipe, out)
    after = checksums(out / "savedmodels")
    assert {name: after[name] for name in after if not name.endswith("MODEL_CARD.md")} == before
    assert [row.scores for row in again.rows] == [row["scores"] for row in rows]

    overrides = {"budget.steps": 8, "models.new.architecture": "rnn"}
    extended, *_ = training.train(recipe, out, overrides=overrides, only="own")
    assert (extended.steps, extended.extended_from) == (8, "6 steps")
    written = load_recipe(out / "recipe.yaml").models
    assert [written[name].training.max_length for name in ("own", "new")] == [256, 4096]
