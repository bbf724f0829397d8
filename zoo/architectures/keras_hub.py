"""KerasHub's text encoders, such as ALBERT, DeBERTa and ELECTRA, behind the zoo's interface."""

import weakref
from collections.abc import Mapping
from typing import Any, Self

import keras
import keras_hub
import tensorflow as tf

from zoo.architectures.interfaces import Encoded, Encoder, mean_state
from zoo.pretrained import Brought
from zoo.private_apis import nested_layers
from zoo.text.keras_hub import KerasHubTokenizer
from zoo_io.errors import InputError
from zoo_io.options import Count, Options

NEEDED_INPUTS = {"token_ids", "padding_mask"}
REMEDY = "Choose an encoder of text, such as ALBERT, DeBERTa or ELECTRA."


class KerasHubOptions(Options):
    """What the backbone is. None of it can be set."""

    backbone: str
    width: Count


class IdPasser(keras.layers.Layer):
    """Stands where an embedder does, for a backbone that embeds its own ids.

    ids, segments [batch, time] -> [batch, time, 2], in float32, which holds such numbers exactly.
    """

    def __init__(self, table: keras.Layer | None) -> None:
        super().__init__(dtype="float32")
        self._table: Any = table and weakref.ref(table)  # Its weights stay the backbone's.
        self.built = True

    @property
    def trainable(self) -> bool:
        """Whether the backbone's token embeddings learn."""
        return bool(self._table and self._table().trainable)

    @trainable.setter
    def trainable(self, value: bool) -> None:
        if self._table:
            self._table().trainable = value

    def call(self, ids: tf.Tensor, segments: tf.Tensor | None = None) -> tf.Tensor:
        segments = tf.zeros_like(ids) if segments is None else tf.maximum(segments, 0)
        return tf.cast(tf.stack([ids, segments], axis=-1), tf.float32)


@keras.saving.register_keras_serializable("zoo", "encoder:keras_hub")
class KerasHubEncoder(Encoder):
    """states = backbone(ids, segments, mask). Its summary is the mean of the states.

    A backbone shows neither its inner layers nor its attention, and exports only in float32.
    """

    Options = KerasHubOptions
    shows_layers = False

    def __init__(self, backbone: keras.Model, **kwargs: Any) -> None:
        inputs = set(backbone.input) if isinstance(backbone.input, Mapping) else set()
        if inputs - {"segment_ids"} != NEEDED_INPUTS:
            raise InputError(
                f"{type(backbone).__name__} does not read just token_ids and a padding_mask. "
                f"{REMEDY}"
            )
        writers = keras_hub.models.CausalLM.__subclasses__()
        if any(type(backbone) is writer.backbone_cls for writer in writers):
            raise InputError(f"{type(backbone).__name__} reads only from left to right. {REMEDY}")
        width = _states(backbone.output).shape[-1]
        super().__init__(backbone=type(backbone).__name__, width=width, **kwargs)
        self.backbone, self.autocast, self.built = backbone, False, True

    @classmethod
    def bringing(cls, backbone: keras.Model, tokenizer: Any, source: str) -> Self:
        """Return the encoder, with the tokenizer in `brought` as after `from_pretrained`."""
        encoder = cls(backbone)
        if not isinstance(tokenizer, keras_hub.tokenizers.Tokenizer):
            raise InputError(
                "a KerasHub backbone needs its own tokenizer, such as "
                "keras_hub.tokenizers.Tokenizer.from_preset(preset)."
            )
        own = KerasHubTokenizer(tokenizer)
        table = backbone.token_embedding
        if table is not None and own.size > table.input_dim:
            raise InputError(
                f"the tokenizer has {own.size:,} ids, and the backbone only {table.input_dim:,}. "
                "Give the tokenizer that it was trained with."
            )
        encoder.brought = Brought(source, own, encoder.make_embedder(own.size), {})
        return encoder

    def make_embedder(self, vocabulary_size: int) -> Any:
        return IdPasser(self.backbone.token_embedding)

    @property
    def embedding_width(self) -> int:
        return 2

    @property
    def max_positions(self) -> int | None:
        return getattr(self.backbone, "max_sequence_length", None)

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        ids, segments = tf.unstack(tf.cast(vectors, tf.int32), 2, axis=-1)
        inputs = {"token_ids": ids, "padding_mask": tf.cast(mask, tf.int32)}
        if "segment_ids" in self.backbone.input:
            inputs["segment_ids"] = tf.minimum(
                segments, getattr(self.backbone, "num_segments", 2) - 1
            )
        states = tf.cast(_states(self.backbone(inputs, training=training)), self.compute_dtype)
        return Encoded(states, mask, mean_state(states, mask))

    def get_config(self) -> dict[str, Any]:
        """As every layer here, a loaded backbone computes in the global dtype policy."""
        backbone = keras.saving.serialize_keras_object(self.backbone)
        backbone["config"].pop("dtype", None)
        adapted = [layer for layer in nested_layers(self) if getattr(layer, "lora_enabled", False)]
        names = sorted({layer.name for layer in adapted})
        lora = {"rank": adapted[0].lora_rank, "target_layer_names": names} if adapted else None
        own = {"name": self.name, "trainable": self.trainable, "backbone": backbone, "lora": lora}
        return own | self.provenance

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        options = {**config, "backbone": keras.saving.deserialize_keras_object(config["backbone"])}
        if lora := options.pop("lora"):
            options["backbone"].enable_lora(**lora)
        return super().from_config(options)


def _states(outputs: Any) -> Any:
    return outputs["sequence_output"] if isinstance(outputs, Mapping) else outputs


def as_encoder(encoder: Any, tokenizer: Any) -> tuple[Encoder, Any]:
    """Return a KerasHub backbone as an encoder that brings its tokenizer; others stay."""
    if isinstance(encoder, keras_hub.models.Backbone):
        return KerasHubEncoder.bringing(encoder, tokenizer, encoder.name), None
    if not isinstance(encoder, Encoder):
        raise InputError(
            f"a {type(encoder).__name__} is no encoder. Give one such as "
            "zoo.Encoder.from_pretrained(name), or a KerasHub backbone with its tokenizer."
        )
    if isinstance(tokenizer, keras_hub.tokenizers.Tokenizer):
        tokenizer = KerasHubTokenizer(tokenizer)
    return encoder, tokenizer
