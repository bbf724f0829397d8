"""Each form of data, and each argument of `fit` and `evaluate`, against a stock Keras model."""

import itertools

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import zoo
from zoo.data import batching
from zoo.data.epochs import Arrangement

IN_ORDER = dict(batch_size=7, shuffle=False, verbose=0)
WEIGHTS = np.linspace(0, 2, 20, dtype=np.float32)
slices = tf.data.Dataset.from_tensor_slices


@pytest.fixture(scope="module")
def compiled(new_classifier, stock_twin):
    model = new_classifier()
    twin = stock_twin(model)
    model.compile(keras.optimizers.SGD(0.1))
    twin.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model, twin, model.get_weights()


@pytest.fixture
def twins(compiled):
    """A classifier and its stock twin as they were made. Their traced steps are kept."""
    for model in compiled[:2]:
        model.set_weights(compiled[2])
    return compiled[:2]


def frame(texts, labels):
    return pd.DataFrame({"id": range(20), "Label": labels, "Text": texts}, index=range(40, 20, -1))


FORMS = {
    "lists": lambda x, y: dict(x=x, y=y),
    "pairs": lambda x, y: dict(x=list(zip(x, y, strict=True))),
    "zip": lambda x, y: dict(x=zip(x, y, strict=True)),
    "arrays": lambda x, y: dict(x=np.array(x), y=np.array(y)),
    "columns of one": lambda x, y: dict(x=np.array(x)[:, None], y=np.array(y)[:, None]),
    "tensors and places": lambda x, y: dict(
        x=tf.constant(x), y=tf.constant([("red", "green", "blue").index(name) for name in y])
    ),
    "series": lambda x, y: dict(x=frame(x, y).Text, y=frame(x, y).Label.astype("category")),
    "named columns": lambda x, y: dict(x=frame(x, y)),
    "other columns": lambda x, y: dict(x=pd.DataFrame({"review": x, "colour": y})),
    "frame and y": lambda x, y: dict(x=frame(x, y), y=frame(x, y)[["Label"]]),
    "dict": lambda x, y: dict(x={"label": y, "text": x}),
    "data set": lambda x, y: dict(x=slices((x, y))),
    "batched data set": lambda x, y: dict(x=slices((x, y)).batch(7), batch_size=None),
    "data set of dicts": lambda x, y: dict(x=slices({"label": y, "text": x})),
    "data set of named inputs": lambda x, y: dict(x=slices(({"text": x}, y))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_data_trains_as_keras_does(form, twins, colours, as_stock, weights_of):
    model, twin = twins
    found = model.fit(**IN_ORDER | FORMS[form](*colours)).history
    wanted = twin.fit(*as_stock, **IN_ORDER).history
    assert_allclose(weights_of(model), weights_of(twin), atol=1e-5)
    assert found == {name: pytest.approx(values, abs=1e-5) for name, values in wanted.items()}
    scores = model.evaluate(**FORMS[form](*colours), verbose=0)
    assert scores == pytest.approx(twin.evaluate(*as_stock, verbose=0), abs=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        dict(epochs=3, initial_epoch=1),
        dict(epochs=2, steps_per_epoch=1),
        dict(validation_split=0.33, sample_weight=WEIGHTS),
        dict(validation_split=0.5, epochs=4, validation_freq=2),
        dict(validation_split=0.5, validation_batch_size=2, validation_steps=2),
        dict(class_weight={0: 0.2, 2: 5.0}, validation_split=0.25),
    ],
    ids="-".join,
)
def test_each_argument_of_fit_does_what_it_does_in_keras(
    settings, twins, colours, as_stock, weights_of
):
    model, twin = twins
    found = model.fit(*colours, **IN_ORDER, **settings)
    wanted = twin.fit(*as_stock, **IN_ORDER, **settings)
    assert_allclose(weights_of(model), weights_of(twin), atol=1e-5)
    assert found.epoch == wanted.epoch
    assert found.history == {k: pytest.approx(v, abs=1e-5) for k, v in wanted.history.items()}


def test_validation_data_and_evaluate_take_weights_steps_and_callbacks(twins, colours, as_stock):
    model, twin = twins
    forms = (*colours, WEIGHTS), slices((*colours, WEIGHTS)).batch(3)
    for form in forms:
        history = model.fit(*colours, validation_data=form, **IN_ORDER).history
        twin.fit(*as_stock, **IN_ORDER)
        wanted = twin.evaluate(*as_stock, sample_weight=WEIGHTS, verbose=0, return_dict=True)
        assert history["val_loss"] == pytest.approx([wanted["loss"]], abs=1e-5)
    steps = []

    class Counter(keras.callbacks.Callback):
        def on_test_batch_end(self, batch, logs):
            steps.append(batch)

    settings = dict(batch_size=3, steps=2, verbose=0, return_dict=True)
    found = model.evaluate(*colours, callbacks=[Counter()], **settings)
    assert found == pytest.approx(twin.evaluate(*as_stock, **settings), abs=1e-5)
    assert steps == [0, 1]


def test_verbose_shows_the_metrics(twins, colours, capsys):
    twins[0].fit(*colours, verbose=0)
    assert capsys.readouterr().out == ""
    twins[0].fit(*colours, batch_size=7, verbose=2)
    assert "3/3" in (printed := capsys.readouterr().out) and "accuracy: " in printed
    twins[0].evaluate(*colours, batch_size=5, verbose=2)
    assert "4/4" in capsys.readouterr().out


def test_class_weights_go_by_name_and_hold_for_batches_too(twins, colours, as_stock, weights_of):
    model, twin = twins
    model.fit(model.batches(zip(*colours, strict=True)), class_weight={"blue": 5.0}, verbose=0)
    twin.fit(*as_stock, class_weight={2: 5.0}, verbose=0)
    assert_allclose(weights_of(model), weights_of(twin), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("replicas", [1, 2])
def test_one_batch_at_a_time(
    replicas, twins, new_classifier, colours, as_stock, weights_of, two_replicas
):
    model, twin = twins
    if replicas == 2:
        with two_replicas.scope():
            model = new_classifier()
            model.compile(keras.optimizers.SGD(0.1))
    for settings in ({"sample_weight": WEIGHTS[:7]}, {"class_weight": {0: 3.0, 1: 1.0, 2: 1.0}}):
        wanted = twin.train_on_batch(as_stock[0][:7], as_stock[1][:7], **settings)
        found = model.train_on_batch(colours[0][:7], colours[1][:7], **settings)
        assert found == pytest.approx(wanted, abs=1e-5)
    assert_allclose(weights_of(model), weights_of(twin), atol=1e-5)
    wanted = twin.test_on_batch(*as_stock, return_dict=True)
    assert model.test_on_batch(*colours, return_dict=True) == pytest.approx(wanted, abs=1e-5)
    (batch,) = model.batches(zip(*colours, strict=True))
    assert model.test_on_batch(batch, return_dict=True) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.slow
def test_a_stream_with_class_weights_trains_two_replicas_as_one(
    twins, new_classifier, colours, as_stock, weights_of, two_replicas
):
    with two_replicas.scope():
        model = new_classifier()
        model.compile(keras.optimizers.SGD(0.1))
    settings = dict(class_weight={1: 3.0, 2: 1.0}, epochs=2, verbose=0)
    found = model.fit(slices(colours).batch(7), validation_data=colours, **settings).history
    wanted = twins[1].fit(*as_stock, validation_data=as_stock, **settings | IN_ORDER).history
    assert_allclose(weights_of(model), weights_of(twins[1]), atol=1e-5)
    assert found == {name: pytest.approx(values, abs=1e-5) for name, values in wanted.items()}
    assert_allclose(model.predict(colours[0], verbose=0), twins[1](as_stock[0]), atol=1e-5)


def test_an_endless_data_set_is_read_only_as_far_as_it_is_needed(twins, colours):
    read = itertools.count()
    endless = (
        slices(colours)
        .repeat()
        .filter(lambda *_: tf.numpy_function(lambda: next(read) >= 0, [], tf.bool)[None][0])
    )
    before = int(twins[0].optimizer.iterations.numpy())
    twins[0].fit(endless, batch_size=4, epochs=2, steps_per_epoch=3, verbose=0)
    assert int(twins[0].optimizer.iterations.numpy()) == before + 6
    assert next(read) < 400


def test_shuffle_draws_another_order_each_epoch_and_each_fit(new_encoder, words):
    class Watched(zoo.Classifier):
        def batch_loss(self, batch, training):
            seen.extend(batch["label"].numpy().tolist())
            return super().batch_loss(batch, training)

    seen, model = [], Watched(new_encoder(), words, range(12))
    model.compile("sgd", run_eagerly=True)
    for _ in range(2):
        model.fit(["a"] * 12, range(12), batch_size=6, epochs=2, verbose=0)
    orders = {tuple(seen[start : start + 12]) for start in range(0, 48, 12)}
    assert len(orders) == 4 and all(sorted(order) == [*range(12)] for order in orders)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=9), st.integers(1, 4), st.booleans())
