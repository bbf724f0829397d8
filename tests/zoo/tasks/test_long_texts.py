"""A classifier reads past its encoder's length, in windows."""

import itertools
import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

import zoo
from zoo.export.savedmodel import IDS, traced
from zoo.tasks.encoding.reading_windows import split_into_windows
from zoo_io.defaults import LONGEST_TEXT

START, END, FIRST, SECOND = 1, 2, 1000, 2000
SMALL = dict(layers=1, width=16, heads=1, feed_forward=16, dropout=0, attention_dropout=0)


@pytest.fixture(scope="module")
def words():
    return zoo.text.learn_words(["a b c good bad", "bad good c b a"], size=9)


@pytest.fixture(scope="module")
def split():
    count = tf.TensorSpec([], tf.int32)
    return traced(
        split_into_windows, ids=IDS, segments=IDS, whole=count, size=count, separators=count
    )


@given(
    st.lists(st.tuples(st.integers(0, 150), st.integers(0, 150)), min_size=1, max_size=3),
    st.integers(6, 80),
    st.sampled_from([0, 40]),
    st.integers(0, 2),
)
def test_windows_are_framed_and_hold_every_token_in_order(split, lengths, size, more, separators):
    def framed(first, second):
        rest = [*[END] * (separators - 1), *second, END] if separators else []
        return [START, *first, END, *rest], [0] * (len(first) + 2) + [1] * len(rest)

    texts = [
        (range(FIRST, FIRST + first), range(SECOND, SECOND + second * bool(separators)))
        for first, second in lengths
    ]
    rows = zip(*itertools.starmap(framed, texts), strict=True)
    padded = [tf.ragged.constant(field).to_tensor(-1) for field in rows]
    ids, segments, text = map(np.array, split(*padded, size + more, size, separators))
    for number, sides in enumerate(texts):
        spans = []
        for row, row_segments in zip(ids[text == number], segments[text == number], strict=True):
            real = row_segments >= 0
            spans.append([[token for token in row[real] if token in side] for side in sides])
            assert (row[real].tolist(), row_segments[real].tolist()) == framed(*spans[-1])
        assert (len(spans) == 1) == (len(framed(*sides)[0]) <= size + more)
        assert len(spans) == 1 or all(len(framed(*span)[0]) <= size for span in spans)
        for side, side_spans in zip(sides, zip(*spans, strict=True), strict=True):
            assert set(itertools.chain(*side_spans)) == set(side)
            assert all((np.diff(span) == 1).all() for span in side_spans)
            if len(side) <= (size - 2 - separators) // 2:
                assert all(span == list(side) for span in side_spans)


def test_a_long_text_pools_its_windows_and_a_short_one_is_read_whole(words):
    keras.utils.set_random_seed(0)
    model = zoo.Classifier(zoo.BertEncoder(**SMALL, max_positions=6), words, "xyz")
    model.set_weights([np.random.normal(size=weight.shape) for weight in model.weights])
    assert (model.window, model.max_length) == (6, LONGEST_TEXT)

    def logits(text):
        ids = tf.constant([[words.start_id, *words.encode([text])[0].numpy(), words.end_id]])
        return model.head(model.encode({"ids": ids, "segments": 0 * ids}).summary)[0]

    pooled = logsumexp([logits("a b c"), logits("good bad a")], axis=0)
    expected = softmax([pooled, logits("bad")], axis=1)
    assert_allclose(model.probabilities(["a b c good bad a", "bad"]), expected, atol=1e-5)


def test_only_what_lies_past_the_cap_is_cut(words, caplog):
    model = zoo.Classifier(zoo.BertEncoder(**SMALL), words, "xy")
    model.classify(["a " * (LONGEST_TEXT - 2), "a " * (LONGEST_TEXT - 1)])
    assert caplog.messages == [f"Text 2 is longer than {LONGEST_TEXT} tokens, and was cut."]


def test_a_config_of_format_1_is_cut_where_its_encoder_ends(words):
    model = zoo.Classifier(zoo.BertEncoder(**SMALL, max_positions=20), words, "xy", max_length=256)
    new = ("window", "long_text_window", "window_pooling", "second_segment")
    config = {key: value for key, value in model.get_config().items() if key not in new}
    old = zoo.Classifier.from_config(config)
    assert (old.window, old.max_length) == (20, 20)
    longer = zoo.Classifier.from_config(old.get_config() | {"max_length": LONGEST_TEXT})
    assert (longer.window, longer.max_length) == (20, LONGEST_TEXT)


def test_a_new_task_keeps_the_window_that_its_encoder_was_trained_with(words, tmp_path):
    zoo.Pretrainer(zoo.BertEncoder(**SMALL), words, max_length=32).save(tmp_path / "model.keras")
    model = zoo.Classifier(zoo.Encoder.from_pretrained(tmp_path / "model.keras"), labels="xy")
    assert (model.window, model.encoder.max_positions) == (32, 512)


