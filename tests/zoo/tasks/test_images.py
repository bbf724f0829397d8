"""Reading images, and the self-attention GAN."""

import keras
import numpy as np
import pytest
import scipy.special
import tensorflow as tf
from PIL import Image

import zoo
from zoo.layers.map_attention import MapAttention
from zoo.layers.spectral import SpectralLayer

CHANCE = np.random.default_rng(0)


def test_a_folder_is_read_upright_and_what_is_unfit_is_named(tmp_path, caplog):
    (tmp_path / "cats").mkdir()
    left_dark = Image.fromarray(np.uint8([[0] * 8 + [255] * 8] * 16))
    turned = Image.Exif()
    turned[0x0112] = 6
    left_dark.save(tmp_path / "a.JPG", exif=turned)
    Image.new("RGBA", (50, 20)).save(tmp_path / "cats/clear.png")
    Image.fromarray(np.full([16, 16], 0x8000, np.uint16)).save(tmp_path / "deep.png")
    Image.new("1", (6000, 6000)).save(tmp_path / "huge.png")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.JPG").read_bytes()[:-30])
    (tmp_path / ".DS_Store").touch()
    pixels, labels = zoo.data.read_images(tmp_path)
    assert (pixels.shape, labels.tolist()) == ((3, 16, 16, 1), ["", "cats", ""])
    assert pixels[0, :8].max() < 9 and pixels[0, 8:].min() > 246
    assert (pixels[1] == 255).all() and (pixels[2] == 128).all()
    assert caplog.messages == [
        f"{tmp_path}/cut.jpg is skipped: it is not a whole PNG or JPEG file.",
        f"{tmp_path}/huge.png is skipped: it has more than 25,000,000 pixels.",
    ]


def test_the_largest_singular_value_becomes_one():
    layer = SpectralLayer(5, 3)
    layer(tf.zeros([1, 4, 4, 2]))
    layer.kernel.assign(CHANCE.normal(size=layer.kernel.shape))
    for _ in range(100):
        layer.refine()
    assert np.linalg.norm(np.reshape(layer.normalised(), [-1, 5]), 2) == pytest.approx(1, abs=1e-3)


def test_attention_over_a_map_starts_shut_and_is_its_equation():
    layer, x = MapAttention(16), np.float32(CHANCE.normal(size=[1, 4, 4, 16]))
    np.testing.assert_array_equal(layer(x)[0], x)
    layer.gate.assign(0.5)
    q, k, v, o = (
        one.normalised().numpy()[0, 0]
        for one in (layer.query, layer.key, layer.value, layer.combine)
    )
    keys, values = ((x @ w).reshape(2, 2, 2, 2, -1).max((1, 3)).reshape(4, -1) for w in (k, v))
    weights = scipy.special.softmax(x.reshape(16, 16) @ q @ keys.T, 1)
    np.testing.assert_allclose(
        layer(x)[0], x + 0.5 * (weights @ values @ o).reshape(x.shape), atol=1e-5
    )


@pytest.mark.slow
def test_two_replicas_and_a_reloaded_file_train_as_one_device_does(tmp_path):
    images = CHANCE.integers(256, size=[10, 8, 8, 3], dtype=np.uint8)

    def fitted(model, first, steps):
        batches = model.plan_batches(images, 5).stream(1, first)
        model.fit(batches, steps_per_epoch=steps, verbose=0)
        return model

    def new():
        keras.utils.set_random_seed(0)
        model = zoo.ImageGenerator((8, 8, 3), width=8, noise=4)
        model.compile(keras.optimizers.SGD(0.02, momentum=0.5))
        return model

    fitted(new(), 0, 2).save(tmp_path / "a.keras")
    resumed = fitted(keras.saving.load_model(tmp_path / "a.keras"), 2, 2)
    # With the default reduction, two strategies in one process use the same collective keys.
    reduction = tf.distribute.ReductionToOneDevice()
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], reduction).scope():
        mirrored = new()
    for own, other in zip(resumed.weights, fitted(mirrored, 0, 4).weights, strict=True):
        np.testing.assert_allclose(own.numpy(), other.numpy(), atol=1e-5)
    assert float(resumed.discriminator_optimizer.learning_rate) == pytest.approx(0.04)
    assert float(resumed.generator.attention.gate) and float(resumed.discriminator.attention.gate)
    np.testing.assert_array_equal(resumed.generate([3, 7])[1:], resumed.generate([7]))


@pytest.mark.parametrize("size", [12, 28, 36, 100])
def test_every_allowed_size_comes_out(size):
    model = zoo.ImageGenerator((size, size, 1), width=2, noise=2)
    assert model(tf.zeros([1, 2])).shape == (1, size, size, 1)
