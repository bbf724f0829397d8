import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo

LABELS = ("red", "green", "blue")


@pytest.fixture(scope="session")
def colours():
    """Twenty texts of unequal lengths, each with the colour that it names."""
    fillers = ["a", "very", "pale", "sky"]
    labels = [LABELS[number * number % 7 % 3] for number in range(20)]
    texts = [" ".join([*fillers[: 1 + n * 3 % 4], label]) for n, label in enumerate(labels)]
    return texts, labels


@pytest.fixture(scope="session")
def words(colours):
    return zoo.text.learn_words(colours[0], 20, min_examples=1)


@pytest.fixture(scope="session")
def new_encoder():
    def make(kind=zoo.TransformerEncoder, **options):
        return kind(layers=1, width=8, heads=2, feed_forward=8, dropout=0, **options)

    return make


@pytest.fixture(scope="session")
def new_classifier(words, new_encoder):
    """Return a classifier without dropout, with the same random weights each time."""

    def make(encoder=None, **options):
        model = zoo.Classifier(encoder or new_encoder(), words, LABELS, **options)
        model.dropout.rate = 0.0
        random = np.random.default_rng(0)
        model.set_weights([random.normal(0, 0.5, weight.shape) for weight in model.weights])
        return model

    return make


@pytest.fixture(scope="session")
def stock_twin(words, new_encoder):
    """Return a stock Keras model that computes what a classifier does, with its weights."""

    def make(model, encoder=None, **head_options):
        text = keras.Input((), dtype="string")
        reader = zoo.TextEncoder(encoder or new_encoder(), words)
        head = keras.layers.Dense(len(LABELS), "softmax", **head_options)
        twin = keras.Model(text, head(reader(text)))
        twin.set_weights(model.get_weights())
        return twin

    return make


@pytest.fixture(scope="session")
def as_stock(colours):
    """The same data as stock Keras takes it."""
    return tf.constant(colours[0]), np.array([LABELS.index(label) for label in colours[1]])


@pytest.fixture(scope="session")
def weights_of():
    return lambda model: np.concatenate([weight.ravel() for weight in model.get_weights()])


@pytest.fixture
def two_replicas():
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], tf.distribute.ReductionToOneDevice())
