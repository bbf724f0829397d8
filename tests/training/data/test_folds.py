"""Folds, groups, and the further texts of a student."""

import collections

import pytest
from hypothesis import assume, given, strategies

from training.data.augmenting import augmented
from training.data.loading import load_data
from training.data.splits import Stream, assign_folds
from training.loop.teaching import further_inputs
from training.recipe.loading import load_recipe
from zoo_io.errors import InputError

EXAMPLES = strategies.lists(
    strategies.tuples(strategies.text("abAB ", max_size=4), strategies.sampled_from("xyz")),
    min_size=6,
)
GRU = {"gru": {"architecture": "rnn"}}


def corpus(path, **keys):
    data = {"train": path, **keys.pop("data", {})}
    return load_data(load_recipe({"task": "classify", "data": data, **keys}).shared)


def tickets(write_table, count, name="table.csv"):
    rows = [(f"ticket {n} is here", "xy"[n % 2], f"customer {n // 5}") for n in range(count)]
    return write_table(["text", "label", "customer"], rows, name)


@given(EXAMPLES, strategies.integers(2, 4))
def test_duplicates_share_a_fold_and_no_fold_is_empty(examples, folds):
    texts = [" ".join(text.lower().split()) for text, _ in examples]
    assume(len(set(texts)) >= folds)
    fold_of = assign_folds(Stream([examples]), folds, str)
    assert set(fold_of) == set(range(folds))
    assert len(set(zip(texts, fold_of, strict=True))) == len(set(texts))
    assert assign_folds(Stream([examples[::-1]]), folds, str) == fold_of[::-1]


@given(strategies.lists(strategies.integers(1, 30), min_size=5, max_size=8))
def test_each_label_is_spread_evenly(sizes):
    examples = [
        (f"{label} {n}", str(label)) for label, size in enumerate(sizes) for n in range(size)
    ]
    fold_of = assign_folds(Stream([examples]), 5, str)
    counts = collections.Counter(zip((label for _, label in examples), fold_of, strict=True))
    for label in map(str, range(len(sizes))):
        own = [counts[label, fold] for fold in range(5)]
        assert max(own) - min(own) <= 1


def test_rows_of_one_group_stay_together_in_folds_and_in_a_split(write_table):
    def customers(examples):
        return {int(text.split()[1]) // 5 for text, _ in examples}

    path, data = tickets(write_table, 150), {"columns": {"group": "Customer"}}
    for split in corpus(path, data=data, folds=3, models=GRU).splits():
        assert len(split.valid) == 50 and customers(split.train).isdisjoint(customers(split.valid))
    once = corpus(path, data=data, models=GRU)
    parts = [customers(part) for part in (once.train, once.valid, once.tests[0].examples())]
    assert sum(map(len, parts)) == len(set.union(*parts)) == 30


def test_a_text_in_two_groups_joins_them(write_table):
    rows = [(f"text {n}", "xy"[n % 2], n // 2) for n in range(12)] + [("Text 0", "x", 5)]
    path = write_table(["text", "label", "customer"], rows)
    fold_of = corpus(path, data={"columns": {"group": "customer"}}, folds=5, models=GRU).fold_of
    assert len({fold_of[row] for row in (0, 1, 10, 11, 12)}) == 1
    with pytest.raises(InputError, match="5 different texts or groups are too few for 6 folds"):
        corpus(path, data={"columns": {"group": "customer"}}, folds=6, models=GRU)


@pytest.mark.parametrize(
    ("rows", "keys", "folds"),
    [
        (100, {}, 5),
        (2000, {}, 5),
        (2001, {}, 0),
        (100, {"budget": {"total_minutes": 4}}, 3),
        (100, {"budget": {"total_minutes": 1}}, 0),
        (100, {"folds": 0}, 0),
        (100, {"models": GRU}, 0),
        (100, {"export": {"also": "int8"}}, 0),
    ],
)
def test_auto_cross_validates_small_data_where_the_time_allows(rows, keys, folds, write_table):
    found = corpus(tickets(write_table, rows), **keys)
    assert found.folds == found.tests[0].folds == folds
    assert not folds or len(found.tests[0].sources) == len(found.train) == rows


def test_auto_has_no_folds_beside_a_test_file(write_table):
    test = tickets(write_table, 30, "test.csv")
    assert corpus(tickets(write_table, 100), data={"test": test}).folds == 0


@given(strategies.lists(strategies.text("ab 猫犬", min_size=1).filter(str.strip), min_size=1))
def test_augmented_texts_are_new_and_made_of_the_given_words(texts):
    inputs = [(text, "a feature") for text in texts]
    made = augmented(inputs, 20, texts=1, seed=3)
    assert made == augmented(inputs, 20, texts=1, seed=3)
    assert len(set(made)) == len(made) <= 20 and set(made).isdisjoint(inputs)
    for text, feature in made:
        assert text.strip() and set(text) <= set(" ".join(texts) + " ") and feature == "a feature"


def test_a_student_never_sees_a_validation_or_test_text(write_table, tmp_path):
    lines = [f"Ticket {n} is  here" for n in range(60)] + ["a new one", "", "a new one"]
    (tmp_path / "inbox.txt").write_text("\r\n".join(lines))
    models = GRU | {"small": {"architecture": "rnn", "teacher": "gru", "augment": 500}}
    data = {"train": tickets(write_table, 60), "unlabelled": tmp_path / "inbox.txt"}
    recipe = load_recipe({"task": "classify", "data": data, "models": models})
    found = load_data(recipe.shared)
    further = further_inputs(recipe.models["small"], found, seed=1, metric="f1")
    held_out = {text for text, _ in [*found.valid, *found.tests[0].examples()]}
    assert further[0] == ("a new one",) and len(further) > 100
    assert held_out.isdisjoint(" ".join(text.lower().split()) for (text,) in further)


def test_an_unlabelled_file_without_text_is_refused(write_table, tmp_path):
    (tmp_path / "inbox.txt").write_text("\n \n")
    with pytest.raises(InputError, match="unlabelled: its files hold no text"):
        corpus(tickets(write_table, 60), data={"unlabelled": tmp_path / "inbox.txt"})


def test_unlabelled_lines_cannot_stand_for_pairs(write_table, tmp_path):
    (tmp_path / "inbox.txt").write_text("a line\n")
    data = {"columns": {"text_pair": "customer"}, "unlabelled": tmp_path / "inbox.txt"}
    with pytest.raises(InputError, match="Give a table with the columns text, customer"):
        corpus(tickets(write_table, 60), data=data)


@pytest.mark.parametrize(
    ("rows", "keys", "validated"),
    [
        (500, {}, 150),
        (1500, {}, 300),
        (4000, {}, 400),
        (500, {"training": {"refit": False}}, 50),
        (500, {"budget": {"steps": 5}}, 50),
        (500, {"models": GRU}, 50),
        (500, {"models": GRU, "training": {"refit": True}}, 150),
    ],
)
def test_more_of_small_data_validates_where_a_refit_wins_it_back(
    write_table, rows, keys, validated
):
    path = write_table(["text", "label"], [(f"text {n}", "ab"[n % 2]) for n in range(rows)])
    recipe = load_recipe({"task": "classify", "data": {"train": path, "test": path}} | keys)
    corpus = load_data(recipe.shared)
    assert len(corpus.valid) == validated and len([*corpus.train]) == rows - validated
