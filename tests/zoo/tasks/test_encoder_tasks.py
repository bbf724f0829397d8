import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import zoo
from zoo.optimizers.fused_adam import FRESH_FACTOR, FusedAdam
from zoo.precision import computing_in
from zoo.tasks.pretrain.masking import mask_tokens
from zoo.tasks.pretrain.pretrainer import positions_by_segment
from zoo.text.special import SpecialTokens
from zoo_io.text.passages import pack_passages, with_next_sentences

SMALL = dict(layers=1, width=16, heads=2, feed_forward=32, dropout=0, attention_dropout=0)
ENCODERS = {
    "rnn": lambda: zoo.RNNEncoder(width=16, embedding_width=8, dropout=0),
    "bert": lambda: zoo.BertEncoder(**SMALL),
}
TEXTS = [" ".join(words) for n in (1, 2, 3) for words in itertools.product("abc", repeat=n)]


@pytest.fixture(scope="module")
def words():
    return zoo.text.learn_words(TEXTS, size=7)


def fitted(model, examples, steps=150):
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(examples).repeat().take(steps), steps_per_epoch=steps, verbose=0)
    return model


@pytest.mark.slow
@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_classifier_learns_and_is_saved(encoder, words, tmp_path):
    keras.utils.set_random_seed(0)
    examples = [(text, int("a" in text)) for text in TEXTS]
    model = fitted(zoo.Classifier(ENCODERS[encoder](), words, [0, 1]), examples)
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.classify(TEXTS) == [str(label) for _, label in examples]
    assert_allclose(loaded.probabilities(TEXTS)[:1], loaded.probabilities(TEXTS[:1]), atol=1e-5)


@pytest.mark.slow
def test_balanced_weights_make_each_label_weigh_the_same(words):
    model = zoo.Classifier(ENCODERS["bert"](), words, "xy", class_weight="balanced")
    model.compile()
    (batch,) = model.batches([("a", "x")] * 9 + [("a", "y")])
    expected = -np.log(model.probabilities(["a"])[0]).mean()
    assert float(model.batch_loss(batch, False).mean) != pytest.approx(expected, abs=1e-4)
    model.dropout.rate = 0.0
    assert float(model.batch_loss(batch, True).mean) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_the_longer_text_of_a_pair_is_cut_first_and_counted(words, caplog):
    model = zoo.Classifier(ENCODERS["bert"](), words, "xy", pairs=True, max_length=8)
    lengths = [(2, 3), (9, 1), (1, 9), (9, 9), (0, 0)]
    pairs = [("a " * first, "b " * second) for first, second in lengths]
    framed = model.frame(*map(words.encode, zip(*pairs, strict=True)))
    kept = [(row.count(0) - 2, row.count(1) - 1) for row in framed["segments"].to_list()]
    assert kept == [(2, 3), (4, 1), (1, 4), (3, 2), (0, 0)]
    model.batches([(*pair, "x") for pair in pairs])
    assert "Cut 3 of 5 examples to max_length" in caplog.text


@pytest.fixture(scope="module")
def tagger():
    """It has learnt to tag each word with its first letter, in windows of 10 pieces."""
    keras.utils.set_random_seed(0)
    chance = np.random.default_rng(0)
    sentences = [chance.choice(["a", "b", "ab", "ba", "abab"], n) for n in range(1, 25)]
    examples = [(list(one), [word[0] for word in one]) for one in sentences]
    letters = zoo.text.learn_wordpiece(["ab ba"], size=8)
    return fitted(zoo.Tagger(ENCODERS["rnn"](), letters, "ab", max_length=12), examples)


@pytest.mark.slow
@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "ab", "ba", "ab" * 9]), max_size=60), max_size=3)
)
def test_every_word_gets_its_tag_however_long_the_sentence(tagger, sentences):
    assert tagger.tag(sentences) == [[word[0] for word in one] for one in sentences]


@pytest.mark.slow
def test_odd_words_get_one_tag_each(tagger):
    assert list(map(len, tagger.tag([["10 000", "", "\u200b"], " a\tb  c ", ""]))) == [3, 3, 0]
    with pytest.raises(zoo.InputError, match="example 1 has 2 words but 1 tags"):
        tagger.batches([("a b", "a")])


