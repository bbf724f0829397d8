from hypothesis import given
from hypothesis import strategies as st

from savedmodels import systems
from savedmodels.report.charts import length_bins
from savedmodels.scoring import score_systems

HOSTILE = "</script><img src=x onerror=alert(1)> & {{ 7 * 7 }}"


@given(st.lists(st.integers(0, 40), min_size=1))
def test_length_bins_hold_every_line_once(lengths):
    bins = length_bins(["w " * length for length in lengths])
    assert sorted(line for lines in bins.values() for line in lines) == [*range(len(lengths))]
    assert len(bins) <= 5


def test_the_report_opens_offline_and_text_stays_text(exported, pairs, tmp_path, open_report):
    test = systems.TestSet.of("test.en", [(HOSTILE, HOSTILE), *pairs[:40]])
    curve = [{"seconds": s, "loss": 9 / s, "score": s} for s in (1, 2)]
    compared = [
        systems.System(name="numbers", savedmodel=exported, curve=curve, train_seconds=2),
        systems.System(name="<b>copy", lines=test.sources),
        systems.System(name="broken", error=HOSTILE),
    ]
    score_systems(compared, [test], "chrf", tmp_path)

    page = open_report(tmp_path / "report.html")
    assert page.inner_text(".verdict").startswith("numbers is best")
    assert page.locator("h2").all_inner_texts() == [
        "Scores",
        "Learning curves",
        "chrF by sentence length",
        "Translations side by side",
        "Attention",
    ]
    assert page.locator(".js-plotly-plot").count() == 4
    assert page.locator(".legendtext", has_text="<b>copy").count() == 1
    assert page.inner_text(".source td") == HOSTILE
    assert HOSTILE in page.inner_text(".failure")
    assert page.locator("img").count() == 0
    assert page.locator("table.attention").count() == 3
