"""Translators with several sources."""

import io

import keras
import numpy as np
import pytest
import scipy.special
import tensorflow as tf
from PIL import Image

import zoo
from zoo.layers.across_sources import AcrossSources
from zoo.layers.source_embedders import ImageSource
from zoo_io.images import as_png
from zoo_io.tables.sources import as_inputs

CHANCE = np.random.default_rng(0)
SMALL = dict(layers=1, width=8, heads=2, feed_forward=8)
KINDS = {"Words": "text", "photo": "image", "frames": "vectors"}
EXAMPLES = [
    ("a b " * n, as_png(CHANCE.integers(256, size=[8, 16], dtype=np.uint8)), np.eye(3)[:n], "b a")
    for n in (3, 1)
]


def test_attention_across_sources_is_its_equation():
    layer, (query, a, b) = AcrossSources("ab", 4), np.float32(CHANCE.normal(size=[3, 1, 2, 4]))
    context, weights = layer(query, {"b": b, "a": a})
    asked = query @ layer.query.kernel.numpy()
    keys, values = (
        [one @ side[name].kernel.numpy() for name, one in (("a", a), ("b", b))]
        for side in (layer.keys, layer.values)
    )
    shares = scipy.special.softmax(np.tanh(asked + keys) @ layer.energy.kernel.numpy(), 0)
    np.testing.assert_allclose(context, (shares * values).sum(0), atol=1e-5)
    np.testing.assert_allclose(weights[..., 1], shares[1, ..., 0], atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("decoder", [zoo.TransformerDecoder(**SMALL), zoo.RNNDecoder(width=8)])
def test_steps_are_teacher_forcing_whatever_the_neighbours_and_after_saving(decoder, tmp_path):
    tokenizer = zoo.text.learn_words(["a b"], 6)
    model = zoo.MultiSourceTranslator(zoo.RNNEncoder(width=8), decoder, tokenizer, KINDS, EXAMPLES)
    model.set_weights([CHANCE.normal(0, 0.5, one.shape) for one in model.weights])
    model.save(tmp_path / "a.keras")
    both, alone = (model.feed(as_inputs(KINDS, model.widths, EXAMPLES[n:])) for n in (0, 1))
    taught = keras.saving.load_model(tmp_path / "a.keras")(
        both | {"target": tf.constant([[4, 5]] * 2)}
    )
    fixed, state = model.decoder.start(model.read(alone), 1, 3)
    for position, before in enumerate([tokenizer.start_id, 4]):
        found, state = model.step(tf.fill([1, 3], before), tf.constant(position), fixed, state)
        np.testing.assert_allclose(found[0, 2], tf.nn.log_softmax(taught[1, position]), atol=1e-3)


@pytest.mark.parametrize(("mode", "form"), [("RGB", "JPEG"), ("P", "PNG"), ("LA", "PNG")])
def test_an_image_of_any_form_and_size_is_read_alike(mode, form):
    written = io.BytesIO()
    Image.new("L", (30, 20), 102).convert(mode).save(written, form)
    pixels = ImageSource(8, [8, 8, 1]).feed(tf.constant([written.getvalue()]))[0]
    np.testing.assert_allclose(pixels, np.full([1, 8, 8, 1], 102), atol=1)


@pytest.mark.parametrize("names", [["seed"], ["a b", "A-b"], ["x", "x_length"], ["图"]])
def test_a_column_that_cannot_name_an_input_is_refused(names):
    with pytest.raises(zoo.InputError, match=f"'{names[-1]}' cannot name an input"):
        as_inputs(dict.fromkeys(names, "text"), {}, [])