def test_masks_follow_berts_shares_and_ignore_the_batch():
    numbers = zoo.text.learn_words(map(str, range(996)), size=1000, min_examples=1)
    tokenizer = SpecialTokens.adding_mask(numbers)
    ids = np.random.default_rng(0).integers(4, 1000, (2000, 45), "int32")
    ids[:, 0], ids[:, 41], ids[:, 42:] = tokenizer.start_id, tokenizer.end_id, 0
    read, chosen = map(np.array, mask_tokens(ids, ids > 0, tokenizer, 1))
    assert (chosen[:, 1:41].sum(axis=1) == 6).all()
    assert chosen.sum() == 6 * 2000
    assert (read[~chosen] == ids[~chosen]).all()
    shares = np.mean(read[chosen] == tokenizer.mask_id), np.mean(read[chosen] == ids[chosen])
    assert shares == pytest.approx((0.8, 0.1), abs=0.015)
    assert chosen[:, 1:41].mean(axis=0) == pytest.approx(0.15, abs=0.03)
    alone = ids[7:8, :42]
    assert (mask_tokens(alone, alone > 0, tokenizer, 1).ids == read[7:8, :42]).numpy().all()
    assert (mask_tokens(ids, ids > 0, tokenizer, 2).chosen != chosen).numpy().any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("objective", "same"), [("bert", True), ("roberta", False), ("tlm", False)]
)
def test_only_berts_masks_stay_the_same(words, objective, same):
    model = zoo.Pretrainer(ENCODERS["bert"](), words, objective=objective)
    model.compile()
    batch = next(iter(model.batches([(text, text) for text in TEXTS])))
    first = model.batch_loss(batch, True).total
    model.optimizer.iterations.assign(1)
    assert bool(model.batch_loss(batch, True).total == first) == same
    assert ("is_random" in batch) == (objective == "bert")


def test_a_translations_positions_start_again():
    found = positions_by_segment(tf.constant([[0, 0, 0, 1, 1, -1]]))
    assert found.numpy().tolist() == [[0, 1, 2, 0, 1, 0]]


@given(
    st.lists(st.lists(st.integers(1, 6), min_size=1, max_size=6), min_size=1), st.integers(6, 20)
)
def test_passages_keep_all_the_text_and_stay_within_documents(documents, room):
    lines = [
        line
        for number, lengths in enumerate(documents)
        for line in (" ".join(f"{number} " * (n - 1) + f"{number}." for n in lengths), "")
    ]
    passages = list(pack_passages(lines, lambda texts: [len(t.split()) for t in texts], room))
    packed = [" ".join(passage).replace(".", "").split() for passage in passages]
    assert [w for one in packed for w in one] == " ".join(lines).replace(".", "").split()
    assert all(len(one) <= room and len(set(one)) == 1 for one in packed)


def test_half_of_the_second_parts_are_another_passages():
    found = list(with_next_sentences([f"{n} a.", f"{n} b."] for n in range(100)))
    assert sum(is_random == "1" for _, _, is_random in found) == 50
    assert all((a.split()[0] != b.split()[0]) == (flag == "1") for a, b, flag in found)
    assert len({second for _, second, _ in found}) == 100


@pytest.fixture(scope="module")
def pretrained(words, tmp_path_factory):
    """Two layers that have learnt that a document repeats one word."""
    keras.utils.set_random_seed(0)
    lines = [line for word in "abc" for n in range(3, 20) for line in (f"{word} " * n, "")]
    model = fitted(zoo.Pretrainer(zoo.BertEncoder(**SMALL | {"layers": 2}), words), lines)
    path = tmp_path_factory.mktemp("pretrained") / "model.keras"
    model.save(path)
    return path


@pytest.mark.slow
def test_a_pretrained_model_is_a_source_with_its_heads(pretrained, caplog):
    model = zoo.Pretrainer(zoo.Encoder.from_pretrained(pretrained))
    found = model.fill_mask(["b b [MASK] b", "c <mask> c c", "a"])
    saved = keras.saving.load_model(pretrained).fill_mask(["b b <mask> b", "c [MASK] c c"])
    expected = [pytest.approx(dict(one), abs=1e-4) for one in saved]
    assert [dict(one) for one in found] == [*expected, {}]
    assert all(one[0][1] > 0.5 for one in saved)  # A fresh head would be unsure.
    assert not caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("features", [0, 1, "last", "last-four", "mix"])
