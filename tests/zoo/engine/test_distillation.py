"""Students learn a teacher's probabilities, on one device and on several alike."""

import keras
import numpy as np
import pytest
import scipy
import tensorflow as tf
from hypothesis import given, strategies
from numpy.testing import assert_allclose

import zoo
from zoo.engine.distillation import TEMPERATURE, sigmoid_divergence, softmax_divergence
from zoo.tasks.fewer_layers import with_encoder_layers

LOGITS = strategies.lists(strategies.floats(-8, 8, width=32), min_size=3, max_size=3)
WANTED = {"a": [0.7, 0.2, 0.1], "b": [0.1, 0.3, 0.6]}


def small(task, layers=1, **options):
    keras.utils.set_random_seed(0)
    encoder = zoo.TransformerEncoder(layers=layers, width=8, heads=1, feed_forward=8, dropout=0)
    tokenizer = zoo.text.learn_words(["a b"], 6, min_examples=1)
    model = task(encoder, tokenizer, labels="xyz", **options)
    model.dropout.rate = 0.0
    return model


@given(LOGITS, LOGITS)
def test_the_losses_are_the_divergences_of_the_softened_outputs(own, teacher):
    softened = [np.array(row) / TEMPERATURE for row in (teacher, own)]
    expected = scipy.stats.entropy(*map(scipy.special.softmax, softened))
    found = softmax_divergence(tf.constant([own]), tf.constant([teacher]))
    assert found.numpy()[0] == pytest.approx(TEMPERATURE**2 * expected, abs=1e-4)
    wanted, given_ = ([scipy.special.expit(row), scipy.special.expit(-row)] for row in softened)
    found = sigmoid_divergence(tf.constant([own]), tf.constant([teacher]))
    expected = scipy.stats.entropy(wanted, given_).sum()
    assert found.numpy()[0] == pytest.approx(TEMPERATURE**2 * expected, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "as_logits"),
    [
        (zoo.Classifier, np.log),
        (zoo.MultiLabelClassifier, scipy.special.logit),
        (zoo.Tagger, lambda probabilities: np.log([probabilities])),
    ],
)
def test_a_student_learns_the_probabilities_and_not_only_the_best_label(task, as_logits):
    model = small(task)
    model.compile(keras.optimizers.Adam(0.02))
    examples = [(text, zoo.SoftAnswer(as_logits(wanted))) for text, wanted in WANTED.items()]
    model.fit(model.plan_batches(examples, 100).stream(0), steps_per_epoch=200, verbose=0)
    found = np.reshape(model.probabilities(list(WANTED)), [2, 3])
    assert_allclose(found, list(WANTED.values()), atol=0.02)


@pytest.mark.slow
def test_two_replicas_learn_from_a_teacher_what_one_does():
    chance = np.random.default_rng(0)
    examples = [
        ("a b " * length, zoo.SoftAnswer(chance.normal(size=3), [None, "x", "z"][length % 3]))
        for length in range(1, 12)
    ]

    def trained(strategy):
        with strategy.scope():
            model = small(zoo.Classifier)
            model.compile(keras.optimizers.SGD(0.3))
        model.fit(model.plan_batches(examples, 60).stream(0), steps_per_epoch=8, verbose=0)
        return np.concatenate([weight.ravel() for weight in model.get_weights()])

    two = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())
    alone = trained(tf.distribute.get_strategy())
    assert_allclose(trained(two), alone, atol=1e-5)
    untrained = np.concatenate([weight.ravel() for weight in small(zoo.Classifier).get_weights()])
    assert np.abs(alone - untrained).max() > 0.01


def test_soft_and_plain_answers_are_not_mixed():
    with pytest.raises(zoo.InputError, match="example 2 needs a SoftAnswer with 3 logits"):
        small(zoo.Classifier).batches([("a", zoo.SoftAnswer(np.zeros(3))), ("b", "x")])


def test_a_copy_keeps_the_chosen_layers_and_the_head():
    teacher = small(zoo.Classifier, layers=3)
    student = with_encoder_layers(teacher, [1, 3])
    kept = [teacher.encoder.blocks[0], teacher.encoder.blocks[2], teacher.head, teacher.embedder]
    for own, its in zip(
        [*student.encoder.blocks, student.head, student.embedder], kept, strict=True
    ):
        assert all(map(np.array_equal, own.get_weights(), its.get_weights()))
    with pytest.raises(zoo.InputError, match="there is no layer 4"):
        with_encoder_layers(teacher, [4])
