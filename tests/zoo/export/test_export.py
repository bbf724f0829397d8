import json

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.export.savedmodel import ExportMismatchError, Signature, write_savedmodel
from zoo_io.files import atomically


@pytest.fixture(scope="module")
def call(exported):
    model = tf.saved_model.load(exported)

    def run(signature, **inputs):
        tensors = {
            k: tf.constant(v, tf.string if isinstance(v, list) else None) for k, v in inputs.items()
        }
        return {key: one.numpy() for key, one in model.signatures[signature](**tensors).items()}

    return run


SEARCH = dict(beam=3, length_penalty=0.0, max_length=20, n_best=3)


def test_zoo_json_describes_it(exported, trained):
    description = json.loads((exported / "zoo.json").read_text())
    assert (description["format"], description["task"]) == (1, "translate")
    assert description["architecture"]["decoder"]["architecture"] == "transformer"
    assert description["limits"] == {"max_length": 40}
    assert description["needs_xla"] is False
    assert description["versions"]["tensorflow"] == tf.__version__
    weights = sum(file.stat().st_size for file in (exported / "variables").iterdir())
    assert weights < 1.5 * 4 * trained.count_params(), "the optimizer is not exported"


def test_the_same_model_is_exported_with_its_variables_in_the_same_order(
    exported, trained, tmp_path
):
    def stored(folder):
        checkpoint = tf.train.load_checkpoint(str(folder / "variables/variables"))
        names = filter(lambda name: "VARIABLE" in name, checkpoint.get_variable_to_shape_map())
        return {name: checkpoint.get_tensor(name).tobytes() for name in names}

    trained.export(tmp_path / "again")
    first, second = stored(exported), stored(tmp_path / "again")
    assert len(first) > 10
    assert [name for name in first if first[name] != second[name]] == []


def test_tokenize_gives_the_ids_the_model_is_fed(call, trained):
    found = call("tokenize", text=["one two", "", "one " * 39, "one " * 40])
    one, two = (trained.tokenizer.vocabulary.index(piece) for piece in ("▁one", "▁two"))
    assert found["ids"][0, :4].tolist() == [one, two, 3, 0]
    assert found["length"].tolist() == [3, 1, 40, 40]
    assert found["cut"].tolist() == [False, False, False, True]


def test_generate_ranks_and_score_agrees_with_it(call):
    texts = ["one two three", "five five four one"]
    found = call("generate", text=texts, **SEARCH)
    assert found["text"].shape == (2, 3)
    assert found["text"][0, 0] == b"eins zwei drei"
    assert (np.diff(found["score"]) < 0).all()
    scored = call("score", text=texts, target=found["text"][:, 0].tolist())["score"]
    assert_allclose(scored, found["score"][:, 0], atol=1e-4)


def test_generate_honours_its_options(call):
    text = ["one two three"]
    assert call("generate", text=text, **SEARCH | {"beam": 1})["text"].shape == (1, 3)
    assert call("generate", text=text, **SEARCH | {"max_length": 2})["text"][0, 0].count(b" ") == 0
    for wrong in ({"beam": 0}, {"n_best": 10**6}, {"max_length": 0}):
        with pytest.raises(tf.errors.InvalidArgumentError, match="must be from 1 to 256"):
            call("generate", text=text, **SEARCH | wrong)


def test_attention_is_batch_layer_head_query_key(call):
    found = call("attention", text=["one two three", "four four one two"])
    for kind in ("encoder", "decoder", "cross"):
        assert found[f"{kind}_weights"].shape == (2, 1, 2, 5, 5)
        assert found[f"{kind}_queries"].shape == found[f"{kind}_keys"].shape == (2, 5)
    assert found["cross_keys"][0, 4] == b""
    assert not found["cross_weights"][0, :, :, 4].any() | found["cross_weights"][0, ..., 4].any()


@pytest.mark.parametrize("text", [[], [""], [b"one \xff two"]])
def test_every_signature_takes_odd_batches(call, text):
    assert call("serving_default", text=text)["text"].shape == (len(text),)
    assert call("score", text=text, target=text)["score"].shape == (len(text),)
    assert len(call("attention", text=text)["cross_weights"]) == len(text)
    assert len(call("tokenize", text=text)["ids"]) == len(text)


@pytest.mark.slow
def test_a_model_that_writes_line_breaks_and_broken_bytes_still_gives_one_line():
    pairs = [("a", "x\ny\rz"), ("b", "é")]
    sides = (
        zoo.RNNEncoder(width=16, dropout=0),
        zoo.RNNDecoder(width=16, attention="none", dropout=0),
    )
    model = zoo.Translator(*sides, zoo.text.learn_characters(["a b x y z"]), max_length=8)
    model.compile(schedule={"learning_rate": 0.02})
    model.fit(model.batches(pairs).repeat(100), verbose=0)
    assert model.translate(["a", "b"]) == ["x y z", "é"]
    signatures = model.signatures()
    assert "attention" not in signatures
    assert (
        signatures["generate"].function(["b"], 1, 0.0, 3, 1)["text"][0, 0].numpy().decode()
        == "\ufffd"
    )


def test_an_export_that_differs_from_the_model_leaves_the_old_one(trained, tmp_path):
    def write(function):
        signature = Signature(tf.function(function, [tf.TensorSpec([], name="x")]), {"x": 1.0})
        write_savedmodel(tmp_path / "model", [], {"serving_default": signature}, {})

    write(lambda x: {"y": x + 1})
    write(lambda x: {"y": x + 2})
    with pytest.raises(ExportMismatchError):
        write(lambda x: {"y": tf.cast(tf.timestamp() * 1e6 % 1e6, tf.float32)})
    assert (
        tf.saved_model.load(tmp_path / "model").signatures["serving_default"](x=tf.constant(1.0))[
            "y"
        ]
        == 3
    )
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.slow
def test_a_users_folder_is_never_replaced(trained, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(zoo.InputError, match=r"other than an export.*choose a new folder"):
            trained.export(path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomically(tmp_path / "file") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
