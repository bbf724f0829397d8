import gc
import itertools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from zoo import InputError
from zoo.data import batching
from zoo.data.epochs import Numbered

# Example n is the number n, repeated.
EXAMPLES = [(" ".join([str(n)] * (1 + n % 9)),) for n in range(1, 201)]


@pytest.fixture
def make(monkeypatch):
    monkeypatch.setattr(batching, "POOL_SIZE", 70)

    def encode(texts):
        return {"ids": tf.strings.to_number(tf.strings.split(texts[:, 0]), tf.int32)}

    return lambda examples, limit=9: batching.Batches(examples, encode, {"ids": 0}, 40, limit)


def numbers(batches):
    return [batch["ids"][:, 0].numpy().tolist() for batch in batches]


@given(st.lists(st.integers(1, 50), max_size=60), st.integers(1, 200))
def test_buckets_cover_everything_and_respect_the_token_limit(lengths, tokens):
    lengths.sort(reverse=True)
    ends = batching.bucket_ends(lengths, tokens)
    buckets = [lengths[start:end] for start, end in itertools.pairwise(ends)]
    assert [length for bucket in buckets for length in bucket] == lengths
    assert all(len(one) == 1 or len(one) * max(one) <= tokens for one in buckets)


def test_each_epoch_has_every_example_once_in_a_new_order(make):
    epoch = make(iter(EXAMPLES)).epoch(seed=1).take(1000)
    gc.collect()
    first, second = numbers(epoch), numbers(epoch)
    assert len(first) == len(second) == len(epoch)
    assert sorted(itertools.chain(*first)) == sorted(itertools.chain(*second)) == [*range(1, 201)]
    assert sorted(first) != sorted(second)
    assert all(tf.size(batch["ids"]) <= 40 for batch in epoch)
    real = sum(int(tf.math.count_nonzero(batch["ids"])) for batch in epoch)
    assert real / sum(int(tf.size(batch["ids"])) for batch in epoch) > 0.9


def test_the_seed_and_the_position_decide_the_stream(make):
    batches = make(EXAMPLES)
    start = batches.per_epoch + 3
    whole = numbers(batches.stream(seed=1).take(3 * batches.per_epoch))
    assert numbers(make(EXAMPLES).stream(1, start).take(len(whole) - start)) == whole[start:]
    assert numbers(batches.stream(seed=2).take(5)) != whole[:5]
    assert whole[:5] != whole[batches.per_epoch :][:5]


def test_over_long_examples_are_left_out_with_a_note(make, caplog):
    kept = itertools.chain(*numbers(make(EXAMPLES, limit=8).epoch(0)))
    assert sorted(kept) == [n for n in range(1, 201) if n % 9 != 8]
    assert "Left out 22 of 200" in caplog.text
    assert "The first begins '8 8 8 " in caplog.text
    with pytest.raises(InputError, match="raise max_length"):
        make([("1 1 1",)], limit=2)


def test_values_stay_with_their_examples_and_do_not_count_towards_the_length(monkeypatch):
    monkeypatch.setattr(batching, "POOL_SIZE", 70)
    wide = np.arange(1, 201, dtype=np.float32)[:, None] + np.full(50, 0.5, np.float32)

    def encode(texts):
        ids = tf.strings.to_number(tf.strings.split(texts[:, 0]), tf.int32)
        return {"ids": ids, "is_even": tf.reduce_max(ids, 1) % 2 == 0}

    arguments = EXAMPLES, encode, {"ids": 0}, 40, 8
    batches = batching.Batches(*arguments, values=lambda rows: {"wide": wide[rows]})
    assert batches.per_epoch == batching.Batches(*arguments).per_epoch
    for batch in batches.epoch(0).as_numpy_iterator():
        assert (batch["wide"] == batch["ids"][:, :1] + 0.5).all()
        assert (batch["is_even"] == (batch["ids"][:, 0] % 2 == 0)).all()


def test_batches_start_no_tuner_for_which_deleting_their_iterator_would_wait():
    epochs = Numbered(4, 2, lambda rows, seed: rows)
    for batches in (epochs.epoch(1), epochs.stream(1)):
        assert batches.options().autotune.enabled is False
