import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from savedmodels import systems
from savedmodels.report import explorers
from savedmodels.runtime.exported import Exported
from savedmodels.scoring import score_systems
from savedmodels.tasks.length_chart import length_bins
from savedmodels.tasks.registry import SCORING

HOSTILE = "</script><img src=x onerror=alert(1)> & {{ 7 * 7 }}"


@given(st.lists(st.integers(0, 40), min_size=1))
def test_length_bins_hold_every_line_once(lengths):
    bins = length_bins(["w " * length for length in lengths])
    assert sorted(line for lines in bins.values() for line in lines) == [*range(len(lengths))]
    assert len(bins) <= 5


@pytest.mark.slow
def test_the_report_opens_offline_and_text_stays_text(exported, pairs, tmp_path, open_report):
    test = systems.TestSet.of("test.en", [(HOSTILE, HOSTILE), *pairs[:40]])
    curve = [{"seconds": s, "loss": 9 / s, "score": s} for s in (1, 2)]
    compared = [
        systems.System(name="numbers", savedmodel=exported, curve=curve, train_seconds=2),
        systems.System(name="<b>copy", lines=test.sources),
        systems.System(name="broken", error=HOSTILE),
    ]
    score_systems(compared, [test], "chrf", tmp_path, "translate")

    page = open_report(tmp_path / "report.html")
    assert page.inner_text(".verdict").startswith("numbers is best")
    assert page.locator("h2").all_inner_texts() == [
        "Scores",
        "Learning curves",
        "chrF by sentence length",
        "Examples",
        "Attention",
    ]
    assert page.locator(".js-plotly-plot").count() == 4
    assert page.locator(".legendtext", has_text="<b>copy").count() == 1
    assert page.inner_text(".source td") == HOSTILE
    assert HOSTILE in page.inner_text(".failure")
    assert page.locator("img").count() == 0
    assert page.locator(".compared table.attention").count() == 3
    assert HOSTILE in page.locator(".mistake:has(table.attention) summary").first.text_content()
    assert page.inner_text(".decision") == "Ship numbers"
    assert page.inner_text(".command") == "Beside the export, try it with zoo serve numbers"

    page.select_option("[data-explorer=attention] [name=kind]", "encoder")
    page.select_option("[name=head]", "2")
    first = test.picked(test.attention_lines())
    expected = Exported(exported).attention(first.sources)[0]["encoder"].weights[0, 1]
    drawn = page.eval_on_selector_all(".weights td[title]", "all => all.map(one => +one.title)")
    assert drawn == pytest.approx(expected.ravel(), abs=0.01)


@pytest.mark.slow
def test_examples_are_explored_by_keyboard_and_by_clicks(tmp_path, open_report):
    texts = [f"a dog runs {n} times" for n in range(30)] + ["=1+1", "50% & $x_1$", "שלום עולם"]
    test, worse = systems.TestSet.of("test", [(one, one) for one in texts]), list(texts)
    worse[4], worse[20] = "a cat runs 4 times", "nothing alike"
    compared = [
        systems.System(name="=1+1", lines=texts),
        systems.System(name="$x_1$ & 5%", lines=worse),
    ]
    score_systems(compared, [test], "chrf", tmp_path, "translate")
    page = open_report(tmp_path / "report.html")

    def lines():
        return [int(one.split()[1]) for one in page.locator(".source th").all_inner_texts()]

    assert page.locator("mark").all_inner_texts() == ["cat"]
    page.click("text=Next")
    assert lines() == [*range(9, 17)]
    page.set_viewport_size({"width": 375, "height": 700})
    page.focus("[name=search]")
    page.keyboard.type("עולם\n")
    assert (lines(), page.inner_text(".source td")) == ([33], "שלום עולם")
    for key in ("Control+a", "Delete", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert lines()[:3] == [21, 5, 1]
    for name, cell in (
        ("CSV", "'=1+1,"),
        ("LaTeX", r"\$x\_1\$ \& 5\% &"),
        ("Markdown", r"| \$x\_1\$ \& 5% |"),
    ):
        page.press(f"button:text('{name}')", "Enter")
        assert cell in page.input_value("textarea")


def test_a_long_test_set_is_cut_to_the_room_and_keeps_its_disagreements():
    texts = [f"строка {n}" for n in range(3000)]
    outputs = {"a": systems.Output(texts), "b": systems.Output([*texts[:-1], "other"])}
    test = systems.TestSet("test", texts, texts)
    found = explorers.examples(SCORING["translate"].report, test, outputs, room=20_000)
    assert 15_000 < len(json.dumps(found["rows"])) <= 20_000
    assert (found["total"], found["rows"][-1]["line"]) == (3000, 3000)


def test_an_example_is_scored_by_its_nearest_reference_and_lost_placeholders_count(tmp_path):
    more = dict(more_references=[["zwei %s"]], placeholder="%[sd]")
    test = systems.TestSet("test", ["two %s %d"], ["2 %s %d"], **more)
    (row,) = explorers.examples(
        SCORING["translate"].report, test, {"a": systems.Output(["zwei %s"])}, 999
    )["rows"]
    assert (row["scores"], len(row["references"])) == ([100], 2)
    results = score_systems(
        [systems.System(name="a", lines=["zwei %s"])], [test], "chrf", tmp_path, "translate"
    )
    assert results.warnings == ["a lost 1 of the 2 placeholders and tags in test."]
