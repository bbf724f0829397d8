"""Accuracy against coverage, and abstaining below a threshold."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from savedmodels.tasks.classify.coverage import coverage, spelt_threshold
from savedmodels.tasks.registry import PREDICTION
from zoo_cli.main import app
from zoo_io.errors import InputError


def thresholds(*groups):
    """Each group has a confidence, and how many answers with it are right and wrong."""
    confidence = np.float32([sure for sure, right, wrong in groups for _ in range(right + wrong)])
    is_right = [n < right for _, right, wrong in groups for n in range(right + wrong)]
    return coverage(confidence, np.array(is_right))["thresholds"]


def test_the_lowest_threshold_is_found_beyond_a_dip_and_parts_no_tie():
    found = thresholds((0.99, 100, 0), (0.95, 0, 10), (0.85, 90, 0), (0.55, 150, 50))
    assert found == {
        "95": {"threshold": 0.6, "answered": 200, "coverage": 50, "accuracy": 95},
        "99": {"threshold": 0.96, "answered": 100, "coverage": 25, "accuracy": 100},
    }


def test_a_handful_of_sure_answers_gives_no_threshold():
    assert thresholds((0.99, 10, 0), (0.6, 100, 100)) == {"95": None, "99": None}


def test_a_model_that_is_accurate_enough_needs_no_threshold():
    assert thresholds((0.9, 60, 0), (0.6, 39, 1))["99"]["threshold"] == 0


@given(st.integers(0, 9999), st.integers(1, 400), st.sampled_from([1e-7, 1e-5, 1e-3, 0.9]))
def test_a_threshold_as_it_is_written_gives_its_coverage_and_accuracy(seed, count, spread):
    chance = np.random.default_rng(seed)
    confidence = np.float32(1 - spread * chance.integers(0, 60, count) / 60)
    right = chance.random(count) < 0.95
    found = coverage(confidence, right)
    shown = np.array([round(float(probability), 6) for probability in confidence])
    for point in [*found["coverage"], *filter(None, found["thresholds"].values())]:
        for probabilities in (confidence, shown):
            answered = probabilities >= float(spelt_threshold(point))
            assert 100 * answered.mean() == pytest.approx(point["coverage"])
            assert 100 * right[answered].mean() == pytest.approx(point["accuracy"])


def test_predict_abstains_below_the_threshold_and_keeps_the_probabilities(
    stored_export, tmp_path, caplog
):
    export = stored_export("majority")
    (tmp_path / "t.csv").write_text("text,id\none,1\n,2\n")
    (tmp_path / "t.txt").write_text("one\n\ntwo\n")

    def predict(name, *flags):
        arguments = ["predict", str(export), str(tmp_path / name), *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    answered, blank = csv.DictReader(io.StringIO(predict("t.csv")))
    top = answered[f"probability_{answered['predicted_label']}"]
    assert predict("t.txt", f"--threshold={top}") == "{0}\n\n{0}\n".format(
        answered["predicted_label"]
    )
    assert predict("t.txt", "--threshold=1") == "\n\n\n"
    assert "abstained on 2 of 2 texts" in caplog.text
    rows = list(csv.DictReader(io.StringIO(predict("t.csv", "--threshold=1"))))
    assert rows == [answered | {"predicted_label": ""}, blank]


@pytest.mark.parametrize("threshold", [-0.1, 90, float("nan")])
def test_a_threshold_must_be_a_probability(threshold):
    with pytest.raises(InputError, match="from 0 to 1"):
        PREDICTION["classify"].abstaining(threshold)


@pytest.mark.parametrize("task", ["multi-label", "regress", "tag", "translate", "embed"])
def test_only_a_model_that_chooses_one_label_can_abstain(task):
    with pytest.raises(InputError, match=f"a model for {task} does not choose one label"):
        PREDICTION[task].abstaining(0.5)
