"""A small classifier whose features and answers score generated images."""

import logging
import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from savedmodels.metrics.images import JUDGE_FEATURES
from zoo_io.exports.by_length import call_in_batches
from zoo_io.images import Images

SEEN, BATCH = 40_000, 64  # images in training, and in a step
MOST_EPOCHS = 30
LARGEST_SIDE = 32
MOST_LABELS = 100

log = logging.getLogger(__name__)


class Judge:
    """It learns the images' labels. Where they have none, it learns how they were turned.

    The same images give the same judge. It is no Inception network, so its distance is no FID.
    """

    def __init__(self, images: Images) -> None:
        log.info("Training the classifier that judges images")
        names, answers = np.unique(images.labels, return_inverse=True)
        self.labels = names.tolist() if 2 <= len(names) <= MOST_LABELS else []
        self._features, self._head = _network(len(self.labels) or 4)
        self._read = tf.function(self._outputs, reduce_retracing=True)
        self._train(images.pixels, answers)

    def lines(self, pixels: np.ndarray) -> list[str]:
        """For each image its features, then a tab, and the labels' probabilities."""
        found = call_in_batches(self._read, {"pixels": pixels})
        known = found["probabilities"][:, : len(self.labels)]
        return [
            "\t".join(" ".join(f"{x:.5g}" for x in part) for part in one)
            for one in zip(found["features"], known, strict=True)
        ]

    def _outputs(self, pixels: tf.Tensor) -> dict[str, tf.Tensor]:
        x = tf.cast(pixels, tf.float32) / 255
        if pixels.shape[1] > LARGEST_SIDE:
            x = tf.image.resize(x, [LARGEST_SIDE] * 2, "area")
        features = self._features(x)
        logits = self._head(tf.nn.relu(features))
        return {"features": features, "logits": logits, "probabilities": tf.nn.softmax(logits)}

    def _train(self, pixels: np.ndarray, answers: np.ndarray) -> None:
        steps = math.ceil(min(SEEN, MOST_EPOCHS * len(pixels)) / BATCH)
        self._outputs(pixels[:1])
        weights = [*self._features.trainable_weights, *self._head.trainable_weights]
        optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(3e-3, steps))
        optimizer.build(weights)

        @tf.function
        def step(some: tf.Tensor, right: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                logits = self._outputs(some)["logits"]
                loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(right, logits))
            optimizer.apply(tape.gradient(loss, weights), weights)

        turns = np.arange(BATCH) % 4
        for rows in np.random.default_rng(0).integers(len(pixels), size=[steps, BATCH]):
            if self.labels:
                step(pixels[rows], answers[rows])
            else:
                step(np.stack([np.rot90(one, n % 4) for n, one in enumerate(pixels[rows])]), turns)


def _network(classes: int) -> tuple[Any, Any]:
    def fixed(seed: int) -> dict[str, Any]:
        return {"kernel_initializer": keras.initializers.HeNormal(seed), "dtype": "float32"}

    layers = [
        keras.layers.Conv2D(units, size, 2, "same", activation="relu", **fixed(units))
        for units, size in ((16, 5), (32, 3), (64, 3))
    ]
    features = keras.Sequential(
        [
            *layers,
            keras.layers.Flatten(dtype="float32"),
            keras.layers.Dense(JUDGE_FEATURES, **fixed(1)),
        ]
    )
    return features, keras.layers.Dense(classes, **fixed(2))
