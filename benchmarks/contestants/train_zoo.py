"""`model.fit` on the stored batches."""

from pathlib import Path

import zoo  # noqa: F401  # isort: skip (it must come before TensorFlow)
import keras
import numpy as np
import tensorflow as tf
from stopwatch import Job, Work, measure

from zoo.optimizers.fused_adam import FusedAdam
from zoo.precision import computing_in


def load(job: Job) -> Work:
    stored = dict(np.load(Path(job["folder"], "batches.npz")))
    with computing_in(job["precision"]):
        model = keras.saving.load_model(Path(job["folder"], "model.keras"))
    model.compile(FusedAdam(1e-3))

    def parse(batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        ids = {side: tf.io.parse_tensor(one, tf.int32) for side, one in batch.items()}
        return {side: tf.ensure_shape(one, [None, None]) for side, one in ids.items()}

    def train(numbers: list[int]) -> list[float]:
        sides = {
            side: [tf.io.serialize_tensor(stored[f"{side}{number}"]) for number in numbers]
            for side in ("source", "target")
        }
        batches = tf.data.Dataset.from_tensor_slices(sides).map(parse)
        # Closing an autotuned iterator can wait for a thread whose sleep doubles each time, and so
        # make a pass of 1.8 s take 2.56.
        options = tf.data.Options()
        options.autotune.enabled = False
        return model.fit(batches.with_options(options), verbose=0).history["loss"]

    return train


if __name__ == "__main__":
    measure(load)
