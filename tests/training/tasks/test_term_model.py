"""What the `tf-idf` baseline sees in a pair of texts."""

import math
import random

import numpy as np
import pytest
import tensorflow as tf

from training.tasks.term_model import TermModel, terms

IDF = {"a": 1.0, "b": 2.0, "c": 3.0}


def batches_of_pairs():
    chance = random.Random(0)

    def sentence():
        return chance.choices([*IDF, "new", "rare"], k=chance.randint(0, 5))

    drawn = [[(sentence(), sentence()) for _ in range(size)] for size in (1, 2, 30)]
    return [[([], [])], [(["a"], [])], [([], ["a"]), ([], [])], *drawn]


def as_tensors(pairs):
    return [tf.constant([" ".join(words) for words in side]) for side in zip(*pairs, strict=True)]


@pytest.mark.parametrize("pairs", batches_of_pairs())
def test_a_pair_has_terms_for_the_words_that_only_one_text_has(pairs):
    for (first, second), found in zip(pairs, terms(*as_tensors(pairs)).to_list(), strict=True):
        expected = {f"2 {word}" for word in first if word not in second}
        expected |= {f"3 {word}" for word in second if word not in first}
        assert {term.decode() for term in found if term[:1] in b"23"} == expected


@pytest.mark.parametrize("pairs", batches_of_pairs())
def test_a_pair_s_similarity_is_the_cosine_of_its_weighted_words(pairs):
    def squared_norm(words):
        return sum(IDF.get(word, max(IDF.values())) ** 2 for word in set(words))

    def cosine(first, second):
        norms = math.sqrt(squared_norm(first) * squared_norm(second))
        return squared_norm(set(first) & set(second)) / norms if norms else 0

    only_the_similarity = np.array([[0], [0], [0], [1]])
    model = TermModel(
        [f"0 {word}" for word in IDF],
        np.array(list(IDF.values())),
        only_the_similarity,
        np.zeros(1),
        lambda scores: {"value": scores[:, 0]},
        reads_similarity=True,
    )
    serve = model.signatures([["a"], ["a"]])["serving_default"].function
    found = serve(*as_tensors(pairs))["value"].numpy()
    assert found == pytest.approx([cosine(*pair) for pair in pairs], abs=1e-6)
