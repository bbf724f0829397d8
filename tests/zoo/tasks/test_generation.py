"""Sampling, n-best lists, ensembles, word alignments and records."""

import collections
import json
import os
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import zoo
from savedmodels.metrics.text import AlignmentError
from savedmodels.runtime.decoding import Decoding
from savedmodels.runtime.exported import Exported
from savedmodels.tasks.registry import PREDICTION
from savedmodels.tasks.translate.alignment import align_lines
from zoo.search.sampling import draw
from zoo.tasks.translate import alignment
from zoo_io.annotations.links import LINK, links_of

SMALL = dict(layers=1, width=16, heads=2, feed_forward=16, dropout=0)


def noisy(seed, tokenizer, **options):
    sides = zoo.TransformerEncoder(**SMALL), zoo.TransformerDecoder(**SMALL)
    model, noise = zoo.Translator(*sides, tokenizer, **options), np.random.default_rng(seed)
    model.set_weights([one + noise.normal(0, 0.2, one.shape) for one in model.get_weights()])
    return model


@given(
    st.integers(0, 99),
    st.sampled_from([0.3, 1.0, 4.0]),
    st.integers(0, 8),
    st.sampled_from([0.01, 0.55, 0.9, 1.0]),
)
def test_draws_follow_the_tempered_and_trimmed_distribution(seed, temperature, top_k, top_p):
    p = np.append(np.random.default_rng(seed).dirichlet(np.ones(5)), 0)
    order = np.argsort(-p)[: top_k or None]
    shares = p[order] ** (1 / temperature) / (p[order] ** (1 / temperature)).sum()
    kept = np.searchsorted(np.cumsum(shares), top_p) + 1
    expected = np.bincount(order[:kept], shares[:kept] / shares[:kept].sum(), 6)
    log_probs, evenly = tf.math.log(np.float32([p] * 1000)), tf.range(1000.0) / 1000
    found = draw(log_probs, evenly, temperature, top_k, top_p)
    assert_allclose(np.bincount(found, minlength=6) / 1000, expected, atol=0.002)
    assert 5 not in found.numpy()


@pytest.fixture(scope="module")
def members():
    tokenizer = zoo.text.learn_words(["a b"], 6)
    return [noisy(seed, tokenizer, max_length=3, length_penalty=0.0) for seed in (1, 2)]


@pytest.mark.slow
def test_samples_come_as_often_as_they_are_likely_and_only_the_seed_decides(members):
    model, texts = members[0], [f"a {'x' * (n % 7 + 1)}{n}" for n in range(3000)]  # all read alike
    samples = model.sample(texts, seed=3)
    first = model({"source": model.source_ids(texts[:1]), "target": tf.constant([[3]])})[0, 0]
    expected = tf.nn.softmax(tf.gather(first, [1, 3, 4, 5]))
    counts = collections.Counter(one.partition(" ")[0] for one in samples)
    assert_allclose([counts[one] / 3000 for one in ("<unk>", "", "a", "b")], expected, atol=0.03)
    assert model.sample(texts[40:9:-1], seed=3) == samples[40:9:-1] != model.sample(texts[40:9:-1])
    greedy = model.translate(texts[:9], beam=1)
    assert model.sample(texts[:9], temperature=0) == model.sample(texts[:9], top_k=1) == greedy
    with pytest.raises(zoo.InputError, match="top_p"):
        model.sample(texts, top_p=0)


@pytest.mark.slow
def test_an_ensemble_searches_the_mean_of_its_members_probabilities(members, tmp_path):
    ensemble = zoo.Ensemble(members)
    ensemble.save(tmp_path / "both.keras")
    keras.saving.load_model(tmp_path / "both.keras").export(tmp_path / "both")
    exported = Exported(tmp_path / "both")
    search = dict(beam=13, length_penalty=0.0, max_length=3, n_best=13)
    (found,) = exported.call("generate", ["b a"], **search)
    targets = [one.decode() for one in found["text"]]
    batch = {
        "source": members[0].source_ids(["b a"] * 13),
        "target": members[0].target_ids(targets),
    }
    mean = np.mean([tf.nn.softmax(member(batch)) for member in members], 0)
    log_probs = np.log(tf.gather(mean, batch["target"], batch_dims=2))
    expected = (log_probs * (batch["target"].numpy() != 0)).sum(1)
    assert len(set(targets)) == 13
    assert_allclose(found["score"], expected, atol=1e-4)
    scored = exported.call("score", ["b a"] * 13, targets)
    assert_allclose([one["score"] for one in scored], expected, atol=1e-4)
    assert ensemble.translate(["b a"], beam=13) == targets[:1]


