"""Searching among each source's likely ids."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import zoo
from savedmodels.runtime.exported import Exported
from zoo.search import shortlist
from zoo.search.shortlist import Shortlist

SMALL = dict(layers=1, width=16, heads=2, feed_forward=16, dropout=0)
PAIRS = [("a", "A und"), ("b", "B und"), ("c", "C und"), ("a b", "A B und"), ("c d", "C D und")]
SOURCES = ["a", "b c", "", "d a", "c"]


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setattr(shortlist, "FREQUENT", 1)
    sides = zoo.TransformerEncoder(**SMALL), zoo.TransformerDecoder(**SMALL)
    tokenizers = (zoo.text.learn_words(side * 2, 20) for side in zip(*PAIRS, strict=True))
    model, noise = (
        zoo.Translator(*sides, *tokenizers, max_length=5, length_penalty=8.0),
        np.random.default_rng(1),
    )
    model.set_weights([noise.normal(0, 0.5, one.shape) for one in model.get_weights()])
    return model


@given(st.lists(st.lists(st.integers(1, 9), min_size=1, max_size=4), min_size=1, max_size=12))
def test_each_source_may_use_the_ids_that_always_go_with_its_own(sources):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortlist, "FREQUENT", 1)
        pairs = [([number], [0, number + 10]) for number in range(1, 10)]
        pairs += [(source, [0, *(number + 10 for number in source)]) for source in sources]
        learnt = Shortlist.learn(pairs, (10, 30), size=1)
    found = learnt.candidates(tf.ragged.constant(sources).to_tensor(), 0, [25], 30, copies=False)
    for source, allowed in zip(sources, found.allowed, strict=True):
        assert set(found.ids[allowed].numpy()) == {0, 25, *(number + 10 for number in source)}


@pytest.mark.slow
def test_an_output_holds_only_its_sources_candidates_in_any_batch_and_after_saving(model, tmp_path):
    def is_within(outputs):
        own = ({*source.upper().split(), "und"} for source in SOURCES)
        return all(set(line.split()) <= words for line, words in zip(outputs, own, strict=True))

    assert not is_within(model.translate(SOURCES))
    model.learn_shortlist(PAIRS, size=1)
    outputs = model.translate(SOURCES)
    assert is_within(outputs)
    assert len(set(outputs)) > 2
    assert is_within(model.sample(SOURCES, temperature=5.0))
    assert [model.translate([source])[0] for source in SOURCES] == outputs
    model.save(tmp_path / "model.keras")
    keras.saving.load_model(tmp_path / "model.keras").export(tmp_path / "export")
    assert Exported(tmp_path / "export").texts("text", SOURCES) == outputs


def test_what_cannot_hold_a_shortlist_refuses_it(model, tmp_path):
    with pytest.raises(zoo.InputError, match="needs pairs"):
        model.learn_shortlist([])
    with pytest.raises(zoo.InputError, match="list of pairs"):
        model.learn_shortlist(model.batches(PAIRS))
    with pytest.raises(zoo.InputError, match="whole number"):
        model.learn_shortlist(PAIRS, size=2.5)
    sides = zoo.RNNEncoder(width=4), zoo.RNNDecoder(width=4)
    records = zoo.text.learn_records(["a\t1"], ["x", "y"])
    with pytest.raises(zoo.InputError, match="not a record"):
        zoo.Translator(*sides, records, model.target_tokenizer).learn_shortlist(PAIRS)
    model.learn_shortlist(PAIRS)
    for form in ({"xla": True}, {"format": "ctranslate2"}):
        with pytest.raises(zoo.InputError, match="shortlist"):
            model.export(tmp_path / "export", **form)
    model.learn_shortlist(PAIRS, size=0)
    assert model.get_config()["shortlist"] is None
