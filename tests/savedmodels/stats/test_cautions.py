import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import savedmodels
from savedmodels import systems
from savedmodels.findings import Plan
from savedmodels.results import Summary
from savedmodels.scoring import score_systems
from savedmodels.stats.cautions import cautions
from savedmodels.tasks.registry import SCORING
from savedmodels.tasks.translate.faults import ran_away


@pytest.fixture
def trained_system(tmp_path):
    def make(name, budget=None, training=None, scores=(), weights=None, entry=None, **fields):
        recipe = {
            "budget": budget or {"steps": 800},
            "training": {"batch_tokens": 2000, "max_length": None},
            "models": {name: {"training": training or {}, **(entry or {})}},
        }
        description = {"format": 1, "recipe": recipe, "weights": weights or name}
        (tmp_path / name).mkdir()
        (tmp_path / name / "zoo.json").write_text(json.dumps(description))
        files = dict(savedmodel=tmp_path / name, keras=tmp_path / f"{name}.keras")
        curve = [{"score": score} for score in scores]
        return systems.System(name=name, curve=curve, **files, **fields)

    return make


def warnings_for(compared, interval=(29, 31), plan=None):
    summaries = [
        Summary(
            model=system.name,
            test="test",
            seeds=1 if system.start_of else 3,
            score=30,
            interval=interval,
        )
        for system in compared
    ]
    return cautions(compared, [], summaries, "lines", SCORING["translate"].metric("bleu"), plan)


def test_unequal_treatment_and_unfinished_training_are_named(trained_system):
    compared = [
        trained_system("a", {"minutes": 5}, scores=[20, 30, 30.1]),
        trained_system("b", {"minutes": 9}, {"learning_rate": 1}, scores=[20, 25, 30]),
    ]
    assert warnings_for(compared) == [
        "The models were given unequal budgets: a had 5 minutes; b had 9 minutes.",
        "The models were tuned unequally: a had no tuning; b had custom optimizer settings.",
        "b was still improving when its budget ended, so more training may change the order. "
        "To continue the training, raise the budget and run again with the same output folder.",
    ]


@pytest.mark.parametrize("plan", [Plan(total_minutes=10), None])
def test_models_that_shared_a_total_time_get_one_short_warning(trained_system, plan):
    total = {"total_minutes": 10}
    compared = [
        trained_system("a", total, entry={"budget": {"minutes": 1}}, train_seconds=60),
        trained_system("b", total, {"learning_rate": 1, "refit": True}, scores=[20, 30]),
    ]
    shares, improving = warnings_for(compared, plan=plan)
    assert shares.startswith("The models got different shares of the time")
    assert ("Candidates and time" in shares) == (plan is not None)
    assert "raise --minutes (budget.total_minutes)" in improving


def test_a_models_own_budget_counts_and_a_probe_is_no_rival(trained_system):
    compared = [
        trained_system("a", entry={"budget": {"epochs": 3}}),
        trained_system("b", {"total_minutes": 10}),
        trained_system("probe", entry={"features": "probe"}),
    ]
    assert warnings_for(compared) == [
        "The models were given unequal budgets: a had 3 epochs; b had a share of 10 minutes."
    ]


def test_a_model_is_named_once_whatever_its_formats(trained_system):
    rising = dict(budget={"steps": 1}, scores=[20, 30], weights="same")
    compared = [
        trained_system("a", **rising),
        trained_system("a-onnx", **rising),
        trained_system("b", {"epochs": 1}),
    ]
    budgets, improving = warnings_for(compared)
    assert budgets.endswith("a had 1 step of 2,000 tokens; b had 1 epoch.")
    assert improving.startswith("a was still improving")


def test_without_an_interval_no_model_is_called_still_improving(trained_system):
    assert warnings_for([trained_system("a", scores=[20, 30])], interval=None) == []


def test_an_extended_run_says_which_weights_it_kept_and_its_budget_is_not_unequal(trained_system):
    better, earlier = warnings_for(
        [
            trained_system("a", extended_from="400 steps"),
            trained_system("b", {"steps": 400}, extended_from="400 steps", kept_earlier=True),
        ]
    )
    assert "a was extended from an earlier budget of 400 steps" in better
    assert better.endswith("validated better, so its weights were kept.")
    assert "of b was extended" in earlier and earlier.endswith("the earlier weights were kept.")


