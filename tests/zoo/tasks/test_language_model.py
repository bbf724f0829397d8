import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import zoo
from zoo.data.context_windows import windows
from zoo_io.text.passages import join_lines

SMALL = dict(width=16, heads=2, feed_forward=16)
DECODERS = {
    "lstm": lambda: zoo.RNNDecoder(width=16, embedding_width=16),
    "gpt": lambda: zoo.GPTDecoder(**SMALL, max_positions=8),
    "elmo": lambda: zoo.ElmoEncoder(width=12, embedding_width=16),
}


@pytest.fixture(scope="module", params=DECODERS)
def model(request):
    keras.utils.set_random_seed(0)
    tokenizer, noise = zoo.text.learn_words(["a b c"], 7), np.random.default_rng(0)
    model = zoo.LanguageModel(DECODERS[request.param](), tokenizer, max_length=8)
    model.set_weights([one + noise.normal(0, 0.3, one.shape) for one in model.get_weights()])
    return model


def next_log_probs(model, ids):
    return tf.nn.log_softmax(model({"ids": tf.constant([ids])}))[0].numpy()


@given(st.lists(st.integers(0, 30), max_size=4), st.integers(2, 9), st.booleans())
def test_windows_predict_every_id_once_from_those_before_it(lengths, size, overlap):
    rows = tf.RaggedTensor.from_row_lengths(tf.range(sum(lengths)), tf.constant(lengths, tf.int64))
    ids, following, row = (one.numpy() for one in windows(rows, size, size // (1 + overlap)))
    scored = following >= 0
    assert ids.shape[1] <= size
    assert (ids + 1 == following)[scored].all()
    for number, whole in enumerate(rows.to_list()):
        assert following[scored & (row == number)[:, None]].tolist() == whole[1:]


@given(st.lists(st.sampled_from(["", " ", " a b ", "x" * 1500])))
def test_passages_hold_every_line_once(lines):
    whole = "".join(f"{line.strip()}\n" for line in lines).rstrip("\n")
    assert "".join(join_lines(lines)) == (whole and whole + "\n")


def test_a_score_counts_every_token_and_line_end_once(model):
    """The second text needs two windows, and its last three tokens see six to eight others."""
    short, long = [3, 4, 5, 3], [3, 4, 5, 6, 3, 3, 6, 5, 4, 4, 5]
    first, second = (next_log_probs(model, ids) for ids in (long[:8], long[4:10]))
    expected = [
        next_log_probs(model, short[:-1])[range(3), short[1:]].sum(),
        first[range(8), long[1:9]].sum() + second[[4, 5], long[9:]].sum(),
        0,
    ]
    assert_allclose(model.score(["a b\n", "a b c\n\nc b a a b", ""]), expected, atol=1e-4)


@pytest.mark.slow
def test_it_continues_each_prompt_greedily_from_its_last_tokens(model, caplog):
    def greedy(prompt):
        ids, written = [3, *(4 + "abc".index(word) for word in prompt.split())][-4:], ""
        for _ in range(4):
            scores = next_log_probs(model, ids)[-1] - 99 * np.isin(range(7), [0, 2])
            if (best := int(scores.argmax())) == 3:
                break
            ids, written = [*ids, best], f"{written} {model.tokenizer.vocabulary[best]}"
        return written if prompt else written.lstrip()

    prompts = ["a", "", "b c a", "c", "c c b a b", "b"]
    expected = list(map(greedy, prompts))
    assert model.generate(prompts) == expected
    assert any(expected)
    assert "Text 5 is longer than 4 tokens" in caplog.text


@pytest.mark.slow
def test_both_directions_of_elmo_learn_and_make_an_encoder(tmp_path):
    keras.utils.set_random_seed(0)
    lines, tokenizer = ["a b c"] * 400, zoo.text.learn_words(["a b c"], 7)
    elmo = zoo.ElmoEncoder(width=12, embedding_width=16, layers=2, dropout=0)
    model = zoo.LanguageModel(elmo, tokenizer, max_length=6)
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(lines, tokens=100), epochs=4, verbose=0)
    backwards = elmo.backward(model.embedder(tf.constant([[6, 5, 4]])), {}).hidden
    assert np.argmax(model.head.logits(backwards), -1).tolist() == [[5, 4, 3]]
    assert np.argmax(next_log_probs(model, [4, 5, 6]), -1).tolist() == [5, 6, 3]

    model.save(tmp_path / "elmo.keras")
    encoder = zoo.Encoder.from_pretrained(tmp_path / "elmo.keras")
    tagger = zoo.Tagger(encoder, labels="xy", features="mix")
    vectors, mask = model.embedder(tf.constant([[4, 5]])), tf.constant([[True, True]])
    assert_allclose(encoder.encode(vectors, mask).states, elmo.encode(vectors, mask).states)
    assert [tuple(one.shape) for one in tagger.features.trainable_weights] == [(2,), ()]


@pytest.mark.slow
def test_a_sampled_softmax_estimates_the_whole_one_and_only_in_training():
    keras.utils.set_random_seed(0)
    tokenizer = zoo.text.learn_words([" ".join(map(str, range(200)))], 204, min_examples=1)
    model = zoo.LanguageModel(zoo.GPTDecoder(**SMALL, dropout=0), tokenizer, sampled_softmax=10)
    model.compile()
    model.head.table.assign(3 * model.head.table)
    batch = {"ids": tf.constant([[5]]), "next": tf.constant([[150]])}
    exact = -next_log_probs(model, [5])[0, 150]
    assert float(model.batch_loss(batch, False).total) == pytest.approx(exact, abs=1e-5)
    draw = tf.function(lambda: model.batch_loss(batch, True).total)
    ratios = np.exp([draw() - exact for _ in range(1000)])
    assert ratios.std() > 0.05
    assert ratios.mean() == pytest.approx(1, abs=0.03)
