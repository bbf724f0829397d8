import json
import shutil

import filelock
import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import training
import zoo
from training.loop import fitting, supervisor
from training.store.run import Run

TINY = dict(architecture="transformer", layers=1, width=16, heads=2, feed_forward=16)

PLUGIN = """
import zoo

@zoo.register_attention("crashing")
class Crashing(zoo.layers.Attention):
    def score(self, query, keys):
        raise RuntimeError("a fault of its own")
"""


def weights(out, name="tiny"):
    return keras.saving.load_model(out / f"runs/{name}/seed-1/model.keras").get_weights()


def summary(out):
    return Run(out / "runs/tiny/seed-1").summary()


@pytest.mark.slow
def test_the_output_folder_is_as_documented(finished):
    names = {"report.html", "results.json", "recipe.yaml", "savedmodels", "predictions", "runs"}
    assert {path.name for path in finished.iterdir()} == names
    results = json.loads((finished / "results.json").read_text())
    assert (results["format"], results["task"], results["metric"]) == (1, "translate", "chrf")
    (row,) = results["rows"]
    assert (row["model"], row["seed"], row["status"], row["error"]) == ("tiny", 1, "ok", None)
    assert (row["steps"], row["savedmodel"]) == (40, "savedmodels/tiny")
    assert row["parameters"] == sum(weight.size for weight in weights(finished))
    assert row["intervals"]["chrf"][0] < row["scores"]["chrf"] < row["intervals"]["chrf"][1]
    assert (finished / row["keras"]).is_file()
    sources = (finished / "runs/_data/test.source").read_text().splitlines()
    assert len((finished / row["predictions"]).read_text().splitlines()) == len(sources) == 75
    described = json.loads((finished / "savedmodels/tiny/zoo.json").read_text())
    assert described["recipe"]["models"]["tiny"]["encoder"]["width"] == 16

    logs = EventAccumulator(str(finished / "runs/tiny/seed-1/logs")).Reload()
    assert [event.step for event in logs.Tensors("validation/score")] == [10, 20, 30, 40]


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_weights(
    recipe, finished, tmp_path, monkeypatch, no_export
):
    steps, step = [], fitting.Display.step

    def interrupt_once(display, progress, *rest):
        steps.append(progress.steps)
        if len(steps) == 27:
            raise KeyboardInterrupt
        step(display, progress, *rest)

    monkeypatch.setattr(fitting.Display, "step", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe, tmp_path)
    training.train(recipe, tmp_path)
    assert steps == [*range(1, 28), *range(21, 41)]
    for resumed, unbroken in zip(weights(tmp_path), weights(finished), strict=True):
        assert_array_equal(resumed, unbroken)


@pytest.mark.slow
def test_run_again_it_trains_only_what_is_new_and_failures_stop_nobody(finished, tmp_path):
    out = shutil.copytree(finished, tmp_path / "moved")
    saved = (out / "runs/tiny/seed-1/model.keras").stat().st_mtime_ns
    (tmp_path / "plugin.py").write_text(PLUGIN)
    edited = "# my own remark\n" + (out / "recipe.yaml").read_text()
    (out / "recipe.yaml").write_text(edited)
    overrides = {
        "plugins": [str(tmp_path / "plugin.py")],
        "models.diverges": TINY | {"training": {"learning_rate": 1e6}},
        "models.crashes": {"architecture": "rnn", "attention": "crashing"},
        "models.unpicked": TINY,
    }
    try:
        results = training.compare(
            out / "recipe.yaml", out, overrides=overrides, only=["crashes", "diverges"]
        )
    finally:
        del zoo.registry.ATTENTION["crashing"]
    assert [path.read_text() for path in out.glob("recipe.*.yaml")] == [edited]
    tiny, diverges, crashes = results.rows
    assert (out / tiny.keras).stat().st_mtime_ns == saved
    assert (tiny.status, diverges.status, crashes.status) == ("ok", "failed", "failed")
    assert "Lower training.learning_rate" in diverges.error
    assert crashes.error == "RuntimeError: a fault of its own"
    assert crashes.scores is crashes.savedmodel is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"budget.steps": 39}, "a budget of 40 steps, not 39 steps. Give that budget"),
        ({"budget.minutes": 1}, "not 1 minute. .* or more steps to train it further"),
        ({"models.tiny.heads": 4}, "`encoder.heads` 2, not 4"),
        ({"export.xla": True}, "`export.xla` False, not True. .* `zoo export .*model.keras`"),
        ({"seeds": [2]}, "no tiny with seed 1"),
        ({"models": {"renamed": TINY}}, "no tiny with seed 1"),
        ({"data": "dates"}, "the text of `data.train`"),
    ],
)
def test_another_recipes_results_are_never_overwritten(recipe, finished, overrides, message):
    before = {path: path.stat().st_mtime_ns for path in finished.rglob("*.*")}
    with pytest.raises(zoo.InputError, match=message):
        training.compare(recipe, finished, overrides=overrides)
    assert {path: path.stat().st_mtime_ns for path in finished.rglob("*.*")} == before


