"""The search on tables of probabilities, where the right answer can be worked out."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from zoo.search.beam import beam_search
from zoo.search.top import best_candidates

END = 0


@tf.function(
    input_signature=[tf.TensorSpec([None, 3, 3]), tf.TensorSpec([], tf.int32), tf.TensorSpec([])]
)
def search(tables, beam, penalty):
    """Each sentence has its own table of P(next | last). Id 0 both starts and ends."""

    def step(ids, position, fixed, state):
        return tf.math.log(tf.gather(fixed, ids, batch_dims=1)), state

    options = dict(start_id=END, end_id=END, max_length=4, length_penalty=penalty)
    return beam_search(step, tables, (), batch=tf.shape(tables)[0], beam=beam, **options)


def every_sequence(table, penalty):
    scored = []
    for ids in (ids for n in range(4) for ids in itertools.product([1, 2], repeat=n)):
        total = sum(np.log(table[a, b]) for a, b in itertools.pairwise([END, *ids, END]))
        scored.append(
            (total / ((5 + len(ids) + 1) / 6) ** penalty, [*ids, *[END] * (4 - len(ids))])
        )
    return sorted(scored, reverse=True)


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.6, 2.0]))
def test_a_wide_beam_ranks_every_sequence(seed, penalty):
    tables = np.random.default_rng(seed).dirichlet(np.ones(3), (2, 3)).astype("float32")
    found = search(tables, 16, penalty)
    for row, table in enumerate(tables):
        expected = every_sequence(table, penalty)
        assert found.scores[row, :15].numpy() == pytest.approx([s for s, _ in expected], abs=1e-4)
        assert found.scores[row, 15] == -np.inf
        assert found.ids[row, 0].numpy().tolist() == expected[0][1]


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_sentences_that_end_early_do_not_disturb_the_others(seed, beam):
    tables = np.random.default_rng(seed).dirichlet(np.ones(3), (5, 3)).astype("float32")
    together = search(tables, beam, 1.0)
    for row in range(5):
        assert (
            together.ids[row].numpy().tolist()
            == search(tables[row, None], beam, 1.0).ids[0].numpy().tolist()
        )


def test_a_finished_hypothesis_is_set_aside_and_the_penalty_decides():
    # Ending at once has 0.4; "1 2" has 0.6 x 0.7 x 0.9 = 0.378, and is the greedy path.
    table = np.array([[[0.4, 0.6, 1e-9], [0.1, 0.2, 0.7], [0.9, 0.05, 0.05]]], "float32")
    assert search(table, 1, 0.0).ids[0, 0].numpy().tolist() == [1, 2, END, END]
    assert search(table, 2, 0.0).ids[0, 0].numpy().tolist() == [END] * 4
    assert search(table, 2, 1.0).ids[0, 0].numpy().tolist() == [1, 2, END, END]


@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(2, 200), st.floats(0, 1))
def test_the_best_blocks_hold_the_best_candidates(seed, beam, size, forbidden):
    random = np.random.default_rng(seed)
    scores, log_probs = (np.float32(random.normal(size=[3, beam, *more])) for more in ([], [size]))
    log_probs[random.random(log_probs.shape) < forbidden] = -np.inf
    totals = scores[:, :, None] + log_probs
    values, parents, ids = map(np.array, best_candidates(scores, log_probs, 2 * beam))
    assert values.tolist() == (-np.sort(-totals.reshape(3, -1)))[:, : 2 * beam].tolist()
    pointed_at, possible = totals[np.arange(3)[:, None], parents, ids], values > -np.inf
    assert pointed_at[possible].tolist() == values[possible].tolist()
