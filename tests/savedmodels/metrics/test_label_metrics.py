import itertools

import numpy as np
import pytest
import seqeval.metrics
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st

import savedmodels
from savedmodels import systems
from savedmodels.scoring import score_systems
from savedmodels.stats.significance import bootstrap, p_value
from savedmodels.tasks.classify.calibration import calibration
from savedmodels.tasks.registry import SCORING
from zoo import InputError
from zoo_io.columns import Columns


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abc")), min_size=1))
def test_macro_f1_and_accuracy_are_scikit_learns(answers):
    said, right = zip(*answers, strict=True)
    f1 = sklearn.metrics.f1_score(right, said, average="macro")
    assert SCORING["classify"].score("f1", said, right) == pytest.approx(100 * f1)
    accuracy = sklearn.metrics.accuracy_score(right, said)
    assert SCORING["classify"].score("accuracy", said, right) == pytest.approx(100 * accuracy)


tags = st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"])


@given(st.lists(st.lists(st.tuples(tags, tags), min_size=1, max_size=6), min_size=1, max_size=4))
def test_entity_f1_is_seqevals(sentences):
    said, right = ([[pair[side] for pair in one] for one in sentences] for side in (0, 1))
    lines = ([" ".join(one) for one in side] for side in (said, right))
    expected = seqeval.metrics.f1_score(right, said, zero_division=0)
    assert SCORING["tag"].score("f1", *lines) == pytest.approx(100 * expected)


def p_of(name, a, b, right):
    metric = SCORING["classify"].scorers(right, a + b)[name]
    return p_value(metric, *(bootstrap(metric, metric.statistics(one, right)) for one in (a, b)))


def test_accuracy_is_compared_by_mcnemars_test():
    # One is right 7 times where the other is wrong, and once the other way: 2 (1 + 8) / 2^8.
    assert p_of("accuracy", "yyyyyyynyn", "nnnnnnnyyn", "y" * 10) == pytest.approx(18 / 256)


def test_the_randomization_test_is_near_the_exact_one():
    a, b, right = "aabbccabca", "abcbaacbcc", "aabbccaabb"

    def gap(swaps):
        pairs = [pair[::-1] if swap else pair for swap, *pair in zip(swaps, a, b, strict=True)]
        one, other = (
            SCORING["classify"].score("f1", side, right) for side in zip(*pairs, strict=True)
        )
        return abs(one - other)

    choices = [(0, 1) if x != y else (0,) for x, y in zip(a, b, strict=True)]
    gaps = np.array([gap(swaps) for swaps in itertools.product(*choices)])
    assert p_of("f1", a, b, right) == pytest.approx(np.mean(gaps >= gaps[0] - 1e-9), abs=0.04)


def test_the_calibration_error_weighs_each_bin_by_its_examples():
    found = calibration(np.array([0.55, 0.95, 0.95, 0.95]), np.array([True, True, True, False]))
    assert found["calibration_error"] == pytest.approx((45 + 3 * (95 - 200 / 3)) / 4)


def test_other_tools_labels_and_tags_are_scored(hard_inputs, tmp_path):
    def scored(task, test, answers):
        (tmp_path / "mine").write_text(answers)
        where = dict(test=hard_inputs / test, out=tmp_path / task)
        return savedmodels.evaluate(task=task, systems={"mine": tmp_path / "mine"}, **where).rows[0]

    row = scored("classify", "excel-semicolons.csv", "POSITIVE\nnegative\npositive\nother\n")
    assert row.scores["accuracy"] == 50
    assert row.details["confusion"]["positive"] == {"positive": 1, "other": 1}
    with pytest.raises(InputError, match="line 1: 2 tags for 6 words"):
        scored("tag", "conll2003.iob", "O O\n")
    row = scored("tag", "conll2003.iob", "B-PER O B-LOC I-LOC O O\n")
    assert row.scores == pytest.approx({"f1": 200 / 3, "accuracy": 400 / 6})
    assert row.details["entity_f1"] == {"LOC": 100, "PER": 0}


def test_masked_accuracy_is_compared_only_between_equal_masks(tmp_path):
    test = SCORING["pretrain"].test_set("test", [("a b",)] * 30, Columns())
    counts = {"good": "2 2 1 9", "poor": "1 2 1 9", "other": "3 3 1 20"}
    models = [systems.System(name=name, lines=[line] * 30) for name, line in counts.items()]
    results = score_systems(models, [test], "accuracy", tmp_path, "pretrain")
    assert [(one.a, one.b) for one in results.comparisons] == [("good", "poor")]
    assert "good is best" in results.verdicts["test"]
