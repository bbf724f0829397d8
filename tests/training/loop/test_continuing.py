"""Training that starts from trained weights: `from:`, and a run whose budget is raised."""

import json
import shutil

import keras
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import training
import zoo
from training.loop import fitting
from training.store.run import Run
from zoo_io.exports.folder import checksums

RUN = "runs/tiny/seed-1"


def weights(out, name="tiny"):
    return keras.saving.load_model(out / f"runs/{name}/seed-1/model.keras").get_weights()


def assert_same(found, expected):
    for own, other in zip(found, expected, strict=True):
        assert_array_equal(own, other)


@pytest.fixture
def rates(monkeypatch):
    """The learning rate of each training step."""
    seen, begin = [], fitting.FollowSchedule.on_train_batch_begin

    def record(callback, batch, logs=None):
        begin(callback, batch, logs)
        seen.append(float(callback.model.optimizer.learning_rate))

    monkeypatch.setattr(fitting.FollowSchedule, "on_train_batch_begin", record)
    return seen


@pytest.fixture
def adapting(recipe, finished, pairs, write_pairs, tmp_path):
    return recipe | {
        "models": {"adapted": {"from": str(finished / RUN / "model.keras")}},
        "data": {"train": write_pairs(tmp_path, "new", [(s + " six", t) for s, t in pairs[:300]])},
    }


@pytest.mark.slow
def test_from_keeps_the_tokenizer_and_fine_tunes_with_a_fresh_optimizer(
    adapting, tmp_path, scripted, rates, no_export
):
    seen = scripted(5, 1, 2, 9, 3, 3)
    overrides = {"training.validations": 2, "training.patience": 1, "budget.steps": 70}
    (run,) = training.train(adapting, tmp_path / "out", overrides=overrides)
    adapted = keras.saving.load_model(run.keras)
    assert "six" not in adapted.tokenizer.vocabulary
    assert int(adapted.optimizer.iterations) == run.steps == 35
    assert max(rates) == pytest.approx(0.0005)
    assert [point["step"] for point in run.curve] == [0, 8, 16, 32, 35]
    assert_same(adapted.get_weights(), seen[3])


@pytest.mark.slow
def test_from_never_averages_its_way_to_worse_weights(
    adapting, finished, tmp_path, scripted, no_export
):
    scripted(5, 6, 6, 4)
    overrides = {"training.validations": 2, "training.average": 2, "budget.steps": 4}
    training.train(adapting, tmp_path / "out", overrides=overrides)
    assert_same(weights(tmp_path / "out", "adapted"), weights(finished))


@pytest.mark.slow
def test_from_keeps_the_start_if_training_harms_it_and_shows_it_as_a_row(
    recipe, finished, tmp_path
):
    harmful = {"learning_rate": 0.3, "schedule": "constant", "warmup_steps": 1, "validations": 1}
    model = {"from": str(finished / RUN / "model.keras"), "training": harmful}
    overrides = {"models": {"adapted": model}, "budget.steps": 3}
    results = training.compare(recipe, tmp_path, overrides=overrides)
    (earlier,) = json.loads((finished / "results.json").read_text())["rows"]
    assert [(row.model, row.scores) for row in results.rows] == [
        ("adapted", earlier["scores"]),
        ("adapted-start", earlier["scores"]),
    ]
    for path in tmp_path.glob("savedmodels/*/zoo.json"):
        assert str(finished.parent) not in path.read_text()


