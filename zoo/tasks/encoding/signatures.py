"""A task without a decoder as functions from raw text, for the Keras model and its export alike."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from zoo.architectures import Encoded
from zoo.data.batching import padded
from zoo.data.features import example_features, feature_specs
from zoo.export.savedmodel import IDS, TEXTS, Signature, example_texts, traced
from zoo.text.words import sentence_positions
from zoo.xla import compiled, in_buckets, padded_to

if TYPE_CHECKING:
    from zoo.tasks.encoding.task import EncoderTask

Outputs = dict[str, tf.Tensor]


class EncoderSignatures:
    """Each public attribute is a `tf.function` that is traced once, on first use."""

    training = False

    def __init__(self, model: "EncoderTask", xla: bool = False) -> None:
        self._model = model
        self._inputs = {field.name: TEXTS for field in model.options.text_fields}
        # The signatures share these, which keeps an export small and quick to write and load.
        self.feed = traced(self._feed, **self._inputs)
        self.encode_layers = self.encode = traced(self._encode, ids=IDS, segments=IDS)
        if xla:
            self.encode = traced(self._encode_compiled, ids=IDS, segments=IDS)

        self.tokenize = traced(self._tokenize, text=TEXTS)
        self.tokenize_all = self.tokenize
        if model.takes_pairs:
            self.tokenize_all = traced(self._tokenize, **self._inputs)
        served = self._inputs | feature_specs(model.feature_columns)
        self.serving_default = traced(lambda *inputs: model.serve(self, *inputs), **served)
        self.read_out = traced(self._read_out, **served)
        self.attention = traced(self._attention, **self._inputs)

    @functools.cached_property
    def has_attention(self) -> bool:
        return bool(self.encode_layers.get_concrete_function().structured_outputs.weights)

    def served_example(self) -> Signature:
        """Return `serving_default`, with the inputs on which an export is checked."""
        tokenizer = self._model.tokenizer
        text = example_texts(tokenizer)
        if tokenizer.mask_id is not None:
            text = tf.strings.join([text, tokenizer.vocabulary[tokenizer.mask_id]], " ")
        example = dict(zip(self._inputs, (text, text[::-1]), strict=False))
        features = example_features(self._model.feature_columns, len(text))
        return Signature(self.serving_default, example | features)

    def for_export(self) -> dict[str, Signature]:
        served = self.served_example()
        example = {name: served.example[name] for name in self._inputs}
        signatures = {
            "serving_default": served,
            "tokenize": Signature(self.tokenize, {"text": next(iter(example.values()))}),
        }
        if self._model.takes_pairs:
            signatures["tokenize_pair"] = Signature(self.tokenize_all, example)
        if self.has_attention:
            signatures["attention"] = Signature(self.attention, example)
        return signatures

    def _padded(self, framed: Mapping[str, Any]) -> Outputs:
        return {name: padded(framed[name], value) for name, value in self._model.padding.items()}

    def _feed(self, *texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        batch = self._padded(self._model.frame(*map(self._model.pieces, texts)))
        return batch["ids"], batch["segments"]

    def _encode(self, ids: tf.Tensor, segments: tf.Tensor) -> Encoded:
        return self._model.encode({"ids": ids, "segments": segments}, self.training)

    def _encode_compiled(self, ids: tf.Tensor, segments: tf.Tensor) -> Encoded:
        """Encode under XLA, which leaves out each layer's states and attention."""
        batch, time, mask = tf.shape(ids)[0], tf.shape(ids)[1], segments >= 0

        def last_layer(*rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            encoded = self._encode(*rows)
            return encoded.states, encoded.summary

        def read(*rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            states, summary = compiled(last_layer)(*rows)
            return padded_to(states[:, :time], time, 1), summary

        like = self.encode_layers.get_concrete_function().structured_outputs
        nothing = [
            tf.zeros([batch, time, like.states.shape[-1]]),
            tf.zeros([batch, like.summary.shape[-1]]),
        ]
        padding = [self._model.padding[name] for name in ("ids", "segments")]
        lengths = tf.math.count_nonzero(mask, 1, dtype=tf.int32)
        states, summary = in_buckets(read, [ids, segments], padding, lengths, nothing)
        return Encoded(states, mask, summary)

    def _read_out(self, *inputs: tf.Tensor) -> Outputs:
        if self._model.readout is None:
            raise TypeError("Only a task with a TextReadout gives logits for a whole text.")
        return self._model.readout.read_out(self, *inputs)._asdict()

    def _tokenize(self, *texts: tf.Tensor) -> Outputs:
        framed = self._model.tokenized(*texts)
        length = tf.cast(framed["ids"].row_lengths(), tf.int32)
        return {"ids": self._padded(framed)["ids"], "length": length, "cut": framed["cut"]}

    def _attention(self, *texts: tf.Tensor) -> Outputs:
        ids, segments = self.feed(*texts)
        if self._model.readout is not None:
            ids, segments = self._model.readout.attention_input(self, ids, segments)
        encoded = self.encode_layers(ids, segments)
        tokens = tf.gather(tf.constant(self._model.tokenizer.vocabulary), ids)
        tokens = tf.where(encoded.mask, tokens, "")
        weights = tf.cast(tf.stack(encoded.weights, axis=1), tf.float32)
        weights = tf.where(encoded.mask[:, None, None, :, None], weights, 0.0)
        outputs = {"encoder_weights": weights, "encoder_queries": tokens, "encoder_keys": tokens}
        if self._model.encoder.reads_sentences:
            starts = sentence_positions(self._model.tokenizer, ids) == 0
            outputs["encoder_sentences"] = tf.cumsum(tf.cast(starts, tf.int32), 1) - 1
        return outputs


class DirectCalls(EncoderSignatures):
    """What `serve` needs, without tracing: `model(texts)` may be training, and may add losses."""

    def __init__(self, model: "EncoderTask", training: bool) -> None:
        self._model, self.training = model, training
        self.feed, self.encode = self._feed, self._encode
