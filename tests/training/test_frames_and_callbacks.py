"""`training.compare` from Python: DataFrames for tables, and Keras callbacks."""

import json

import keras
import numpy as np
import pandas as pd
import pytest

import training
import zoo
from training.data.loading import load_data
from training.recipe.loading import load_recipe
from zoo_io.tables.frames import frames_as_files

TINY = dict(architecture="transformer", layers=1, width=8, heads=2, feed_forward=8)


def corpus_of(task, data, **keys):
    with frames_as_files() as with_files:
        recipe = {"task": task, "data": data, "models": {"tiny": TINY}, **keys}
        return load_data(load_recipe(with_files(recipe, "data")).shared)


@pytest.fixture(scope="module")
def table(pairs):
    return pd.DataFrame({"text": text, "label": text.split()[0]} for text, _ in pairs[::3])


@pytest.fixture
def recipe(table):
    return {
        "task": "classify",
        "data": {"train": table[::2], "valid": table[1::4], "test": table[3::4]},
        "metric": "accuracy",
        "budget": {"steps": 12},
        "training": {"validations": 4, "patience": None},
        "models": {"first": TINY, "second": TINY | {"width": 4}},
    }


def test_a_frame_is_read_as_its_csv_file_is(table, tmp_path):
    awkward = table.assign(label=table.label.astype("category"), text=table.text.astype(object))
    awkward.loc[[3, 4], "text"] = 7, None
    awkward.index = awkward.index[::-1]
    awkward.to_csv(tmp_path / "train.csv", index=False)
    found, wanted = (corpus_of("classify", {"train": t}) for t in (awkward, tmp_path / "train.csv"))
    assert found.digests() == wanted.digests()


def test_cells_may_be_lists_and_times_may_be_the_index(table):
    several = table.assign(labels=[np.unique(text.split()) for text in table.text])
    assert len(corpus_of("multi-label", {"train": several}).labels) == 5
    days = pd.DataFrame({"value": np.arange(300.0)}, pd.date_range("2020-01-01", periods=300))
    data = {"train": days, "columns": {"time": "time"}}
    corpus = corpus_of("forecast", data, forecast=dict(history=4, horizon=2))
    assert list(corpus.columns.time) == ["time"]


def test_a_frame_in_the_wrong_place_or_with_one_name_twice_is_refused(table, recipe, tmp_path):
    with pytest.raises(zoo.InputError, match="put the DataFrame in a recipe"):
        training.compare(table, tmp_path)
    with pytest.raises(zoo.InputError, match="two columns named 'text'"):
        training.compare(recipe, tmp_path, overrides={"data.test": table[["text", "text"]]})


@pytest.mark.parametrize(
    "callback, remedy",
    [
        (keras.callbacks.ReduceLROnPlateau(), "training.schedule"),
        (keras.callbacks.BackupAndRestore("backup"), "its own checkpoints"),
        ("mlflow", "not a Keras callback"),
    ],
)
def test_callbacks_that_would_not_work_are_refused(callback, remedy, recipe, tmp_path):
    with pytest.raises(zoo.InputError, match=remedy):
        training.compare(recipe, tmp_path, callbacks=[callback])


@pytest.mark.slow
def test_mlflow_gets_a_run_for_each_model_and_a_rerun_trains_nothing(recipe, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    import mlflow
    from mlflow.keras import MlflowCallback

    def callbacks(name, seed):
        run = keras.callbacks.LambdaCallback(
            on_train_begin=lambda logs: mlflow.start_run(run_name=name),
            on_train_end=lambda logs: mlflow.end_run(),
        )
        return [run, MlflowCallback()]

    for _ in range(2):
        results = training.compare(recipe, tmp_path / "out", callbacks=callbacks)
    mlflow.flush_async_logging()
    client = mlflow.MlflowClient()
    runs = client.search_runs(["0"])
    assert sorted(run.info.run_name for run in runs) == ["first", "second"]
    for run in runs:
        (row,) = (row for row in results.rows if row.model == run.info.run_name)
        summary = json.loads((tmp_path / "out" / row.keras).with_name("summary.json").read_text())
        logged = sorted(
            client.get_metric_history(run.info.run_id, "val_accuracy"), key=lambda m: m.step
        )
        assert [point.value for point in logged] == [point["score"] for point in summary["curve"]]
        assert run.data.metrics.keys() == {"loss", "learning_rate", "val_loss", "val_accuracy"}
        assert run.data.params["optimizer_momentum"] == "0.95"
        assert [file.path for file in client.list_artifacts(run.info.run_id)] == [
            "model_summary.txt"
        ]


@pytest.mark.slow
def test_a_callback_stops_a_run_after_an_epoch_or_a_step(recipe, tmp_path, monkeypatch):
    class StopSecond(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            self.model.stop_training = self.model.encoder.options.width == 4

    monkeypatch.setattr(zoo.Classifier, "export", lambda *arguments, **options: None)
    stopping = keras.callbacks.EarlyStopping("val_accuracy", min_delta=999, patience=1)
    systems = training.train(recipe, tmp_path, callbacks=[stopping, StopSecond()])
    assert [(system.steps, len(system.curve)) for system in systems[:2]] == [(6, 2), (1, 1)]
