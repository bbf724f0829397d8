"""What the head of a task over whole texts reads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import zoo
from zoo.data.batching import padded
from zoo.tasks.encoding.pairs_apart import split_pairs

PAIRS = [("The old dog sees the cat.", "A cat"), ("", "Two dogs, one cat?"), ("No.", "")]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_the_texts_of_a_split_pair_are_framed_as_they_are_alone(family, tiny_checkpoint):
    encoder = zoo.Encoder.from_pretrained(tiny_checkpoint(family, "masked-lm")[0])
    model = zoo.Classifier(encoder, labels="xy", pairs=True)

    def framed(*sides):
        fields = model.tokenized(*sides)
        return [padded(fields[name], value) for name, value in model.padding.items()]

    first, second = zip(*PAIRS, strict=True)
    found = split_pairs(*framed(first, second), model.tokenizer)
    assert np.array_equal(found, framed(first + second))


@pytest.mark.slow
def test_a_stored_head_is_kept_only_if_it_reads_the_same_vectors(tmp_path, caplog):
    words, path = zoo.text.learn_words(PAIRS * 2, min_examples=1), tmp_path / "model.keras"
    options = dict(pairs=True, pair_reading="apart", pooling="mean")
    model = zoo.Classifier(zoo.BertEncoder(width=8, layers=1), words, "xy", **options)
    chance = np.random.default_rng(0)
    model.set_weights([chance.normal(size=weight.shape) for weight in model.weights])
    model.save(path)
    again = zoo.Classifier(zoo.Encoder.from_pretrained(path), pairs=True)
    assert_allclose(again.probabilities(PAIRS), model.probabilities(PAIRS), atol=1e-5)
    assert "a new" not in caplog.text
    zoo.Classifier(zoo.Encoder.from_pretrained(path), pairs=True, pair_reading="together")
    assert "a new classifier head will be learnt from your data." in caplog.text