@pytest.mark.slow
def test_a_users_own_files_and_a_running_comparison_are_left_alone(recipe, finished, tmp_path):
    (tmp_path / "recipe.yaml").write_text("mine")
    with pytest.raises(zoo.InputError, match="would overwrite it"):
        training.compare(recipe, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with (
        filelock.FileLock(finished / "runs/_comparison/lock"),
        pytest.raises(zoo.InputError, match="in use"),
    ):
        training.compare(recipe, finished)


@pytest.mark.slow
def test_early_stopping_keeps_the_best_weights(recipe, tmp_path, scripted, no_export):
    seen = scripted(1, 5, 4, 3, 9)
    training.train(recipe, tmp_path, overrides={"training.validations": 8, "training.patience": 2})
    assert (summary(tmp_path)["steps"], summary(tmp_path)["validation"]["score"]) == (20, 5)
    assert_array_equal(weights(tmp_path)[0], seen[1][0])


@pytest.mark.slow
def test_the_papers_recipe_averages_the_last_checkpoints(recipe, tmp_path, scripted, no_export):
    seen = scripted(*range(5))
    paper = {"preset": "paper", "warmup_steps": 10, "average": 3}
    overrides = {"training": recipe["training"] | paper, "budget.epochs": 2}
    training.train(recipe, tmp_path, overrides=overrides)
    assert_allclose(weights(tmp_path)[0], np.mean([one[0] for one in seen[1:4]], 0), atol=1e-6)
    model = keras.saving.load_model(tmp_path / "runs/tiny/seed-1/model.keras")
    train = zoo.data.read_parallel(
        *(tmp_path / f"runs/_data/train.{s}" for s in ("source", "target"))
    )
    steps = 2 * len(model.batches(train, 200))
    assert summary(tmp_path)["steps"] == steps
    assert isinstance(model.optimizer, keras.optimizers.Adam)
    assert float(model.optimizer.learning_rate) == pytest.approx((16 * steps) ** -0.5)


@pytest.mark.slow
def test_minutes_leave_out_compilation(recipe, tmp_path, scripted, no_export, monkeypatch):
    clock, begin = [0], fitting.FollowSchedule.on_train_batch_begin

    def tick(callback, batch, logs=None):
        clock[0] += 3 if batch else 500
        begin(callback, batch, logs)

    scripted(*range(4))
    monkeypatch.setattr(fitting.FollowSchedule, "on_train_batch_begin", tick)
    monkeypatch.setattr(supervisor, "monotonic", lambda: clock[0])
    training.train(recipe, tmp_path, overrides={"budget.minutes": 1})
    assert (summary(tmp_path)["steps"], summary(tmp_path)["seconds"]) == (21, 60)


@pytest.mark.slow
def test_of_several_seeds_the_best_on_validation_is_published(recipe, tmp_path, scripted):
    scripted(3, 7)
    overrides = {"seeds": [4, 5], "budget.steps": 2, "training.validations": 1}
    results = training.compare(recipe, tmp_path, overrides=overrides)
    assert [(row.seed, row.savedmodel) for row in results.rows] == [
        (4, "runs/tiny/seed-4/savedmodel"),
        (5, "savedmodels/tiny"),
    ]
    assert json.loads((tmp_path / "savedmodels/tiny/zoo.json").read_text())["recipe"]["seeds"] == [
        5
    ]
    assert results.rows[0].scores != results.rows[1].scores


@pytest.mark.slow
def test_a_finished_run_gains_precisions_and_the_report_sets_them_against_it(
    recipe, finished, tmp_path, open_report
):
    out = shutil.copytree(finished, tmp_path / "out")
    whole, lower = training.compare(recipe, out, overrides={"export.also": "bfloat16"}).rows
    assert (lower.model, lower.savedmodel) == ("tiny-bfloat16", "savedmodels/tiny-bfloat16")
    section = open_report(out / "report.html").locator("section", has_text="Precisions")
    form, against, change, _, speed, latency, memory, size = section.locator("td").all_inner_texts()
    assert (form, against) == ("bfloat16", "tiny")
    gained = lower.scores["chrf"] - whole.scores["chrf"]
    assert float(change.split()[0]) == pytest.approx(gained, abs=0.006)
    assert speed == f"{lower.sentences_per_second / whole.sentences_per_second:.2f}×"
    assert latency == f"{lower.latency_ms / whole.latency_ms:.2f}×"
    assert memory == f"{lower.memory_mb / whole.memory_mb:.2f}×"
    assert size == f"{lower.megabytes / whole.megabytes:.2f}×"
