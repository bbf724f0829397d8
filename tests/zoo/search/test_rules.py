"""What a search is kept from writing, against a plain Python reading of each rule."""

import numpy as np
import pytest
import tensorflow as tf

from zoo.search.rules import OutputRules

END, VOCABULARY, LENGTH = 0, 4, 12


def banned(rules, ids, position, limit=LENGTH):
    limits = tf.fill([len(ids)], limit)
    log_probs = rules.apply(tf.zeros([*ids.shape[:2], VOCABULARY]), ids, position, limits, END)
    return np.isinf(log_probs)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_exactly_the_ids_that_would_repeat_an_ngram_are_ruled_out(size):
    ids = np.random.default_rng(size).integers(1, VOCABULARY, [3, 2, LENGTH], np.int32)
    for position in range(LENGTH):
        found = banned(OutputRules(no_repeat_ngram=size), ids, position)
        for row in np.ndindex(3, 2):
            written = ids[row][:position].tolist()
            seen = [written[start : start + size] for start in range(position - size + 1)]
            wanted = [[*written, new][-size:] in seen for new in range(VOCABULARY)]
            assert found[row].tolist() == wanted


def test_an_output_opens_as_it_must_and_ends_early_only_at_its_limit():
    rules, ids = OutputRules(min_length=4, forced_id=2), np.ones([1, 1, LENGTH], np.int32)
    assert banned(rules, ids, 0)[0, 0].tolist() == [True, True, False, True]
    assert [banned(rules, ids, position)[0, 0, END] for position in (2, 3)] == [True, False]
    assert not banned(rules, ids, 2, limit=3).any()
