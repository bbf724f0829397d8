"""What the results, the report and the terminal say of a plan, of students and of wrong labels."""

import csv
import json

import pytest

from savedmodels import systems
from savedmodels.findings import Download, LabelCheck, LeftOut, Plan, Stage, Suspect
from savedmodels.metrics.base import ERRORS
from savedmodels.report.plan import overrun_sentences
from savedmodels.results import Comparison
from savedmodels.scoring import score_systems
from savedmodels.stats.students import students
from savedmodels.systems import Output, System
from zoo_cli.printing import print_results

RIGHT = ["a", "b"] * 100
TEST = systems.TestSet("test", ["text"] * 200, RIGHT)
LIST = "predictions/likely-wrong-labels.csv"


def score(out, *compared, **findings):
    compared = compared or [System(name="probe", lines=RIGHT, validation=97.5)]
    results = score_systems(compared, [TEST], "accuracy", out, "classify", **findings)
    return results, (out / "report.html").read_text(), (out / "results.json").read_text()


def test_a_plan_is_reported_and_its_gaps_open_the_verdict(tmp_path, capsys):
    offline = dict(reason="there is no network", is_gap=True)
    plan = Plan(
        total_minutes=10,
        stages=[Stage(name="probe", seconds=90, description="It embedded each text once.")],
        left_out=[
            LeftOut(name="large", kind="large encoders", reason="it would take an hour"),
            LeftOut(name="tuned", kind="fine-tuned encoders", **offline),
            LeftOut(name="tuned-2", kind="fine-tuned encoders", **offline),
            LeftOut(name="small", kind="students", reason="no time was left", is_gap=True),
        ],
        downloads=[Download(name="org/encoder", megabytes=90.9, licence="apache-2.0")],
        best_on_validation="probe",
    )
    results, report, stored = score(tmp_path, plan=plan)
    assert results.verdicts["test"].startswith(
        "No fine-tuned encoders were tried, since there is no network; and no students were "
        "tried, since no time was left. probe scores"
    )
    for words in ("90 s", "each text once", "an hour", "91 MB", "apache-2.0", "97.5"):
        assert words in report
    assert json.loads(stored)["plan"]["stages"][0]["seconds"] == 90
    print_results(results, tmp_path)
    assert "large was left out, since it would take an hour." in capsys.readouterr().out


def test_each_student_is_set_against_its_teacher_also_outside_the_margin(
    tmp_path, wrong_on, capsys
):
    compared = [
        System(name=name, lines=wrong_on(RIGHT, range(errors)), teacher="big")
        for name, errors in {"same": 0, "near": 10, "far": 60}.items()
    ]
    orphan = System(name="orphan", lines=RIGHT, teacher="crashed")
    results, report, _ = score(
        tmp_path, System(name="big", lines=RIGHT), *compared, orphan, margin=5
    )
    found = [(found.model, found.difference, found.within_margin) for found in results.students]
    assert found == [("same", 0, True), ("near", -5, None), ("far", -30, False)]
    assert "is outside the margin of 5" in report
    print_results(results, tmp_path)
    assert "far against its teacher big: -30.0 [-" in capsys.readouterr().out


def test_a_students_costs_are_ratios_and_a_larger_error_is_a_loss():
    outputs = {
        "big": Output([], megabytes=90, sentences_per_second=300),
        "small": Output([], megabytes=9, sentences_per_second=2400),
    }
    pair = Comparison(
        a="big", b="small", test="t", metric="mae", difference=-3, interval=[-4, -2], p=0.001
    )
    (found,) = students({"small": "big"}, outputs, [pair], ERRORS, margin=1)
    assert (found.difference, found.interval, found.within_margin) == (3, [2, 4], False)
    assert (found.speed_ratio, found.size_ratio) == (8, 0.1)


def test_the_report_has_fifty_suspects_the_file_has_all_and_the_results_none(tmp_path):
    texts = ["<b>bold</b>", "=SUM(A1)", "long " * 999, *(f"ticket-{n}." for n in range(3, 60))]
    suspects = [
        Suspect(place=f"row {row}", texts=[text], given="a", predicted="b", doubt=60 - row)
        for row, text in enumerate(texts)
    ]
    namesake = System(name="likely-wrong-labels.csv", lines=RIGHT)
    check = LabelCheck(model="probe", examples=900, suspects=suspects)
    _, report, stored = score(tmp_path, namesake, label_check=check)
    assert "&lt;b&gt;bold" in report and "long " * 99 not in report
    assert "ticket-49." in report and "ticket-50." not in report and "ticket" not in stored
    summary = json.loads(stored)["wrong_labels"]
    assert summary == {"model": "probe", "examples": 900, "suspects": 60, "file": LIST}
    with (tmp_path / LIST).open() as file:
        assert [row["text"] for row in csv.DictReader(file)] == [texts[0], "'=SUM(A1)", *texts[2:]]
    score(tmp_path)
    assert not (tmp_path / LIST).exists()


@pytest.mark.parametrize(
    ("task", "metric", "given", "predicted", "shown"),
    [
        ("regress", "mae", "4.0", "0.30000001192092896", "0.3"),
        ("multi-label", "f1", "[]", '["joy", "love"]', "joy · love"),
    ],
)
def test_numbers_and_lists_are_shown_as_a_reader_writes_them(
    tmp_path, task, metric, given, predicted, shown
):
    test = systems.TestSet("test", ["one", "two"], [given, predicted])
    suspect = Suspect(place="", texts=["one", "pair"], given=given, predicted=predicted, doubt=1)
    check = LabelCheck(model="probe", examples=2, suspects=[suspect])
    compared = [System(name="probe", lines=test.references)]
    score_systems(compared, [test], metric, tmp_path, task, label_check=check)
    assert f"<bdi>{shown}</bdi>" in (tmp_path / "report.html").read_text()
    assert (tmp_path / LIST).read_text().startswith("place,text,text_pair,given,predicted,doubt\n")


def test_a_comparison_that_took_clearly_longer_than_its_total_says_so():
    stages = [
        Stage(name=name, seconds=seconds, description="")
        for name, seconds in [("a", 40), ("b", 90)]
    ]
    assert not overrun_sentences(Plan(total_minutes=2, stages=stages))
    (said,) = overrun_sentences(Plan(total_minutes=1.5, stages=stages))
    assert "more than its 1.5 minutes. The longest stage was b" in said