@pytest.mark.parametrize(
    ("weights", "outcome"),
    [("new", ""), ("old", " Training did not validate better, so tuned kept its weights.")],
)
def test_a_starting_model_is_explained_and_its_budget_is_not_unequal(
    trained_system, weights, outcome
):
    compared = [
        trained_system("tuned", weights=weights),
        trained_system("start", {"minutes": 60}, weights="old", start_of="tuned"),
    ]
    assert warnings_for(compared) == [
        f"start was not trained in this run: it is the model that tuned started from.{outcome}"
    ]


SOURCE = "A man in a blue shirt is standing on a ladder and cleaning a window."
REFERENCE = "Ein Mann in einem blauen Hemd steht auf einer Leiter und putzt ein Fenster."


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Ein Mann in einem blauen Hemd und einem blauen Hemd steht auf einer Leiter.", False),
        ("Ein Mann.", False),
        ("", False),
        # Loops that a cap ended before they grew longer than the reference:
        ("Ein Mann in einem Hemd und einem Hemd und einem Hemd und einem Hemd und", True),
        ("Ein Mann auf der Leiterleiterleiterleiterleiterleiter", True),
        ("一个男人站在梯子上梯子上梯子上梯子上", True),
        (f"{REFERENCE} {REFERENCE}", True),
        (" ".join(f"w{number}" for number in range(60)), True),
    ],
)
def test_a_runaway_repeats_itself_or_runs_far_past_its_originals(output, expected):
    assert ran_away(output, [SOURCE, REFERENCE]) is expected


@given(st.text("ab 好", max_size=8), st.integers(0, 30), st.text(max_size=40))
def test_a_copy_of_the_source_or_a_reference_is_never_a_runaway(phrase, times, other):
    assert not ran_away(phrase * times, [other, phrase * times])


def test_runaways_are_counted_in_the_details_and_named_in_the_report(tmp_path):
    test = systems.TestSet("test", [SOURCE] * 5, [REFERENCE] * 5)
    lines = [REFERENCE, "ja " * 20, REFERENCE, "und ein Hemd " * 5, REFERENCE]
    compared = [
        systems.System(name="loops", lines=lines),
        systems.System(name="sound", lines=test.references),
    ]
    results = score_systems(compared, [test], "bleu", tmp_path, "translate")
    assert [row.details["runaway"] for row in results.rows] == [2, 0]
    assert results.rows[0].details["runaway_lines"] == [2, 4]
    (warning,) = (warning for warning in results.warnings if "runaway" in warning)
    assert "loops has 2 (examples 2, 4)" in warning and "sound" not in warning
    assert warning in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_the_examples_can_show_runaway_outputs_first(tmp_path, open_report):
    test = systems.TestSet("test", [SOURCE] * 20, [REFERENCE] * 20)
    compared = [systems.System(name="loops", lines=[REFERENCE] * 19 + ["ja " * 20])]
    score_systems(compared, [test], "bleu", tmp_path, "translate")
    page = open_report(tmp_path / "report.html")
    assert "runaway" not in page.inner_text(".found")
    page.select_option("[name=order]", "runaway")
    first = page.locator(".found table").first.inner_text()
    assert "Example 20" in first and "chrF, runaway" in first


@pytest.mark.parametrize(
    ("output", "reference", "bleu", "start"),
    [
        ("hyp", "ref", 0.6, "The output of mine looks tokenised"),
        ("ref", "hyp", None, "The references of tokenised.src look tokenised"),
        ("hyp", "hyp", 100, None),
    ],
)
def test_output_that_is_tokenised_unlike_its_references_gets_a_warning(
    hard_inputs, tmp_path, output, reference, bleu, start
):
    results = savedmodels.evaluate(
        test=hard_inputs / "tokenised.src",
        reference=hard_inputs / f"tokenised.{reference}",
        systems={"mine": hard_inputs / f"tokenised.{output}"},
        out=tmp_path,
    )
    if bleu is not None:
        assert results.rows[0].scores["bleu"] == pytest.approx(bleu, abs=0.05)
    assert [warning[: len(start or "")] for warning in results.warnings] == [start] * bool(start)