def test_frozen_features_are_the_layers_asked_for(pretrained, features):
    layers = zoo.TextEmbedder(zoo.Encoder.from_pretrained(pretrained)).hidden_states("a b")
    model = zoo.Tagger(zoo.Encoder.from_pretrained(pretrained), labels="xy", features=features)
    batch = {
        name: one.to_tensor() for name, one in model.tokenized(["a b"]).items() if name != "cut"
    }
    standard = (layers - layers.mean(-1, keepdims=True)) / layers.std(-1, keepdims=True)
    expected = {
        0: model.embedder(batch["ids"])[0],
        1: layers[0],
        "last": layers[1],
        "last-four": np.concatenate(layers, axis=-1),
        "mix": standard.mean(axis=0),
    }
    assert_allclose(model.encode(batch).states[0], expected[features], atol=1e-3)
    assert len(model.trainable_weights) == (4 if features == "mix" else 2)


@pytest.mark.slow
def test_every_task_learns_in_bfloat16_and_exports_float32(pretrained, tmp_path):
    with computing_in("bfloat16"):
        encoders = [zoo.Encoder.from_pretrained(pretrained) for _ in range(3)]
        models = {
            zoo.Pretrainer(encoders[0]): ["a b c", "", "b b"],
            zoo.Tagger(encoders[1], labels="xy", features="mix"): [("a b", "x y")],
            zoo.Classifier(encoders[2], labels="xy"): [("a b", "x")],
        }
    for model, examples in models.items():
        model.compile()
        (batch,) = model.batches(examples)
        assert model.encode(batch).states.dtype == tf.bfloat16
        before = model.batch_loss(batch, False).total
        model.train_step(batch)
        assert model.batch_loss(batch, False).total < before
    model.export(tmp_path)
    served = tf.saved_model.load(tmp_path).signatures["serving_default"](tf.constant(["a b"]))
    assert_allclose(served["probabilities"], model.probabilities(["a b"]), atol=0.02)


def test_fused_adam_is_kerass_and_hastens_fresh_weights():
    gradients = np.random.default_rng(0).normal(size=(3, 2, 4)).astype("float32")
    moved = []
    for optimizer in (keras.optimizers.Adam(0.1), FusedAdam(0.1)):
        weights = [keras.Variable(np.zeros(4, "float32")) for _ in range(2)]
        optimizer.build(weights)
        if isinstance(optimizer, FusedAdam):
            optimizer.hasten(weights[1:])
        for step in gradients:
            optimizer.apply(list(map(tf.constant, step)), weights)
        moved.append(np.array([weight.numpy() for weight in weights]))
    assert_allclose(moved[1], moved[0] * [[1], [FRESH_FACTOR]], rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classify", "tag", "pretrain"])
def test_fine_tuning_on_two_replicas_gives_the_weights_of_one(pretrained, task):
    devices = tf.config.list_logical_devices("CPU")
    mirrored = tf.distribute.MirroredStrategy(devices, tf.distribute.ReductionToOneDevice())
    texts, trained = TEXTS[::5], []
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            keras.utils.set_random_seed(0)
            encoder = zoo.Encoder.from_pretrained(pretrained)
            if task == "pretrain":
                model, examples = zoo.Pretrainer(encoder), [(one, one) for one in texts]
            else:
                model = (zoo.Tagger if task == "tag" else zoo.Classifier)(encoder, labels="abc")
                examples = [(one, one if task == "tag" else one[0]) for one in texts]
                model.dropout.rate = 0.0
            model.compile(None if task == "classify" else keras.optimizers.SGD(0.01))
        # In some batches one replica gets nothing.
        model.fit(model.batches(examples, tokens=9), verbose=0)
        trained.append(model.head.get_weights() + model.embedder.get_weights())
    for one, two in zip(*trained, strict=True):
        assert_allclose(two, one, atol=1e-4)
    before = zoo.Encoder.from_pretrained(pretrained).brought.embedder.table
    assert np.abs(model.embedder.table - before).max() > 1e-3
