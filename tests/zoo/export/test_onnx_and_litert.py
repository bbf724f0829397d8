"""ONNX and LiteRT exports give their Keras model's answers from raw text."""

import importlib.util

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose, assert_array_equal

import zoo
from savedmodels.runtime.exported import Exported
from zoo.export.savedmodel import ExportMismatchError
from zoo_io.exports.entities import entities_in
from zoo_io.features import learn_feature_columns

SIZES = dict(layers=2, width=16, heads=2, feed_forward=32)
NUMBERS = ["one", "two", "three", "four", "five"]
LONG = " ".join(np.random.default_rng(0).choice(NUMBERS, 70))
TEXTS = ["one two", "", "  Five, (four)\tthree ü ", LONG, "three " * 11, "two\u2581one"]
TAGS = ["O", "B-PER", "I-PER", "S-LOC"]


@pytest.fixture(scope="module")
def pieces(pairs):
    return zoo.text.learn_bpe(pairs, 300)


def exported_as(format, model, folder, **options):
    model.export(folder, format, **options)
    return Exported(folder)


def assert_serves_as(model, export, *columns):
    expected = model.served(list(zip(*columns, strict=True)) if columns[1:] else columns[0])
    cells = [list(map(str, column)) for column in columns]
    for found, right in zip(export.call("serving_default", *cells), expected, strict=True):
        assert found.keys() == right.keys()
        for name in found.keys() - {"hidden"}:
            if np.asarray(right[name]).dtype.kind == "f":
                assert_allclose(found[name], right[name], rtol=1e-3, atol=1e-4)
            else:
                assert_array_equal(found[name], right[name])


@pytest.mark.slow
@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_a_calibrated_classifier_reads_long_texts(format, pieces, shaken, run_card, tmp_path):
    options = dict(pooling="summary", window=12, max_length=60, temperature=2.0)
    model = shaken(zoo.Classifier(zoo.BertEncoder(**SIZES), pieces, "xyz", **options))
    export = exported_as(format, model, tmp_path / "float32")
    assert_serves_as(model, export, TEXTS)
    assert [row["cut"] for row in export.call("tokenize", TEXTS)] == [
        text == LONG for text in TEXTS
    ]
    wanted = model.probabilities(["Your text"])
    assert_allclose(run_card(tmp_path / "float32", "probabilities"), wanted, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_int8_is_smaller_and_close_whatever_the_batch(format, pieces, shaken, tmp_path):
    encoder = zoo.TransformerEncoder(layers=1, width=128, positions="rotary", normalization="rms")
    model = shaken(zoo.TextEmbedder(encoder, pieces), 0.05)
    export = exported_as(format, model, tmp_path, precision="int8")
    together, alone = (
        np.array(
            [row["embedding"] for own in batches for row in export.call("serving_default", own)]
        )
        for batches in ([TEXTS], [[text] for text in TEXTS])
    )
    assert 1e-4 < np.abs(together - model.embed(TEXTS)).max() < 0.15
    assert_allclose(together, alone, atol=0.01)
    assert export.megabytes < 0.4 * 4e-6 * model.count_params()


@pytest.mark.slow
@pytest.mark.parametrize(("format", "cell"), [("onnx", "gru"), ("litert", "lstm")])
def test_an_rnn_rates_pairs_beside_feature_columns(
    format, cell, pieces, shaken, run_card, tmp_path
):
    prices, shops = (
        [1.0, np.nan, 7.0, 30.0, 2.0, 4.0],
        ["North", "south", "NORTH ", "", "south", "?"],
    )
    options = dict(pairs=True, pair_reading="apart", window=16, mean=100.0, deviation=7.0)
    options["feature_columns"] = learn_feature_columns({"ids": prices, "shop": shops})
    encoder = zoo.RNNEncoder(cell=cell, width=8, embedding_width=8)
    model = shaken(zoo.Regressor(encoder, pieces, **options))
    assert_serves_as(model, exported_as(format, model, tmp_path), TEXTS, TEXTS[::-1], prices, shops)
    assert len(run_card(tmp_path, "value")) == 1


@pytest.mark.slow
def test_thresholds_are_in_the_graph_and_damage_is_noticed(pieces, shaken, run_card, tmp_path):
    encoder = zoo.TransformerEncoder(**SIZES, positions="relative")
    model = shaken(zoo.MultiLabelClassifier(encoder, pieces, "xyz", logit_offset=0.3, window=12))
    model.set_thresholds([0.0, 1.0, 0.5])
    assert_serves_as(model, exported_as("onnx", model, tmp_path), TEXTS)
    assert run_card(tmp_path, "chosen")[0][:2] == [True, False]

    with (tmp_path / "model.onnx").open("r+b") as file:
        file.seek(-9000, 2)
        file.write(b"XXXX")
    with pytest.raises(zoo.InputError, match=r"model\.onnx is missing, damaged or changed"):
        Exported(tmp_path)


@pytest.mark.slow
def test_a_tagger_finds_its_tags_and_entities(pieces, shaken, run_card, tmp_path):
    model = shaken(zoo.Tagger(zoo.BertEncoder(**SIZES), pieces, TAGS, max_length=14))
    export = exported_as("onnx", model, tmp_path)
    assert [line.split() for line in export.texts("tags", TEXTS)] == model.tag(TEXTS)
    found, expected = map(entities_in, TEXTS, export.call("entities", TEXTS)), model.entities(TEXTS)
    assert sum(map(len, expected)) >= 4
    for own, right in zip(found, expected, strict=True):
        assert own == [pytest.approx(entity, abs=1e-3) for entity in right]
    wanted = model.probabilities(["Your text"])[0]
    assert_allclose(run_card(tmp_path, "probabilities"), wanted, atol=1e-4)


@pytest.mark.slow
def test_a_pretrained_reader_finds_its_answers(tiny_checkpoint, shaken, run_card, tmp_path):
    encoder = zoo.Encoder.from_pretrained(tiny_checkpoint("roberta", "masked-lm")[0])
    model = shaken(zoo.QuestionAnswerer(encoder, max_length=24, longest_answer=4, abstains=True))
    assert_serves_as(model, exported_as("onnx", model, tmp_path), TEXTS[::-1], TEXTS)
    assert np.shape(run_card(tmp_path, "logits"))[::2] == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["onnx", "litert"])
