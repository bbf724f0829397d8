"""Which output a label stands for, however the labels and the answers are written."""

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.data.examples import with_answers
from zoo.data.fields import Field
from zoo.data.labels import label_id
from zoo.tasks.encoding.labels import labels_for


@pytest.mark.parametrize("form", [list, pd.Series, np.array, set, pd.Categorical])
@pytest.mark.parametrize("distinct", [["neg", "pos"], [1, 2, 10], [False, True]])
def test_the_order_of_a_columns_rows_does_not_decide_the_order_of_the_outputs(form, distinct):
    for seed in range(5):
        column = form(np.random.default_rng(seed).permutation(distinct * 2).tolist())
        assert labels_for(None, "classifier", column) == tuple(map(str, distinct))


def test_distinct_numbers_of_a_column_are_sorted_and_a_typed_list_is_not():
    assert labels_for(None, "classifier", pd.Series([1, 0, 1]).unique()) == ("0", "1")
    assert labels_for(None, "classifier", ["pos", "neg"]) == ("pos", "neg")
    with pytest.raises(zoo.InputError, match=r"give range\(2\)"):
        labels_for(None, "classifier", 2)


def test_a_whole_float_is_that_number_and_a_truth_value_is_no_place():
    assert label_id(["1", "2", "10"], 10.0) == 2
    assert label_id(["1.0", "2.0"], 1) == 0
    assert label_id(["neg", "pos"], np.float32(1)) == 1
    assert label_id(["1", "0"], True) == 0
    with pytest.raises(zoo.InputError, match="unknown label 'True'"):
        label_id(["pos", "neg"], True)
    with pytest.raises(zoo.InputError, match="argmax"):
        label_id(["pos", "neg"], np.array([1.0, 0.0]))


def test_a_column_for_each_label_is_matched_by_its_name():
    fields = Field("text", "text"), Field("labels", "categories", is_answer=True)
    answers = pd.DataFrame({"toxic": [1], "angry": [0]})
    [(_, row)] = with_answers(fields, ["so there"], answers, ["angry", "toxic"])
    assert row.tolist() == [0, 1]
    with pytest.raises(zoo.InputError, match="Name them alike"):
        with_answers(fields, ["so there"], answers, ["cross", "toxic"])
