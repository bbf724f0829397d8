import json
import os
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
from zoo.export.copying import copy_model, weight_values
from zoo.export.precisions import MATRICES, lower_matrices
from zoo.layers.matrices import Int8Matrix, KernelMatrix

BARE = """
import json, sys, tensorflow as tf, tensorflow_text
model = tf.saved_model.load(sys.argv[1])
serve = lambda *texts: model.signatures["serving_default"](text=tf.constant(texts, tf.string))
assert len(serve()["text"]) == 0
print(json.dumps([line.decode() for line in serve(*sys.argv[2:])["text"].numpy()]))
"""


@pytest.mark.parametrize("kind", [*MATRICES.values(), KernelMatrix])
@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(0, 50))
def test_a_lowered_matrix_is_close_to_the_whole_one(kind, seed, rows):
    random = np.random.default_rng(seed)
    w, x, b = (np.float32(random.normal(size=shape)) for shape in ([6, 40], [rows, 40], [6]))
    w[0] = 0
    matrix = kind(tf.constant(w))
    found = matrix.affine(tf.constant(x), tf.constant(b), keras.activations.relu)
    assert_allclose(found, np.maximum(x @ w.T + b, 0), atol=0.3)
    assert_allclose(matrix.rows(tf.constant([[5, 0]])), w[None, [5, 0]], atol=0.02)


def test_a_large_neighbour_does_not_coarsen_a_row():
    w, x = (tf.random.stateless_normal([rows, 40], [rows, 0]) for rows in (6, 1))
    product = Int8Matrix(w).affine
    together = product(tf.concat([x, 1e4 * tf.ones([20, 40])], 0), None, keras.activations.linear)
    assert_array_equal(together[:1], product(x, None, keras.activations.linear))


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "share"), [("bfloat16", 0.65), ("int8", 0.45)])
def test_a_lowered_export_is_smaller_and_translates_alike_without_onednn(
    precision, share, trained, pairs, tmp_path
):
    before = trained.get_weights()
    trained.export(tmp_path / "model", precision=precision)
    described = json.loads((tmp_path / "model/zoo.json").read_text())
    assert (described["precision"], described["needs_xla"]) == (precision, precision == "int8")
    (stored,) = (tmp_path / "model/variables").glob("*.data-*")
    tensors = tf.train.load_checkpoint(str(stored.with_suffix("")))
    numbers = [k for k, dtype in tensors.get_variable_to_dtype_map().items() if dtype != tf.string]
    assert sum(tensors.get_tensor(k).nbytes for k in numbers) < share * 4 * trained.count_params()

    texts = [source for source, _ in pairs[::40]]
    command = [sys.executable, "-c", BARE, tmp_path / "model", *texts]
    printed = subprocess.check_output(command, env=os.environ | {"TF_ENABLE_ONEDNN_OPTS": "0"})
    assert json.loads(printed) == trained.translate(texts)
    for one, other in zip(before, trained.get_weights(), strict=True):
        assert_array_equal(one, other)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
@pytest.mark.parametrize("kind", [zoo.RNNEncoder, zoo.BertEncoder])
def test_encoders_keep_their_states(kind, precision, trained):
    keras.utils.set_random_seed(0)
    whole = zoo.TextEmbedder(kind(width=32), trained.tokenizer)
    random = np.random.default_rng(0)
    whole.set_weights([one + random.normal(0, 0.1, one.shape) for one in whole.get_weights()])
    texts = ["one two", "five four three"]
    before = whole.embed(texts)
    copy = copy_model(whole, weight_values(whole))
    lower_matrices(copy, precision, xla=False)
    assert 0 < np.abs(copy.embed(texts) - before).max() < 0.1
    assert_array_equal(whole.embed(texts), before)


@pytest.mark.slow
def test_an_export_leaves_the_live_model_alone_while_it_is_written(trained, tmp_path, monkeypatch):
    model = zoo.TextEmbedder(zoo.BertEncoder(width=8, layers=1), trained.tokenizer)
    batch = {"ids": tf.constant([[2, 9, 3]]), "segments": tf.zeros([1, 3], tf.int32)}
    before, traced, meanwhile = model(batch), model.signatures()["serving_default"].function, []

    def write(path, held, signatures, description, prediction):
        meanwhile.append(model(batch))
        assert (description["precision"], description["xla"]) == ("int8", True)
        assert signatures["serving_default"].function is not traced

    monkeypatch.setattr("zoo.engine.exporting.write_savedmodel", write)
    model.export(tmp_path, precision="int8", xla=True)
    assert_array_equal(meanwhile, [before])
    assert model.signatures()["serving_default"].function is traced


@pytest.mark.slow
def test_large_float32_matrices_are_stored_once_and_give_the_same(trained, tmp_path):
    keras.utils.set_random_seed(0)
    encoder = zoo.BertEncoder(width=64, layers=1, feed_forward=4096)
    model, random = zoo.TextEmbedder(encoder, trained.tokenizer), np.random.default_rng(0)
    model.set_weights([one + random.normal(0, 0.1, one.shape) for one in model.get_weights()])
    model.export(tmp_path / "model")
    shapes = [shape for _, shape in tf.train.list_variables(tmp_path / "model/variables/variables")]
    assert shapes.count([64, 4096]) == shapes.count([4096, 64]) == 1
    loaded = tf.saved_model.load(str(tmp_path / "model"))
    found = loaded.signatures["serving_default"](text=tf.constant(["one two"]))["embedding"]
    assert_allclose(found, model.embed(["one two"]), atol=1e-4)


def test_a_searchs_table_is_stored_once_and_transposed(trained, exported):
    shapes = [shape for _, shape in tf.train.list_variables(exported / "variables/variables")]
    size, width = trained.head.table.shape
    assert (shapes.count([width, size]), shapes.count([size, width])) == (1, 0)


def test_an_unknown_precision_is_refused(trained, tmp_path):
    with pytest.raises(zoo.InputError, match="bfloat16"):
        trained.export(tmp_path / "model", precision="float16")
    assert not any(tmp_path.iterdir())