@pytest.mark.slow
def test_every_example_that_fits_comes_once_with_its_own_weight(lengths, size, shuffle):
    def encode(texts):
        return {"ids": tf.strings.to_number(tf.strings.split(texts[:, 0]), tf.int32)}

    examples = [(f"{number} " * length,) for number, length in enumerate([1, *lengths])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batching, "POOL_SIZE", 4)
        epochs = batching.Batches(examples, encode, {"ids": -1}, 20, max_length=9)
    weights = np.arange(len(examples), dtype=np.float32)
    batches = list(epochs.epoch(0, Arrangement(size, shuffle, weights)))
    numbers = [int(row[0]) for batch in batches for row in batch["ids"]]
    fitting = [number for number, length in enumerate([1, *lengths]) if length <= 9]
    assert (sorted(numbers) if shuffle else numbers) == fitting
    assert [int(weight) for batch in batches for weight in batch["sample_weight"]] == numbers
    assert all(len(batch["ids"]) <= size for batch in batches)


class Sequence(keras.utils.PyDataset):
    pass


@pytest.mark.parametrize(
    "arguments, remedy",
    [
        (lambda x, y: dict(x=x), r"\(text, label\) tuples"),
        (lambda x, y: dict(x=x, y=y[1:]), "x has 20 examples, but y has 19"),
        (lambda x, y: dict(x="train.csv"), "read a file"),
        (lambda x, y: dict(x=frame(x, y), y="Label"), r"frame\[name\]"),
        (lambda x, y: dict(x=pd.DataFrame({"a": x, "b": x, "c": y})), r"\['a', 'b', 'c'\]"),
        (lambda x, y: dict(x=pd.Series([None, *x[1:]]), y=y), "example 1: its text is nan"),
        (lambda x, y: dict(x=x, y=[7] * 20), "unknown label '7'"),
        (lambda x, y: dict(x=x, y=y, batch_size=0), "a count from 1"),
        (lambda x, y: dict(x=x, y=y, sample_weight=[1.0]), "each of the 20"),
        (lambda x, y: dict(x=x, y=y, sample_weight=[np.nan] * 20), "example 1 has no"),
        (lambda x, y: dict(x=x, y=y, class_weight={"pink": 2}), "unknown label 'pink'"),
        (lambda x, y: dict(x=x, y=y, class_weight="balanced"), "make the Classifier"),
        (lambda x, y: dict(x=x, y=y, validation_split=0.99), "leaves one part"),
        (lambda x, y: dict(x=slices((x, y)), validation_split=0.5), "validation_data"),
        (lambda x, y: dict(x=slices(x), y=y), "its own answers"),
        (lambda x, y: dict(x=slices((x, y)).batch(2), batch_size=2), "batched already"),
        (lambda x, y: dict(x=slices((x, x, x, y))), "has 4 parts"),
        (lambda x, y: dict(x=slices((x, y)).take(0)), "no examples"),
        (lambda x, y: dict(x=slices((x * 14, y * 13 + x))), "data set, unknown label"),
        (lambda x, y: dict(x=itertools.repeat((x, y)), steps_per_epoch=2), "from_generator"),
        (lambda x, y: dict(x=Sequence()), "from_generator"),
    ],
)
def test_bad_data_is_refused_with_the_remedy(arguments, remedy, twins, colours):
    with pytest.raises(zoo.InputError, match=remedy):
        twins[0].fit(**arguments(*colours), verbose=0)


def test_batches_keep_their_size(twins, colours):
    with pytest.raises(zoo.InputError, match="tokens=N"):
        twins[0].fit(twins[0].batches(zip(*colours, strict=True)), batch_size=4)


def test_a_column_of_whole_numbers_is_sorted_and_a_missing_label_is_refused(new_encoder, words):
    assert zoo.Classifier(new_encoder(), words, pd.Series([2, 10, 2, 0])).labels == ("0", "2", "10")
    assert zoo.Classifier(new_encoder(), words, [1, 0]).labels == ("1", "0")
    assert zoo.Classifier(new_encoder(), words, pd.DataFrame({"y": [*"bab"]})).labels == ("a", "b")
    with pytest.raises(zoo.InputError, match="dropna"):
        zoo.Classifier(new_encoder(), words, pd.Series(["a", None, "b"]))


def test_a_vocabulary_is_learnt_from_a_frames_cells(colours):
    rows = list(zip(*colours, strict=True))
    found = zoo.text.learn_words(frame(*colours), 20).vocabulary
    assert found == zoo.text.learn_words(rows, 20).vocabulary
