"""Compiled paths against plain ones. Each new shape costs seconds, so the cases are few."""

import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import zoo
from zoo import xla
from zoo.search.top import best_candidates

BARE = """
import json, sys
sys.modules["zoo"] = None
import tensorflow as tf, tensorflow_text
model = tf.saved_model.load(sys.argv[1])
serve = lambda *texts: model.signatures["serving_default"](text=tf.constant(texts, tf.string))
assert len(serve()["text"]) == 0
print(json.dumps([line.decode() for line in serve(*sys.argv[2:])["text"].numpy()]))
"""


def plain_and_compiled(model):
    random = np.random.default_rng(0)
    model.set_weights([one + random.normal(0, 0.2, one.shape) for one in model.get_weights()])
    compiled = model.signatures(xla=True)["serving_default"].function.get_concrete_function()
    return model.signatures()["serving_default"].function, compiled


def assert_alike(found, expected):
    assert found.keys() == expected.keys()
    for name, one in expected.items():
        if one.dtype.is_floating:
            assert_allclose(found[name], one, rtol=1e-3, atol=1e-4)
        else:
            assert_array_equal(found[name], one)


@settings(max_examples=20)
@given(st.lists(st.integers(1, 70), max_size=80))
def test_buckets_have_few_shapes_and_every_row_gets_its_own_result(lengths):
    ids, shapes = np.zeros([len(lengths), max(lengths, default=1)], np.int32), []
    for row, length in enumerate(lengths):
        ids[row, :length] = row + 1

    def sums(rows):
        shapes.append(rows.shape)
        return [tf.reduce_sum(rows, 1)]

    lengths = tf.constant(lengths, tf.int32)
    (found,) = xla.in_buckets(sums, [tf.constant(ids)], [0], lengths, [tf.zeros_like(lengths)])
    assert_array_equal(found, ids.sum(1))
    assert all(rows in xla.ROWS and time in xla.SIZES for rows, time in shapes)


compiled_candidates = xla.compiled(lambda scores, log_probs: best_candidates(scores, log_probs, 6))


@pytest.mark.slow
@given(st.integers(0, 10**6), st.floats(0, 1))
def test_compiled_candidates_are_the_best(seed, forbidden):
    random = np.random.default_rng(seed)
    scores, log_probs = (np.float32(random.normal(size=[2, 3, *more])) for more in ([], [150]))
    log_probs[random.random(log_probs.shape) < forbidden] = -np.inf
    totals = scores[:, :, None] + log_probs
    values, parents, ids = map(np.array, compiled_candidates(scores, log_probs))
    assert_array_equal(values, -np.sort(-totals.reshape(2, -1))[:, :6])
    possible = values > -np.inf
    assert_array_equal(totals[np.arange(2)[:, None], parents, ids][possible], values[possible])


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["transformer", "rnn"])
def test_a_compiled_search_that_outgrows_its_room_is_the_plain_one(architecture, trained):
    keras.utils.set_random_seed(0)
    small = dict(layers=1, width=16)
    if architecture == "rnn":
        sides = zoo.RNNEncoder(**small), zoo.RNNDecoder(**small)
    else:
        small |= dict(feed_forward=16, positions="learned", max_positions=20)
        sides = zoo.TransformerEncoder(**small), zoo.TransformerDecoder(**small)
    model = zoo.Translator(*sides, trained.tokenizer, max_length=20, beam=2)
    plain, compiled = plain_and_compiled(model)
    texts = tf.constant(["one", "two three four"])
    found = model.search(model.encode(model.source_ids(texts)), 2, 1.0, 20).ids[:, 0]
    assert np.count_nonzero(found != model.tokenizer.end_id, axis=1).max() > 16
    assert_alike(compiled(texts), plain(texts))


@pytest.mark.slow
def test_an_export_stands_alone_and_drops_the_sentences_that_are_done(trained, tmp_path):
    trained.export(tmp_path / "model", xla=True)
    described = json.loads((tmp_path / "model/zoo.json").read_text())
    assert described["xla"] and described["needs_xla"]
    texts = ["one two three", " ", "five four four one", "two two five"]
    printed = subprocess.check_output([sys.executable, "-c", BARE, tmp_path / "model", *texts])
    assert json.loads(printed) == trained.translate(texts)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda words: zoo.TextEmbedder(zoo.BertEncoder(width=16, layers=1), words),
        lambda words: zoo.Classifier(zoo.RNNEncoder(width=16), words, "ab"),
        lambda words: zoo.Tagger(zoo.TransformerEncoder(width=16, layers=1), words, "ab"),
    ],
    ids=["embed", "classify", "tag"],
)
def test_a_compiled_encoder_is_the_plain_one(make, trained):
    keras.utils.set_random_seed(0)
    plain, compiled = plain_and_compiled(make(trained.tokenizer))
    for texts in (["one", "two three four five " * 3, "", "five one", "two"], []):
        assert_alike(compiled(tf.constant(texts, tf.string)), plain(tf.constant(texts, tf.string)))


def test_a_model_that_cannot_be_compiled_is_refused(trained, tmp_path):
    class Hashing(zoo.Encoder):
        class Options(zoo.layers.Options):
            width: int = 4

        def encode(self, vectors, mask, training=False):
            states = vectors + tf.cast(tf.fingerprint(vectors)[:, None, :4], tf.float32)
            return zoo.Encoded(states, mask, states[:, 0])

    model = zoo.TextEmbedder(Hashing(), trained.tokenizer)
    with pytest.raises(zoo.InputError, match="without xla"):
        model.export(tmp_path / "model", xla=True)
    assert not any(tmp_path.iterdir())
