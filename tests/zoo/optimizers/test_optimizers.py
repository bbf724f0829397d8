import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.optimizers import muon
from zoo.optimizers.muon import Muon


def test_stacked_muon_makes_the_updates_of_keras():
    shapes = {
        "a": (6, 6),
        "b": (6, 6),
        "wide": (4, 9),
        "tall": (9, 4),
        "bias": (6,),
        "embedding": (6, 6),
    }
    stock = keras.optimizers.Muon(0.02, adam_beta_2=0.98, weight_decay=0.1, adam_weight_decay=None)
    results = []
    for optimizer in (stock, Muon(0.02, weight_decay=0.1)):
        chance = np.random.default_rng(0)
        weights = [
            keras.Variable(chance.normal(size=s), dtype="float32", name=n)
            for n, s in shapes.items()
        ]
        for _ in range(5):
            gradients = [tf.constant(chance.normal(size=s), tf.float32) for s in shapes.values()]
            optimizer.apply(gradients, weights)
        results.append([weight.numpy() for weight in weights])
    for expected, found in zip(*results, strict=True):
        assert_allclose(found, expected, atol=1e-4)


def gradients_and_their_orthogonal_form(shape):
    """Matrices whose singular values fall like a gradient's, and Muon's result by their SVD."""
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    singular = np.arange(1, min(shape[1:]) + 1) ** -2.0
    matrices = (left * singular) @ right
    singular /= np.linalg.norm(singular)
    for _ in range(5):
        singular = 3.4445 * singular - 4.7750 * singular**3 + 2.0315 * singular**5
    return tf.constant(matrices, tf.float32), (left * singular) @ right


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("shape", [(4, 64, 64), (4, 64, 256), (4, 256, 64)])
@pytest.mark.parametrize(("mantissa_bits", "tolerance"), [(23, 1e-4), (10, 0.01), (7, 0.1)])
def test_muon_on_a_gpu_tolerates_tf32_and_bfloat16(monkeypatch, shape, mantissa_bits, tolerance):
    matrices, expected = gradients_and_their_orthogonal_form(shape)
    assert relative_error(muon.orthogonalize(matrices), expected) < 5e-3
    matmul = tf.matmul

    def rounded(x):
        mantissa, exponent = np.frexp(x)
        scale = 2 ** (mantissa_bits + 1)
        return np.ldexp(np.round(mantissa * scale) / scale, exponent)

    monkeypatch.setattr(tf, "matmul", lambda a, b, **how: matmul(rounded(a), rounded(b), **how))
    if mantissa_bits < 23:  # The emulation is strong enough to break the form that a CPU uses.
        assert not relative_error(muon.orthogonalize(matrices), expected) < 10 * tolerance
    gpu = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda: [gpu])
    assert relative_error(muon.orthogonalize(matrices), expected) < tolerance


def test_muon_knows_when_onednn_rounds_to_bfloat16(monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", list)
    assert muon.multiplies_in_float32()
    monkeypatch.setenv("TF_SET_ONEDNN_FPMATH_MODE", "BF16")
    assert not muon.multiplies_in_float32()


@pytest.mark.parametrize("step", [1, 100, 4000, 100_000])
def test_inverse_sqrt_is_equation_3_of_the_paper(step):
    schedule = zoo.Schedule(
        kind="inverse-sqrt", learning_rate=(512 * 4000) ** -0.5, warmup_steps=4000
    )
    assert schedule.rate(step, 0.5) == pytest.approx(512**-0.5 * min(step**-0.5, step * 4000**-1.5))


@pytest.mark.parametrize(
    ("step", "progress", "rate"),
    [(50, 0.005, 0.5), (5, 0.05, 0.5), (3000, 0.3, 1), (7000, 0.7, 0.5), (9999, 1.0, 0)],
)
def test_linear_rises_stays_and_falls(step, progress, rate):
    schedule = zoo.Schedule(learning_rate=1, warmup_steps=100)
    assert schedule.rate(step, progress) == pytest.approx(rate)