@pytest.mark.slow
def test_an_rnn_reads_a_long_text_in_windows_like_those_it_was_trained_on(words):
    def widest(length, trained_on, **options):
        model = zoo.Classifier(zoo.RNNEncoder(width=2, embedding_width=2), words, "xy", **options)
        model = zoo.Classifier.from_config(model.get_config())
        model.batches([("a " * (tokens - 2), "x") for tokens in trained_on])
        model.batches([("a " * 70, "x")])  # Those for validation change nothing.
        ids = tf.ones([1, length], tf.int32)
        copy = zoo.Classifier.from_config(model.get_config())
        return copy.readout.windows(ids, 0 * ids).ids.shape[1]

    assert widest(256, [300]) == 256
    assert 28 < widest(257, [150] * 8 + [300] * 2) <= 32
    assert 130 < widest(1000, [150] * 19 + [300]) <= 150
    assert 28 < widest(257, [10]) <= 32
    assert 90 < widest(1000, [300], window=100) <= 100


def late_evidence(count, seed):
    """Texts of filler in which a phrase of eight words, after the first 256, gives the label."""
    chance, examples = np.random.default_rng(seed), []
    for label in itertools.islice(itertools.cycle(["good", "bad"]), count):
        text = chance.choice(["a", "b", "c"], chance.integers(300, 480)).tolist()
        start = chance.integers(256, len(text) - 8)
        text[start : start + 8] = [label] * 8
        examples.append((" ".join(text), label))
    return examples


@pytest.mark.slow
def test_the_defaults_learn_evidence_after_token_256_and_export_it(words, tmp_path):
    keras.utils.set_random_seed(0)
    model = zoo.Classifier(zoo.TransformerEncoder(**SMALL), words, ["good", "bad"])
    model.compile()
    model.fit(model.batches(late_evidence(160, seed=0)), epochs=8, verbose=0)
    texts, labels = zip(*late_evidence(20, seed=1), strict=True)
    assert model.classify(texts) == list(labels)

    model.export(tmp_path)
    served = tf.saved_model.load(tmp_path).signatures
    found = served["serving_default"](tf.constant(texts))["probabilities"]
    assert_allclose(found, model.probabilities(texts), atol=1e-4)
    limits = json.loads((tmp_path / "zoo.json").read_text())["limits"]
    assert limits == {"max_length": LONGEST_TEXT, "window": 256, "long_text_window": 256}
    shown = served["attention"](tf.constant([texts[0], "a bad"]))["encoder_keys"].numpy()
    assert b"good" in shown[0]
    assert shown[1, :5].tolist() == [b"<s>", b"a", b"bad", b"</s>", b""]


@pytest.mark.slow
def test_a_compiled_export_reads_pairs_in_windows(words, tmp_path):
    model = zoo.Classifier(zoo.BertEncoder(**SMALL), words, "xy", pairs=True, window=8)
    model.set_weights([np.random.default_rng(0).normal(size=one.shape) for one in model.weights])
    pairs = [("a b c good " * 3, "bad"), ("a", "b")]
    expected = model.probabilities(pairs)
    model.export(tmp_path, xla=True)
    serve = tf.saved_model.load(tmp_path).signatures["serving_default"]
    text, text_pair = map(tf.constant, zip(*pairs, strict=True))
    assert_allclose(serve(text=text, text_pair=text_pair)["probabilities"], expected, atol=1e-4)


@pytest.mark.slow
def test_long_texts_share_a_batch_and_short_ones_keep_to_its_tokens(words):
    def batches(examples, **options):
        model = zoo.Classifier(zoo.BertEncoder(**SMALL), words, "xy", **options)
        model.compile()
        found = model.batches(examples, tokens=1000)
        return sorted((*batch["ids"].shape, int(model.passes(batch))) for batch in found)

    short, long = [("a " * 198, "x")] * 10, [("a " * 498, "y")] * 4
    assert batches(short) == [(5, 200, 1)] * 2
    assert batches(short + long) == [(4, 500, 2)] + [(5, 200, 1)] * 2
    assert batches(long, window=None) == [(2, 500, 1)] * 2


@pytest.mark.slow
def test_passes_and_replicas_give_the_step_of_the_whole_batch(words):
    examples = [(f"{word} a b " * 90, "xy"[word == "c"]) for word in ("good", "bad", "c")]
    devices = tf.config.list_logical_devices("CPU")
    mirrored = tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
    trained = []
    for strategy, tokens in ((tf.distribute.get_strategy(), 1000), (mirrored, 300)):
        with strategy.scope():
            keras.utils.set_random_seed(0)
            model = zoo.Classifier(zoo.BertEncoder(**SMALL), words, "xy", window=64)
            model.dropout.rate = 0.0
            model.compile(keras.optimizers.SGD(0.1))
        before = model.embedder.table.numpy()
        model.fit(model.batches(examples, tokens), verbose=0)
        trained.append(model.embedder.table.numpy() - before)
    assert np.abs(trained[0]).max() > 1e-5
    assert_allclose(trained[1], trained[0], atol=1e-6)
