"""The report misleads no reader: on a screen, on a phone, on paper or in a spreadsheet."""

import csv
import io
import itertools
import shutil
import subprocess

import numpy as np
import plotly.graph_objects as go
import pytest

from savedmodels import systems
from savedmodels.report import charts, decision, explorers
from savedmodels.report.table_formats import as_plain_csv
from savedmodels.results import Summary
from savedmodels.scoring import score_systems
from savedmodels.tasks.registry import SCORING

LABELS = [f"a_long_label_that_differs_only_at_its_end_{number:02}" for number in range(77)]


def report(task, metric, examples, folder, **answers):
    compared = [systems.System(name=name, lines=lines) for name, lines in answers.items()]
    score_systems(compared, [systems.TestSet.of("test", examples)], metric, folder, task)
    return folder / "report.html"


@pytest.mark.slow
def test_a_figure_leads_to_its_examples_and_every_class_is_printed(tmp_path, open_report, needs):
    right = LABELS * 3
    examples = [(f"Café number {line}", label) for line, label in enumerate(right, 1)]
    worse = [LABELS[1], *right[1:77], LABELS[2], *right[78:]]
    page = open_report(report("classify", "accuracy", examples, tmp_path, good=right, worse=worse))

    def lines():
        return [int(one.split()[1]) for one in page.locator(".source th").all_inner_texts()]

    page.click(f".numbers >> text={LABELS[0]}")
    assert lines() == [1, 78, 155]
    page.click(f"[data-model=worse][data-truth={LABELS[0]}][data-said={LABELS[2]}]")
    assert lines() == [78]
    assert page.input_value("select[name=a]") != page.input_value("select[name=b]")
    page.select_option("[name=said]", "")
    page.select_option("[name=error]", "wrong")
    assert lines() == [1, 78]
    page.fill("[name=search]", " cafe number 7 ")
    assert lines() == [78]

    page.goto("data:text/html,elsewhere")
    page.go_back()
    assert (page.input_value("[name=search]"), page.input_value("[name=error]")) == ("", "any")
    assert lines() == [*range(1, 9)]
    page.set_viewport_size({"width": 390, "height": 500})
    page.click("button[name=later]")
    assert 0 <= page.locator(".example").first.bounding_box()["y"] < 120
    assert (
        len(set(page.locator(".confusion").first.locator("th[scope=row]").all_inner_texts())) == 20
    )
    page.eval_on_selector(".scroll", "box => box.scrollLeft = 999")
    assert page.locator(".numbers th[scope=row]").first.bounding_box()["x"] > 0

    needs(shutil.which("pdftotext"), "needs `pdftotext`, of Poppler")
    text = subprocess.check_output(["pdftotext", "-", "-"], input=page.pdf()).decode()
    assert all(label in text for label in LABELS)
    assert "good − worse" in text
    assert page.locator("details[open]").count() == 0


@pytest.mark.slow
def test_short_outputs_differ_by_characters_and_every_entity_type_is_listed(tmp_path, open_report):
    dates = report("translate", "chrf", [("3 May 87", "1987-05-03")], tmp_path, a=["1987-06-03"])
    page = open_report(dates)
    assert page.locator("mark").all_inner_texts() == ["6"]
    sentences, tags = [("Ann left Oslo", "B-PER O O")] * 9, ["B-PER O O"] * 9
    worse = ["B-PER O B-LOC"] * 9
    open_report(report("tag", "f1", sentences, tmp_path, good=tags, worse=worse))
    assert page.locator("tr:has([data-truth=LOC]) td").all_inner_texts() == ["–", "0.0"]
    page.click("[data-truth=PER]")
    assert page.locator(".example").count() == 8


@pytest.mark.slow
def test_it_names_the_seed_of_its_examples_and_a_charts_only_line(tmp_path, open_report):
    examples = [(f"text {line}", "ab"[line % 2]) for line in range(30)]
    curve = [{"seconds": 60 * step, "loss": 1 / step, "score": 50 + step} for step in (1, 2)]
    seeds = [
        systems.System(name="gru", seed=4, lines=["a"] * 30, chosen=False),
        systems.System(name="gru", seed=5, lines=["b"] * 30, curve=curve),
    ]
    score_systems(seeds, [systems.TestSet.of("test", examples)], "accuracy", tmp_path, "classify")
    page = open_report(tmp_path / "report.html")
    assert page.locator(".seeds").first.inner_text().endswith("seed 5 of gru.")
    curves = page.locator(".js-plotly-plot", has_text="Minutes of training").first
    assert curves.locator(".legendtext").all_text_contents() == ["gru"]


def test_an_answer_that_differs_beyond_what_is_shown_is_not_right():
    test = systems.TestSet.of("test", [("long", "a" * 2000)])
    outputs = {"same": systems.Output(["a" * 2000]), "other": systems.Output(["a" * 1999 + "b"])}
    (row,) = explorers.examples(SCORING["translate"].report, test, outputs, 10**5)["rows"]
    assert row["exact"] == [True, False]
    assert row["outputs"][1].endswith("a…")


def test_a_chart_names_its_only_line_and_spells_its_dates():
    figure = go.Figure(go.Scatter(x=["2024-03-01"], y=[1]), {"xaxis_type": "date"})
    charts.as_html(figure, "", "")
    assert figure.layout.showlegend and not figure.layout.xaxis.hoverformat


def test_a_dozen_models_have_colours_that_are_far_apart():
    colours = np.array([list(bytes.fromhex(colour[1:])) for colour in charts.COLOURS])
    assert len(colours) >= 12
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(colours, 2)) > 55


def test_copied_csv_holds_plain_numbers():
    table = [
        ["Model", "BLEU [95%]", "Placeholders lost", "Parameters", "Training", "sizes"],
        ["1,000", "-3.5 [-4.0, +2.5]", "3 of 1,200", "1,636,480", "7.5 min", "1,2"],
        ["broken", "failed", "", "", "", ""],
    ]
    assert list(csv.reader(io.StringIO(as_plain_csv(table)))) == [
        [
            "Model",
            "BLEU",
            "BLEU low",
            "BLEU high",
            "Placeholders lost",
            "Of",
            "Parameters",
            "Training, s",
            "sizes",
        ],
        ["1,000", "-3.5", "-4.0", "+2.5", "3", "1200", "1636480", "450", "1,2"],
        ["broken", *[""] * 8],
    ]


def test_the_first_screen_says_what_the_runner_up_would_save():
    def output(speed, size):
        return systems.Output([], sentences_per_second=speed, megabytes=size)

    outputs = {"big": output(100, 90), "small": output(400, 88)}
    scores = {"big": 91.0, "small": 88.5}
    summaries = [
        Summary(model=n, test="t", seeds=1, score=scores[n], interval=None) for n in scores
    ]
    metric = SCORING["classify"].metric("accuracy")
    assert decision.runner_up("big", summaries, outputs, metric) == (
        "The runner-up, small, scores 88.5 against 91.0, and would save 75% of the time."
    )
    assert decision.runner_up("small", summaries, outputs, metric) == (
        "The top scorer, big, scores 91.0 against 88.5, and would save neither time nor size."
    )
