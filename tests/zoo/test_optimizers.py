import keras
import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import zoo
from zoo.tasks.muon import Muon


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
