"""A model's own `beam` and `shortlist`."""

import pytest

from training.data.loading import load_data
from training.loop.building import build_model, check_model
from training.loop.tokenizers import make_tokenizer
from training.recipe.loading import load_recipe
from zoo_io.errors import InputError


def built(recipe, entry, **export):
    loaded = load_recipe({**recipe, "models": {"one": entry}, "export": export})
    own, corpus = loaded.models["one"], load_data(loaded.shared)
    check_model(own, corpus, loaded.shared.export, "models.one")
    tokenizer = own.tokenizer and make_tokenizer(own.tokenizer, corpus)
    return build_model(own, corpus, tokenizer, loaded.shared.export)


def test_a_models_own_search_wins_and_may_be_given_to_a_trained_model(recipe, tmp_path):
    plain = built(recipe, recipe["models"]["tiny"], beam=3)
    assert (plain.options.beam, plain.options.shortlist) == (3, None)
    plain.save(tmp_path / "plain.keras")
    narrow = built(recipe, {"from": tmp_path / "plain.keras", "beam": 1, "shortlist": 2}, beam=3)
    assert (narrow.options.beam, narrow.options.shortlist.size) == (1, 2)
    narrow.save(tmp_path / "narrow.keras")
    continued = built(recipe, {"from": tmp_path / "narrow.keras"}).options
    assert (continued.beam, continued.shortlist.size) == (1, 2)
    assert not built(recipe, {"from": tmp_path / "narrow.keras", "shortlist": 0}).options.shortlist


def test_a_shortlist_under_xla_is_refused_before_training(recipe):
    with pytest.raises(InputError, match=r"models\.one: a `shortlist`"):
        built(recipe, {**recipe["models"]["tiny"], "shortlist": 2}, xla=True)
