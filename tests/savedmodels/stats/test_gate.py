"""`zoo evaluate --baseline`"""

import json

import pytest
from typer.testing import CliRunner

import savedmodels
from zoo_cli.main import app
from zoo_io.errors import InputError


@pytest.fixture
def files(tmp_path):
    def write(references, column="label", **answers):
        rows = [f"text {number},{answer}" for number, answer in enumerate(references)]
        (tmp_path / "test.csv").write_text("\n".join([f"text,{column}", *rows]))
        for name, lines in answers.items():
            (tmp_path / name).write_text("\n".join(map(str, lines)))
        systems = {name: tmp_path / name for name in answers}
        return dict(test=tmp_path / "test.csv", systems=systems, out=tmp_path / "out")

    return write


@pytest.mark.parametrize(("margin", "status", "outcome"), [(1, 4, "fails"), (25, 0, "passes")])
def test_the_status_is_4_only_if_a_clear_loss_exceeds_the_margin(
    files, wrong_on, margin, status, outcome
):
    right = ["a", "b"] * 50
    given = files(right, old=right, new=wrong_on(right, range(30)), same=right)
    arguments = [f"--system={name}={path}" for name, path in given["systems"].items()]
    arguments += [f"--test={given['test']}", f"--out={given['out']}", f"--margin={margin}"]
    done = CliRunner().invoke(app, ["evaluate", "--task=classify", "--baseline=old", *arguments])
    assert done.exit_code == status
    assert f"Gate: new {outcome}:" in done.stdout and "Gate: same passes:" in done.stdout
    gate = json.loads((given["out"] / "results.json").read_text())["gate"]
    least, most = gate["models"][0]["loss_interval"]
    assert gate["passed"] == (not status) and 1 < least < 25 < 30 < most


@pytest.mark.parametrize(("baseline", "outcome"), [("close", "fails"), ("far", "passes")])
def test_where_lower_is_better_the_larger_error_fails(files, baseline, outcome):
    close, far = ([n + size * (1 + n % 3) for n in range(60)] for size in (0.1, 2))
    given = files(range(60), "value", close=close, far=far)
    (model,) = savedmodels.evaluate(task="regress", baseline=baseline, **given).gate.models
    assert model.outcome == outcome


def test_a_tiny_test_set_cannot_be_tested_and_fails_nothing(files):
    given = files("ab" * 5, old="ab" * 5, new="ba" * 5)
    gate = savedmodels.evaluate(task="classify", baseline="old", **given).gate
    assert gate.passed and gate.models[0].words.startswith("new cannot be tested against old")


@pytest.mark.parametrize(
    ("names", "message"),
    [(["older", "new"], "Did you mean 'older'"), (["old"], "no model to hold against old")],
)
def test_a_gate_that_cannot_be_set_up_is_refused_before_any_scoring(files, names, message):
    given = files("ab", **dict.fromkeys(names, "ab"))
    with pytest.raises(InputError, match=message):
        savedmodels.evaluate(task="classify", baseline="old", **given)
    assert not given["out"].exists()


def test_a_path_names_the_baseline_and_exports_beside_it_are_not_gated(
    files, stored_export, tmp_path
):
    export, right = stored_export("majority", tmp_path / "mine"), ["busy", "calm"] * 15
    stored_export("majority")
    results = savedmodels.evaluate([export], baseline=f"{export}/", **files(right, new=right))
    assert {row.model for row in results.rows} == {"mine", "majority", "new"}
    assert results.gate.baseline == "mine"
    assert [(model.model, model.outcome) for model in results.gate.models] == [("new", "passes")]
    assert not (export / "MODEL_CARD.md").exists()