def test_an_op_without_a_counterpart_is_named(format, pieces, tmp_path):
    class Unusual(zoo.TransformerEncoder):
        def summarize(self, states, mask):
            return tf.math.bessel_i0e(states[:, 0])

    model = zoo.Classifier(Unusual(**SIZES | {"layers": 1}), pieces, "xy")
    with pytest.raises(zoo.InputError, match=r"BesselI0e. Export it as a SavedModel"):
        model.export(tmp_path / "model", format)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_wrong_conversion_does_not_land(pieces, shaken, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.export.onnx._gelu", tf.nn.relu)
    model = shaken(zoo.Classifier(zoo.BertEncoder(**SIZES | {"layers": 1}), pieces, "xy"))
    with pytest.raises(ExportMismatchError, match="another `logits`"):
        model.export(tmp_path / "model", "onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            dict(format="ctranslate2"),
            "The formats that can are: savedmodel, onnx, litert",
        ),
        (dict(format="onnx", precision="bfloat16"), "Choose float32 or int8"),
        (dict(format="litert", xla=True), "without xla"),
        (dict(format="onnx"), "sentences in TensorFlow. Export it as a SavedModel"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(arguments, message, pieces, tmp_path):
    model = zoo.Classifier(zoo.HierarchicalEncoder(width=4, embedding_width=4), pieces, "xy")
    with pytest.raises(zoo.InputError, match=message):
        model.export(tmp_path / "model", **arguments)


def test_a_missing_library_names_its_extra(pieces, tmp_path, monkeypatch):
    model = zoo.Classifier(zoo.BertEncoder(**SIZES), pieces, "xy")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(zoo.InputError, match=r'pip install "\.\[onnx\]"'):
        model.export(tmp_path / "model", "onnx")


@pytest.mark.slow
def test_the_onnx_converter_gets_no_large_weights_to_copy(tmp_path, monkeypatch):
    import tf2onnx

    convert, sizes = tf2onnx.convert.from_graph_def, []

    def measured(graph, **options):
        sizes.append(graph.ByteSize())
        return convert(graph, **options)

    monkeypatch.setattr(tf2onnx.convert, "from_graph_def", measured)
    encoder = zoo.RNNEncoder(width=256, cell="gru")  # Its loop reads a large matrix too.
    model = zoo.Classifier(encoder, zoo.text.learn_words(["a b"], 6), labels=["x", "y"])
    model.export(tmp_path / "export", format="onnx")
    assert 4 * sizes[0] < (tmp_path / "export/model.onnx").stat().st_size