def test_a_missing_origin_is_refused_before_any_training(recipe, tmp_path):
    with pytest.raises(zoo.InputError, match=r"models\.late\.from: .*no such file"):
        training.train(recipe, tmp_path / "out", overrides={"models.late.from": "none.keras"})
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_larger_budget_extends_a_finished_run(recipe, finished, tmp_path, rates):
    out = shutil.copytree(finished, tmp_path / "out")
    (out / "savedmodels/tiny/assets/notes.txt").write_text("mine")
    (before,) = json.loads((out / "results.json").read_text())["rows"]
    results = training.compare(recipe, out, overrides={"budget.steps": 140})
    (row,) = results.rows
    assert (row.steps, len(rates)) == (140, 100)
    assert rates[0] < max(rates) / 20 > rates[-1] and max(rates) == pytest.approx(0.005)
    assert row.scores["chrf"] > before["scores"]["chrf"]
    assert any("extended from an earlier budget of 40 steps" in one for one in results.warnings)
    steps = [point["step"] for point in Run(out / RUN).summary()["curve"]]
    assert steps == [10, 20, 30, 40, 65, 90, 115, 140]
    assert (out / "savedmodels/tiny/assets/notes.txt").read_text() == "mine"
    described = json.loads((out / "savedmodels/tiny/zoo.json").read_text())
    assert described["recipe"]["budget"] == {"steps": 140}

    training.train(recipe, out, overrides={"budget.steps": 140})
    assert len(rates) == 100 and not (out / RUN / "extension").exists()


@pytest.mark.slow
def test_an_extension_starts_from_the_last_weights_and_keeps_better_earlier_ones(
    recipe, tmp_path, scripted, no_export
):
    overrides = {"training.validations": 2, "training.schedule": "constant"}
    first = scripted(9, 1)
    training.train(recipe, tmp_path, overrides=overrides | {"budget.steps": 40})
    second = scripted(9, 8, 8)
    (run,) = training.train(recipe, tmp_path, overrides=overrides | {"budget.steps": 42})

    def distance(own, other):
        return sum(np.abs(a - b).sum() for a, b in zip(own, other, strict=True))

    assert_same(second[0], first[0])
    assert distance(second[1], first[1]) < distance(second[1], first[0]) / 10
    assert_same(weights(tmp_path), first[0])
    assert (run.steps, run.extended_from, run.kept_earlier) == (42, "40 steps", True)


@pytest.mark.slow
def test_the_earlier_export_stays_while_an_extension_is_interrupted_or_diverges(
    recipe, finished, tmp_path, monkeypatch
):
    out = shutil.copytree(finished, tmp_path / "out")
    before, steps = checksums(out / "savedmodels"), []

    def interrupt_and_then_diverge(display, progress, *rest):
        steps.append(progress.steps)
        if len(steps) == 3:
            raise KeyboardInterrupt
        if len(steps) == 5:
            raise fitting.DivergedError("the loss was nan.")

    monkeypatch.setattr(fitting.Display, "step", interrupt_and_then_diverge)
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe, out, overrides={"budget.steps": 48})
    with pytest.raises(zoo.InputError, match="a budget of 48 steps, not 44 steps"):
        training.train(recipe, out, overrides={"budget.steps": 44})
    assert training.train(recipe, out)[0].extended_from is None
    (run,) = training.train(recipe, out, overrides={"budget.steps": 48})
    assert steps == [41, 42, 43, 43, 44]
    assert (run.error, run.kept_earlier) == (None, True)
    assert checksums(out / "savedmodels") == before and (out / "results.json").exists()


@pytest.mark.slow
def test_adopting_an_extension_is_finished_by_the_next_run(
    recipe, finished, tmp_path, scripted, monkeypatch
):
    out, summarise = shutil.copytree(finished, tmp_path / "out"), Run._extended_summary

    def die(run):
        raise KeyboardInterrupt

    seen = scripted(1, 2)
    monkeypatch.setattr(Run, "_extended_summary", die)
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe, out, overrides={"budget.steps": 41})
    monkeypatch.setattr(Run, "_extended_summary", summarise)
    (run,) = training.train(recipe, out, overrides={"budget.steps": 41})
    assert (run.steps, run.kept_earlier) == (41, False)
    assert_same(weights(out), seen[1])
    assert checksums(run.savedmodel) == checksums(out / RUN / "savedmodel")
    assert checksums(run.savedmodel) != checksums(finished / "savedmodels/tiny")
    assert not (out / "results.json").exists()  # They describe the export that was replaced.
    kept = out / "runs/_comparison/outdated/1/results.json"
    assert kept.read_bytes() == (finished / "results.json").read_bytes()
