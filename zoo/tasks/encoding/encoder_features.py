"""How a task uses its encoder: trained along with it, or frozen and read at some layers."""

from collections.abc import Mapping
from typing import Any, Literal

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Encoded, Encoder
from zoo.architectures.interfaces import mean_state
from zoo.layers.composite import CompositeLayer
from zoo.layers.computed_once import ComputedOnce
from zoo.layers.tuned_blocks import Tuning
from zoo_io.errors import InputError
from zoo_io.options import Options, unknown

NAMES = ("fine-tune", "probe", "last", "last-four", "mix")


class EncoderFeatureOptions(Options):
    features: Literal["fine-tune", "probe", "last", "last-four", "mix"] | int | None = None
    freeze_embeddings: bool = False
    freeze_layers: pydantic.NonNegativeInt = 0  # the lowest ones, and with them the embeddings

    @pydantic.field_validator("features", mode="before")
    @classmethod
    def _a_name_or_a_layer(cls, value: Any) -> Any:
        if not (value is None or value in NAMES or type(value) is int):
            raise ValueError(f"{unknown('choice', value, NAMES)} Or give a layer's number.")
        return value


def fine_tuning_by_default(encoder: Encoder, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a task's options, with `features` filled in for a pretrained encoder."""
    if not encoder.shows_layers:
        check_closed_encoder(options)
    unset = encoder.brought is not None and options.get("features") is None
    return {**options, "features": "fine-tune"} if unset else dict(options)


def check_closed_encoder(options: Mapping[str, Any]) -> None:
    if options.get("features") not in (None, "fine-tune", "probe", "last") or options.get(
        "freeze_layers"
    ):
        raise InputError(
            "a KerasHub backbone shows only its last layer. Fine-tune it whole, or give it the "
            "`features` last or probe."
        )


def check_layer(features: Any, layers: int) -> None:
    if isinstance(features, int) and not -layers <= features <= layers:
        raise InputError(
            f"features: there is no layer {features}. Give 1 to {layers}, or 0 for the embeddings."
        )


def check_freeze_layers(count: int, layers: int) -> None:
    if count > layers:
        raise InputError(f"freeze_layers: this encoder has only {layers} layers.")


class LayerMix(keras.layers.Layer):
    """y = γ Σ softmax(s)ₗ norm(xₗ), with s and γ learnt (Peters et al. 2018)."""

    def build(self, input_shape: tuple[int, ...]) -> None:
        self.scores = self.add_weight(input_shape[-1:], "zeros", name="scores")
        self.gain = self.add_weight((), "ones", name="gain")

    def call(self, layers: tf.Tensor) -> tf.Tensor:
        """[batch, time, width, layer] -> [batch, time, width]."""
        mean, variance = tf.nn.moments(layers, [2], keepdims=True)
        standard = (layers - mean) * tf.math.rsqrt(variance + 1e-5)
        return self.gain * tf.reduce_sum(standard * tf.nn.softmax(self.scores), axis=-1)


class EncoderFeatures(CompositeLayer):
    """Frozen features are one layer's states, the last four side by side, or a learnt mix.

    A `probe` reads the frozen encoder's own output.
    """

    def __init__(self, options: EncoderFeatureOptions) -> None:
        super().__init__()
        self.choice, self.freeze_embeddings = options.features, options.freeze_embeddings
        self.freeze_layers = options.freeze_layers
        self.frozen = self.choice not in (None, "fine-tune")
        self.mix = LayerMix() if self.choice == "mix" else None
        # Hidden tokens make a text another one in each epoch.
        self.memory = None if getattr(options, "token_dropout", 0) else ComputedOnce()
        self.built = True

    def fine_tuning_rate(self, encoder: Encoder) -> float | None:
        is_tuned = self.choice == "fine-tune"
        return encoder.RATE_TIMES_WIDTH / encoder.options.width if is_tuned else None

    def freeze(self, encoder: Encoder, embedder: keras.Layer) -> None:
        """Stop the frozen layers from training. Their weights must exist already."""
        if self.freeze_layers:
            check_freeze_layers(self.freeze_layers, encoder.options.layers)
        encoder.reads_from(embedder)
        is_tuned = self.choice == "fine-tune"
        encoder.tuning = Tuning(self.freeze_layers, self.memory) if is_tuned else None
        if self.frozen:
            encoder.trainable = False
        for layer in encoder.lower_layers(self.freeze_layers) if self.freeze_layers else ():
            layer.trainable = False
        if self.frozen or self.freeze_embeddings or self.freeze_layers:
            embedder.trainable = False

    def check_frozen(self, encoder: Encoder) -> None:
        if self.frozen and encoder.trainable_weights:
            raise InputError(
                f"with features={self.choice!r} no gradient reaches the encoder. Set its "
                "`trainable` to False again, or make the model without `features`."
            )

    def read(
        self,
        encoder: Encoder,
        vectors: tf.Tensor,
        mask: tf.Tensor,
        training: bool,
        positions: tf.Tensor | None = None,
    ) -> Encoded:
        if not self.frozen:
            return _encoded(encoder, vectors, mask, positions, training)
        if not (training and self.memory and encoder.shows_layers):
            encoded = _encoded(encoder, vectors, mask, positions, False)
            states = self._chosen(encoded, vectors)
            if self.mix is not None:
                states = self._mixed(states, len(encoded.layers) or 1)
            return encoded._replace(states=states, summary=mean_state(states, mask))

        def compute(rows: tf.Tensor) -> tf.Tensor:
            own_vectors, own_mask = tf.gather(vectors, rows), tf.gather(mask, rows)
            own_positions = None if positions is None else tf.gather(positions, rows)
            encoded = _encoded(encoder, own_vectors, own_mask, own_positions, False)
            return self._chosen(encoded, own_vectors)

        states = self.memory(compute, vectors, mask)
        if self.mix is not None:
            states = self._mixed(states, self.mix.scores.shape[0])
        return Encoded(states, mask, mean_state(states, mask))

    def _chosen(self, encoded: Encoded, vectors: tf.Tensor) -> tf.Tensor:
        """Return the states of the chosen layers side by side, without a gradient."""
        layers = [tf.stop_gradient(layer) for layer in encoded.layers or [encoded.states]]
        check_layer(self.choice, len(layers))
        if self.choice in ("mix", "last-four"):
            return tf.concat(layers if self.choice == "mix" else layers[-4:], axis=-1)
        if self.choice == "probe":
            return tf.stop_gradient(encoded.states)
        return [vectors, *layers][self.choice if isinstance(self.choice, int) else -1]

    def _mixed(self, side_by_side: tf.Tensor, layers: int) -> tf.Tensor:
        assert self.mix is not None
        return self.mix(tf.stack(tf.split(side_by_side, layers, -1), axis=-1))


def _encoded(
    encoder: Encoder,
    vectors: tf.Tensor,
    mask: tf.Tensor,
    positions: tf.Tensor | None,
    training: bool,
) -> Encoded:
    if positions is None:
        return encoder.encode(vectors, mask, training)
    return encoder.encode_at(vectors, mask, positions, training)
