import csv

import pytest
import yaml

import training
import zoo
from savedmodels.runtime.prediction_job import PredictionJob
from savedmodels.tasks.registry import PREDICTION
from training.auto.drafting import draft_recipe
from training.data.loading import load_data
from training.loop import fitting
from training.recipe.loading import load_recipe
from zoo_io.tables.table import FileSettings


@pytest.fixture(scope="session")
def recipe(pairs, write_pairs, tmp_path_factory):
    return {
        "task": "translate",
        "data": {"train": write_pairs(tmp_path_factory.mktemp("data"), "train", pairs)},
        "tokenizer": {"kind": "word", "size": 14},
        "metric": "chrf",
        "budget": {"steps": 40},
        "training": {
            "batch_tokens": 200,
            "validations": 4,
            "max_length": 8,
            "precision": "float32",
        },
        "models": {
            "tiny": dict(architecture="transformer", layers=1, width=16, heads=2, feed_forward=16)
        },
    }


@pytest.fixture(scope="session")
def finished(recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    training.compare(recipe, out)
    return out


@pytest.fixture
def no_export(monkeypatch):
    """Exporting takes most of a tiny run's time."""
    monkeypatch.setattr(zoo.Translator, "export", lambda *arguments, **options: None)


@pytest.fixture
def scripted(monkeypatch):
    """Validation gives these scores in turn. Returns the weights at each validation."""

    def script(*scores):
        remaining, seen = iter(scores), []

        def validation(model, *rest):
            return lambda: (
                seen.append(model.get_weights()) or {"loss": 1.0, "score": next(remaining)}
            )

        monkeypatch.setattr(fitting, "validation", validation)
        return seen

    return script


@pytest.fixture
def write_table(tmp_path):
    """Write a header and rows as CSV, and return the path."""

    def write(header, rows, name="table.csv", delimiter=","):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([header, *rows])
        return tmp_path / name

    return write


@pytest.fixture
def draft():
    """Return the recipe that `zoo init` writes for a table, as a dict."""

    def drafted(path, task=None):
        recipe = yaml.safe_load(draft_recipe([path], path.parent, task, None, None))
        recipe["data"]["train"] = path
        return recipe

    return drafted


@pytest.fixture
def corpus_of():
    """Return the corpus of a task, given the keys under a recipe's `data`."""

    def load(task, **data):
        recipe = {"task": task, "data": data, "models": {"gru": {"architecture": "rnn"}}}
        return load_data(load_recipe(recipe).shared)

    return load


@pytest.fixture
def predict():
    """Return what `zoo predict` writes for an export and a file."""

    def run(savedmodel, file, **columns):
        job = PredictionJob(
            savedmodel=savedmodel, file=str(file), given_columns=columns, settings=FileSettings()
        )
        return b"".join(PREDICTION[job.description["task"]].predict(job)).decode()

    return run
