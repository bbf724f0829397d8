import pytest

from training.data.loading import load_data
from training.recipe.defaults import with_defaults
from training.recipe.loading import load_recipe


@pytest.fixture
def lengths(pairs, write_pairs, tmp_path):
    """The `max_length` of each model, for data with one line of so many words."""

    def find(words, models, format_1=(), **keys):
        train = write_pairs(tmp_path, "train", [*pairs, ("two " * words, "zwei")])
        data = {"train": train, "valid": train, "test": train}
        recipe = load_recipe({"task": "translate", "data": data, "models": models, **keys})
        recipe = with_defaults(recipe, load_data(recipe.shared), format_1)
        again = with_defaults(load_recipe(recipe.dump()), load_data(recipe.shared), ())
        assert again.models == recipe.models  # The written recipe spells the defaults out.
        return {name: model.training.max_length for name, model in recipe.models.items()}

    return find


RNN = {"architecture": "rnn"}


@pytest.mark.parametrize(("words", "length"), [(20, 256), (200, 512), (400, 1024), (9000, 1024)])
def test_a_translators_length_follows_the_data_up_to_a_cap(lengths, words, length):
    assert lengths(words, {"rnn": RNN}) == {"rnn": length}


def test_a_length_that_is_given_varied_or_recorded_stays(lengths):
    models = {
        "given": RNN | {"training": {"max_length": 256}},
        "varied": RNN | {"vary": {"max_length": [256, 64]}},
        "old": RNN | {"vary": {"cell": "gru"}},
        "spelt": RNN | {"tokenizer": {"kind": "character"}},
    }
    assert lengths(200, models, format_1=["old"]) == {
        "given": 256,
        "varied": 256,
        "varied.max_length-64": 64,
        "old": 256,
        "old.cell-gru": 256,
        "spelt": 1024,
    }
    assert lengths(200, {"rnn": RNN}, training={"max_length": 32}) == {"rnn": 32}


def test_a_classifier_reads_long_texts_by_default(tmp_path):
    rows = "".join(f"text {number},{number % 2}\n" for number in range(60))
    (tmp_path / "data.csv").write_text(f"text,label\n{rows}")
    data = {"train": tmp_path / "data.csv"}
    recipe = load_recipe({"task": "classify", "data": data, "models": {"rnn": RNN}})
    recipe = with_defaults(recipe, load_data(recipe.shared), ())
    assert recipe.models["rnn"].training.max_length == 4096
