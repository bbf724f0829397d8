"""Each kind of attention against its equation in NumPy."""

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import zoo
from zoo.engine.objective import reward_for_draws
from zoo.layers import Memory
from zoo.registry import ATTENTION
from zoo.text.words import sentence_positions
from zoo_io.exports.attention_maps import AttentionMap

LENGTHS, WIDTH, STEPS = [7, 3], 8, 5
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=[2, 7, WIDTH]).astype("float32")
QUERIES = RANDOM.normal(size=[STEPS, 2, 3, WIDTH]).astype("float32")


def affine(layer, x):
    return x @ layer.kernel.numpy() + (layer.bias.numpy() if layer.use_bias else 0)


def additive(a, q, v, more=0):
    return np.tanh(affine(a.w, q) + affine(a.u, v) + more) @ a.v.numpy()


def bilinear(a, q, v):
    return affine(a.w, v) @ q / np.sqrt(WIDTH)


def within(scores, centre, radius):
    return softmax(np.where(abs(np.arange(len(scores)) - centre) <= radius, scores, -np.inf))


def location_aware(a, q, v, step, last):
    filters = a.convolve.kernel.numpy().T
    f = np.stack([np.correlate(np.pad(last, 2), one, "valid") for one in filters], 1)
    return softmax(additive(a, q, v, affine(a.located, f)))


def local_predictive(a, q, v, *_):
    p, sigma = len(v) * expit(np.tanh(affine(a.p, q)) @ a.v.numpy()), 1
    return within(bilinear(a, q, v), p, 2) * np.exp(-((np.arange(len(v)) - p) ** 2) / 2 / sigma**2)


# The options, and the weights from the layer, query, values, step and last weights.
KINDS = {
    "additive": ({}, lambda a, q, v, *_: softmax(additive(a, q, v))),
    "dot": ({}, lambda a, q, v, *_: softmax(v @ q / np.sqrt(WIDTH))),
    "bilinear": ({}, lambda a, q, v, *_: softmax(bilinear(a, q, v))),
    "location": (
        {"positions": 5},
        lambda a, q, v, *_: softmax(affine(a.w, q)[[0, 1, 2, 3, 4, 4, 4][: len(v)]]),
    ),
    "location-aware": ({"radius": 2}, location_aware),
    "local-monotonic": (
        {"radius": 1},
        lambda a, q, v, step, _: within(bilinear(a, q, v), min(step, len(v) - 1), 1),
    ),
    "local-predictive": ({"radius": 2}, local_predictive),
    "hard": ({}, lambda a, q, v, *_: np.eye(len(v))[additive(a, q, v).argmax()]),
}


def shaken(kind, **options):
    """The layer with no weight at zero, and its memory."""
    layer, values = ATTENTION[kind](WIDTH, **options), tf.constant(VALUES)

    def memory():
        return Memory(values, layer.prepare(values), tf.sequence_mask(LENGTHS), values[:, 0])

    layer(tf.constant(QUERIES[0]), memory(), layer.initial_state(memory(), 3))
    noise = np.random.default_rng(1)
    layer.set_weights([noise.normal(0, 0.5, one.shape) for one in layer.get_weights()])
    return layer, memory()


@pytest.mark.parametrize("kind", KINDS)
def test_attention_follows_its_equation(kind):
    options, equation = KINDS[kind]
    layer, memory = shaken(kind, **options)
    state, last = layer.initial_state(memory, 3), np.zeros([2, 3, 7])
    for step, query in enumerate(QUERIES):
        context, weights, state = layer(tf.constant(query), memory, state)
        for row, beam in np.ndindex(2, 3):
            real = VALUES[row, : LENGTHS[row]]
            expected = equation(layer, query[row, beam], real, step, last[row, beam, : len(real)])
            last[row, beam, : len(real)] = expected
            assert_allclose(context[row, beam], expected @ real, atol=1e-4)
        assert_allclose(weights, last, atol=1e-4)


