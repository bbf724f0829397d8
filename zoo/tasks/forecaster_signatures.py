"""A forecaster as functions from the data's own units, for the Keras model and its export alike."""

from typing import Any

import numpy as np
import tensorflow as tf

from zoo.export.savedmodel import Signature, last_steps, traced
from zoo.tasks.generator_signatures import Outputs, attention_outputs


class ForecasterSignatures:
    """Each public attribute is a `tf.function` that is traced once, on first use."""

    def __init__(self, model: Any) -> None:
        self._model, history = model, tf.TensorSpec([None, None, len(model.series)])
        self.serving_default = traced(self._forecast, history=history)
        self.attention = traced(self._attention, history=history)

    def for_export(self) -> dict[str, Signature]:
        model = self._model
        noise = np.random.default_rng(0).normal(size=[2, model.window, len(model.series)])
        example = {"history": np.float32(model.mean + noise * model.deviation)}
        signatures = {"serving_default": Signature(self.serving_default, example)}
        if self.attention.get_concrete_function().structured_outputs:
            signatures["attention"] = Signature(self.attention, example)
        return signatures

    def _forecast(self, history: tf.Tensor) -> Outputs:
        return {"forecast": self._model.write(last_steps(history, self._model.options.history))}

    def _attention(self, history: tf.Tensor) -> Outputs:
        """A patch is named by its last step. Series that are read apart give their mean."""
        model, options, batch = self._model, self._model.options, tf.shape(history)[0]
        forecast = self.serving_default(history)["forecast"]
        window = tf.concat([last_steps(history, options.history), forecast], 1)
        encoded, decoded, _ = model.teach(window, training=False)

        def named(first: int, count: int) -> tf.Tensor:
            ends = (min(options.patch * n, options.horizon) for n in range(first, first + count))
            return tf.tile([[f"t{end:+}" if end else "t" for end in ends]], [batch, 1])

        def outputs(kind: str, layers: Any, queries: tf.Tensor, keys: tf.Tensor) -> Outputs:
            rows = [batch, len(model.series) // model.together]
            split = (tf.reshape(one, tf.concat([rows, tf.shape(one)[1:]], 0)) for one in layers)
            return attention_outputs(kind, [tf.reduce_mean(one, 1) for one in split], queries, keys)

        past = named(1 - model.read_patches, model.read_patches)
        future = named(1, model.written_patches)
        return {
            **outputs("encoder", encoded.weights, past, past),
            **outputs("decoder", decoded.weights, future, named(0, model.written_patches)),
            **outputs("cross", decoded.cross_weights.get("source", ()), future, past),
        }
