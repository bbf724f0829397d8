"""A forecaster as functions from the data's own units, for the Keras model and its export alike."""

from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from zoo.export.savedmodel import Signature, last_steps, traced
from zoo.tasks.decoding.signatures import Outputs, attention_outputs

if TYPE_CHECKING:
    from zoo.tasks.forecast.forecaster import Forecaster


def with_float32(function: Any) -> Any:
    """Wrap a `tf.function` of a float64 `history` as one that takes and returns float32."""

    def call(history: tf.Tensor) -> Outputs:
        outputs = function(tf.cast(history, tf.float64))
        return {
            name: tf.cast(output, tf.float32) if output.dtype == tf.float64 else output
            for name, output in outputs.items()
        }

    return traced(call, history=tf.TensorSpec(function.input_signature[0].shape))


class ForecasterSignatures:
    """Each public attribute is a `tf.function` that is traced once, on first use.

    `serving_default` and `attention` take float32, which cannot tell 250,000,005 from 250,000,000.
    """

    def __init__(self, model: "Forecaster") -> None:
        self._model, history = model, tf.TensorSpec([None, None, len(model.series)], tf.float64)
        self.forecast_float64 = traced(self._forecast, history=history)
        self.attention_float64 = traced(self._attention, history=history)
        self.serving_default = with_float32(self.forecast_float64)
        self.attention = with_float32(self.attention_float64)

    def for_export(self) -> dict[str, Signature]:
        model = self._model
        noise = np.random.default_rng(0).normal(size=[2, model.window, len(model.series)])
        history = model.mean + noise * model.deviation
        exact, rounded = {"history": history}, {"history": np.float32(history)}
        signatures = {
            "serving_default": Signature(self.serving_default, rounded),
            "forecast_float64": Signature(self.forecast_float64, exact),
        }
        if self.attention_float64.get_concrete_function().structured_outputs:
            signatures["attention"] = Signature(self.attention, rounded)
            signatures["attention_float64"] = Signature(self.attention_float64, exact)
        return signatures

    def _forecast(self, history: tf.Tensor) -> Outputs:
        return {"forecast": self._model.write(last_steps(history, self._model.options.history))}

    def _attention(self, history: tf.Tensor) -> Outputs:
        """A patch is named by its last step. Series that are read apart give their mean."""
        model, options, batch = self._model, self._model.options, tf.shape(history)[0]
        forecast = self.forecast_float64(history)["forecast"]
        window = tf.concat([last_steps(history, options.history), forecast], 1)
        encoded, decoded, _ = model.teach(window, training=False)

        def named(first: int, count: int) -> tf.Tensor:
            ends = (min(options.patch * n, options.horizon) for n in range(first, first + count))
            return tf.tile([[f"t{end:+}" if end else "t" for end in ends]], [batch, 1])

        def outputs(kind: str, layers: Any, queries: tf.Tensor, keys: tf.Tensor) -> Outputs:
            rows = [batch, len(model.series) // model.together]
            split = (
                tf.reshape(layer, tf.concat([rows, tf.shape(layer)[1:]], 0)) for layer in layers
            )
            return attention_outputs(
                kind, [tf.reduce_mean(layer, 1) for layer in split], queries, keys
            )

        past = named(1 - model.read_patches, model.read_patches)
        future = named(1, model.written_patches)
        return {
            **outputs("encoder", encoded.weights, past, past),
            **outputs("decoder", decoded.weights, future, named(0, model.written_patches)),
            **outputs("cross", decoded.cross_weights.get("source", ()), future, past),
        }