def test_several_heads_follow_their_equation():
    layer, memory = shaken("multi-head", heads=2)
    context, weights, _ = layer(tf.constant(QUERIES[0]), memory, ())
    heads, real = layer.heads, VALUES[1, :3]
    q = np.split(affine(heads.query, QUERIES[0, 1]), 2, -1)
    k, v = (np.split(affine(one, real), 2, -1) for one in (heads.key, heads.value))
    expected = [softmax(q[h] @ k[h].T / 2, axis=1) for h in range(2)]
    assert_allclose(weights[1, :, :, :3], np.stack(expected, 1), atol=1e-4)
    joined = np.hstack([expected[h] @ v[h] for h in range(2)])
    assert_allclose(context[1], affine(heads.combine, joined), atol=1e-4)


@pytest.mark.parametrize("estimator", ["straight-through", "sampling"])
def test_hard_attention_draws_from_the_softmax_and_estimates_its_gradient(estimator):
    """With a cost for each position, both give the gradient of the expected cost."""
    (layer, memory), draws = shaken("hard", estimator=estimator), 20_000
    query, costs = tf.Variable(QUERIES[0, :, :1]), tf.range(7.0) - 2
    with tf.GradientTape(persistent=True) as tape:
        p = tf.nn.softmax(layer.score(query, memory.keys)[1, 0, :3])
        expected_cost = tf.reduce_sum(p * costs[:3])
        context, weights, _ = layer(tf.tile(query, [1, draws, 1]), memory, (), training=True)
        cost = tf.reduce_sum(weights[1] * costs, 1)
        if layer.draws:
            cost = reward_for_draws(weights[1, :, None, None], cost[:, None])
        cost = tf.reduce_sum(cost) / draws
    assert set(np.unique(weights)) == {0, 1}
    assert_allclose(np.mean(weights[1], 0), np.pad(p, [0, 4]), atol=0.015)
    assert_allclose(context, weights.numpy() @ VALUES, atol=1e-5)
    wanted = tape.gradient(expected_cost, query).numpy()
    assert_allclose(tape.gradient(cost, query), wanted, atol=0.1 * abs(wanted).max())


def test_a_draw_answers_for_its_own_token_and_the_later_ones():
    weights = tf.Variable(tf.ones([1, 1, 3, 1]))
    with tf.GradientTape() as tape:
        reward = reward_for_draws(weights, tf.constant([[1.0, 2.0, 4.0]]))
    assert not np.any(reward)
    assert_allclose(tf.squeeze(tape.gradient(reward, weights)), [7, 6, 4])


def test_hierarchical_attention_pools_words_and_then_sentences():
    encoder = zoo.HierarchicalEncoder(width=4, embedding_width=WIDTH)
    positions, mask = [[0, 1, 2, 0, 0, 1, 2], [0, 1, 0, 1, 2, 3, 4]], tf.sequence_mask(LENGTHS)
    encoder(tf.constant(VALUES))
    encoder.set_weights([RANDOM.normal(0, 0.5, one.shape) for one in encoder.get_weights()])
    encoded = encoder.encode_at(tf.constant(VALUES), mask, tf.constant(positions))

    def pooled(level, vectors):
        states = level.rnn(np.float32(vectors)[None]).numpy()[0]
        weights = softmax(np.tanh(affine(level.w, states)) @ level.u.numpy())
        return weights, weights @ states

    for row, sentences in enumerate([[0, 0, 0, 1, 2, 2, 2], [0, 0, 1]]):
        sentences, n = np.array(sentences), LENGTHS[row]
        words = [pooled(encoder.words, VALUES[row, :n][sentences == s]) for s in set(sentences)]
        shares, summary = pooled(encoder.sentences, [vector for _, vector in words])
        assert_allclose(encoded.summary[row], summary, atol=1e-4)
        weights = np.stack(encoded.weights, 1)[row, :, :, :n, :n]
        assert_allclose(weights[0, 0].diagonal(), np.hstack([one for one, _ in words]), atol=1e-4)
        assert_allclose(
            AttentionMap([], [], weights, sentences).sentence_weights, shares, atol=1e-4
        )


def test_a_sentence_ends_after_its_last_mark():
    tokenizer = zoo.text.learn_words(["a b. ? ! c"], 9, min_examples=1)
    ids = tokenizer.encode(["a b. c ? ! a b.", "? a"]).to_list()
    padded = tf.constant([[*ids[0], tokenizer.end_id], ids[1] + [0] * 6])
    found = sentence_positions(tokenizer, padded).numpy().tolist()
    assert (found[0], found[1][:2]) == ([0, 1, 0, 1, 2, 0, 1, 2], [0, 0])
