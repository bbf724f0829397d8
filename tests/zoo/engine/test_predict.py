"""`predict`, calling a model on strings, `summary` and `export`, as a Keras user expects them."""

import re

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo

slices = tf.data.Dataset.from_tensor_slices


@pytest.fixture(scope="module")
def model(new_classifier):
    return new_classifier()


@pytest.fixture(scope="module")
def wanted(model, stock_twin, as_stock):
    return stock_twin(model)(as_stock[0]).numpy()


FORMS = {
    "list": lambda x, y: x,
    "array": lambda x, y: np.array(x),
    "column": lambda x, y: tf.constant(x)[:, None],
    "series": lambda x, y: pd.Series(x, range(20, 0, -1)),
    "frame": lambda x, y: pd.DataFrame({"label": y, "review": x}),
    "rows": lambda x, y: [{"text": text} for text in x],
    "dict": lambda x, y: {"text": tf.constant(x)},
}


@pytest.mark.parametrize("form", FORMS)
def test_strings_give_probabilities_in_their_order(form, model, colours, wanted):
    given = FORMS[form](*colours)
    assert_allclose(model.predict(given, verbose=0), wanted, atol=1e-5)
    assert_allclose(model.predict_on_batch(given), wanted, atol=1e-5)
    assert_allclose(model(given), wanted, atol=1e-5)
    assert model.classify(given) == [model.labels[best] for best in wanted.argmax(1)]


def test_data_sets_and_batches_are_answered_in_order_or_refused(model, colours, wanted):
    pairs = list(zip(*colours, strict=True))
    for dataset in (slices(colours[0]), slices(colours).batch(3), model.batches(pairs, tokens=12)):
        assert_allclose(model.predict(dataset, verbose=0), wanted, atol=1e-5)
    for shuffled in (model.batches(iter(pairs)), model.batches(pairs).take(1)):
        with pytest.raises(zoo.InputError, match=r"model.predict\(texts\)"):
            model.predict(shuffled)


def test_batch_size_steps_callbacks_and_verbose(model, colours, wanted, capsys):
    class Sizes(keras.callbacks.Callback):
        def on_predict_batch_end(self, batch, logs):
            sizes.append(len(logs["outputs"]))

    sizes = []
    found = model.predict(colours[0], batch_size=6, steps=3, callbacks=[Sizes()], verbose=2)
    assert_allclose(found, wanted[:18], atol=1e-5)
    assert sizes == [6, 6, 6] and "3/3" in capsys.readouterr().out
    assert len(model.predict(slices(colours[0]).repeat(), steps=2, verbose=0)) == 64
    assert capsys.readouterr().out == ""


def test_a_frame_is_read_by_the_columns_of_training_or_else_refused(
    new_classifier, colours, wanted
):
    model, frame = new_classifier(), pd.DataFrame({"review": colours[0], "colour": colours[1]})
    with pytest.raises(zoo.InputError, match=r"needs the columns \['text'\]"):
        model.classify(frame)
    model.batches(frame)
    assert_allclose(model.probabilities(frame[["colour", "review"]]), wanted, atol=1e-5)
    assert type(model).from_config(model.get_config()).inputs_of(frame) == list(colours[0])


def test_a_call_on_strings_trains_in_a_loop_of_ones_own_and_in_a_functional_model(
    new_classifier, colours, wanted
):
    model = new_classifier()
    text = keras.Input((), dtype="string")
    assert_allclose(keras.Model(text, model(text))(tf.constant(colours[0])), wanted, atol=1e-5)
    model.dropout.rate = 0.5
    with tf.GradientTape() as tape:
        found = model(colours[0], training=True)
        loss = found[0, 0]
    assert not np.allclose(found, wanted, atol=1e-3)
    assert np.any(tf.convert_to_tensor(tape.gradient(loss, model.embedder.table)))


def test_cut_texts_get_one_message(new_classifier, caplog):
    new_classifier(max_length=6).predict(["a " * 9, "a"] * 3, batch_size=2, verbose=0)
    assert caplog.messages == ["Cut 3 of 6 examples to max_length, 6 tokens."]


def test_a_summary_shows_shapes(model, words):
    def shapes(of):
        lines = []
        of.summary(print_fn=lambda line, **_: lines.append(line))
        return re.findall(r"│ (\(None.*?\)|\?) ", "".join(lines))

    assert shapes(model) == ["(None, None, 8)"] * 2 + ["(None, None)", "(None, None, 8)"] + [
        "(None, 8)",
        "(None, 3)",
    ]
    translator = zoo.Translator(zoo.RNNEncoder(width=4), zoo.RNNDecoder(width=6), words)
    assert shapes(translator)[:2] == ["(None, None, 4)", "(None, None, 128)"]


@pytest.mark.slow
def test_an_export_has_the_endpoint_of_keras(model, colours, wanted, tmp_path, capsys):
    with pytest.raises(zoo.InputError, match="unknown format 'openvino'"):
        model.export(tmp_path / "model", format="openvino")
    with pytest.raises(zoo.InputError, match="Leave out input_signature"):
        model.export(tmp_path / "model", input_signature=[tf.TensorSpec([None], tf.int32)])
    model.export(tmp_path / "model", format="tf_saved_model", verbose=True)
    assert str(tmp_path / "model") in capsys.readouterr().out
    layer = keras.layers.TFSMLayer(str(tmp_path / "model"))
    assert_allclose(layer(tf.constant(colours[0])), wanted, atol=1e-5)