def test_an_ensemble_refuses_models_that_differ_in_their_tokenizer(members):
    other = noisy(0, zoo.text.learn_words(["c d"], 6), max_length=3)
    with pytest.raises(zoo.InputError, match="model 2 has another tokenizer"):
        zoo.Ensemble([members[0], other])


def test_predict_lists_and_samples(exported):
    model, lines = Exported(exported), ["one two three", ""]
    listed, blank = PREDICTION[model.task].predict_lines(
        model, lines, "input", 1, Decoding.of(3, {})
    )
    texts, scores = zip(*(one.values() for one in json.loads(listed)), strict=True)
    assert (texts[0], len(set(texts)), blank) == ("eins zwei drei", 3, "")
    assert list(scores) == sorted(scores, reverse=True)
    hot = {"temperature": 3.0, "seed": 5}
    several = json.loads(
        PREDICTION[model.task].predict_lines(model, lines, "input", 1, Decoding.of(2, hot))[0]
    )
    second, _ = PREDICTION[model.task].predict_lines(
        model, lines, "input", 1, Decoding.of(None, hot | {"seed": 6})
    )
    assert several[0]["text"] != several[1]["text"] == second


# Word alignments.


def test_links_and_their_loss_by_hand():
    source, target = tf.constant([[0, 1, 1, -1]]), tf.constant([[0, 0, 1, 2, -1]])
    rows = [[0.4, 0.3, 0.2, 0.1], [0.3, 0.2, 0.2, 0.3], [0.2, 0.05, 0.05, 0.7], [0, 1, 0, 0]]
    weights = tf.constant([[*rows, [1, 0, 0, 0]]])
    assert alignment.links(weights, source, target).numpy().tolist() == [b"1-0 0-1 1-2"]
    links = alignment.packed(tf.constant(["1-0 0p1"])).to_tensor(-1, shape=[1, 3])
    expected = -np.log([0.3, 0.2, 0.2, 0.2]).sum() / 2 - np.log(0.2)
    by_token = alignment.guidance_loss(weights, links, source, target)
    assert_allclose(np.sum(by_token), expected, rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("decoder", ["rnn", "transformer"])
def test_attention_learns_even_links_that_translating_has_no_use_for(decoder, pairs):
    keras.utils.set_random_seed(0)
    pairs, backwards = pairs[:125], "2-0 1-1 0-2"
    guided = zoo.RNNDecoder(width=16, attention="dot", dropout=0)
    guided = guided if decoder == "rnn" else zoo.TransformerDecoder(**SMALL)
    tokenizer = zoo.text.learn_bpe(pairs, 290)
    model = zoo.Translator(zoo.TransformerEncoder(**SMALL), guided, tokenizer, alignment_weight=5)
    model.compile(schedule={"learning_rate": 0.02})
    batches = model.batches([(*pair, backwards) for pair in pairs], tokens=400)
    model.fit(batches.repeat(30), verbose=0)
    assert model.align(pairs).count(backwards) > 110


@pytest.mark.slow
def test_an_export_aligns_lines(exported, caplog):
    lines = ["one two ||| eins zwei", "", "two\tzwei", "one " * 50 + "\teins"]
    found = align_lines(Exported(exported), lines, "input", 1)
    assert [[one[2] for one in LINK.findall(line)] for line in found[:2]] == [["0", "1"], []]
    assert found[2] == "0-0"
    assert "input, line 4: longer than 40 tokens" in caplog.text
    with pytest.raises(zoo.InputError, match="line 8: put one tab"):
        align_lines(Exported(exported), ["a\tb", "a"], "input", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0-0\n0-0 2-1\n", "line 2: the link 2-1 is outside the source, which has 2 words"),
        ("0-1\n\n", "line 1: the link 0-1 is outside the target"),
        ("0:0\n\n", "line 1: '0:0' is not a link"),
        ("0-0\n", "has 1 lines but its sentences have 2"),
    ],
)
def test_a_wrong_link_is_named(text, message, tmp_path):
    (tmp_path / "links").write_text(text)
    with pytest.raises(zoo.InputError, match=message):
        links_of([("a", "b"), ("a b", "c d")], tmp_path / "links")


def test_the_error_rate_of_awesome_align_is_the_published_one(needs):
    folder = Path(os.environ.get("ZOO_DATA", ""), "alignment")
    needs(folder.exists(), "needs awesome-align's examples in the folder ZOO_DATA/alignment")
    said = list(zoo.data.read_lines(folder / "enfr.awesome-align.out"))
    from_one = zoo.data.read_lines(folder / "enfr.gold")
    gold = [LINK.sub(lambda m: f"{int(m[1]) - 1}{m[2]}{int(m[3]) - 1}", one) for one in from_one]
    metric = AlignmentError()
    assert round(metric.score(metric.statistics(said, gold).sum(axis=0)), 2) == 4.07
