"""The metrics of `multi-label`, and other tools' answers."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import savedmodels
from savedmodels.tasks.multi_label.label_lists import as_line
from savedmodels.tasks.registry import SCORING

NAMES = ["joy", "fear", "Home, garden", "ü"]
MARKS = st.lists(st.booleans(), min_size=len(NAMES), max_size=len(NAMES))


@given(st.lists(st.tuples(MARKS, MARKS), min_size=1, max_size=12))
def test_the_scores_are_scikit_learns_over_the_labels_that_occur(examples):
    said, right = map(np.array, zip(*examples, strict=True))
    lines = [[as_line(itertools.compress(NAMES, row)) for row in side] for side in (said, right)]
    used = np.flatnonzero((said | right).any(0))
    by_label = metrics.f1_score(right, said, average=None, zero_division=0)
    expected = {
        "f1": by_label[used].mean() if len(used) else 0,
        "micro_f1": metrics.f1_score(right, said, average="micro", zero_division=0),
        "exact_match": metrics.accuracy_score(right, said),
    }
    for metric, share in expected.items():
        assert SCORING["multi-label"].score(metric, *lines) == pytest.approx(100 * share)


@pytest.fixture
def scored(tmp_path):
    """Score systems, each given as its three lines, on twenty copies of three examples."""

    def score(cells=("joy|fear", "", "fear"), **systems):
        rows = [f"text {n},{cell}\n" for n, cell in enumerate(cells * 20)]
        (tmp_path / "test.csv").write_text("".join(["text,labels\n", *rows]))
        for name, lines in systems.items():
            (tmp_path / name).write_text("".join(f"{line}\n" for line in lines * 20))
        files = {name: tmp_path / name for name in systems}
        return savedmodels.evaluate(
            test=tmp_path / "test.csv", out=tmp_path / "out", task="multi-label", systems=files
        )

    return score


@pytest.mark.parametrize(
    "lines",
    [
        ['["fear", "joy"]', "[]", '["fear"]'],
        ["Joy, FEAR", "", "fear"],
        ["joy fear", "", "fear"],
        ["__label__joy __label__fear", "", "__label__fear"],
    ],
)
def test_another_tools_lists_are_read_in_any_form(scored, lines):
    assert scored(mine=lines).rows[0].scores == {"f1": 100, "micro_f1": 100, "exact_match": 100}


def test_a_label_without_a_positive_example_gives_no_nan(scored, tmp_path):
    results = scored(good=["joy|fear", "", "fear"], odd=["fear", "anger", "fear"], none=[""] * 3)
    assert "NaN" not in (tmp_path / "out/results.json").read_text()
    assert results.verdicts["test.csv"].startswith("good is best")
    assert results.rows[1].details == {
        "count": {"fear": 40, "joy": 20, "anger": 0},
        "precision": {"fear": 100, "joy": None, "anger": 0},
        "recall": {"fear": 100, "joy": 0, "anger": None},
    }


def test_a_test_set_without_any_label_says_that_f1_is_blind(scored):
    results = scored(("", "", ""), a=[""] * 3, b=[""] * 3)
    assert "no example has a label" in results.verdicts["test.csv"]


@pytest.mark.slow
def test_the_report_has_precision_and_recall_by_label(scored, tmp_path, open_report):
    scored(good=["joy|fear", "", "fear"], odd=["fear", "<b>anger", "fear"])
    table = open_report(tmp_path / "out/report.html").locator(
        "section", has_text="Precision and recall by label"
    )
    assert [row.split() for row in table.locator("tr").all_inner_texts()[3:]] == [
        ["joy", "20", "100.0", "100.0", "–", "0.0"],
        ["<b>anger", "0", "–", "–", "0.0", "–"],
    ]
