"""What the tasks without a decoder share: reading a text or a pair with one encoder."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import keras
import numpy as np
import tensorflow as tf

from zoo.architectures import Encoded, Encoder
from zoo.architectures.interfaces import SequenceLayer
from zoo.architectures.keras_hub import as_encoder
from zoo.data.features import feature_fields
from zoo.data.fields import Field, as_columns
from zoo.data.too_long import warn_of_cuts
from zoo.engine.predicting import stacked
from zoo.engine.task import Task, describe_layer
from zoo.export.savedmodel import Signature
from zoo.pretrained.brought import Brought, weight_name
from zoo.tasks.encoding import framing, portable
from zoo.tasks.encoding.encoder_features import EncoderFeatures
from zoo.tasks.encoding.options import EncoderTaskOptions, WholeTextOptions
from zoo.tasks.encoding.parts import tokenizer_and_embedder
from zoo.tasks.encoding.readout import ReadOut, TextReadout
from zoo.tasks.encoding.signatures import DirectCalls, EncoderSignatures, Outputs
from zoo.text import Tokenizer
from zoo.text.words import sentence_positions
from zoo_io.defaults import Precision
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import by_row, map_by_length
from zoo_io.features import FeatureColumn, feature_inputs

CHARACTERS_PER_TOKEN = 4  # about; batches are limited in characters

Batch = dict[str, tf.Tensor]


class EncoderTask(Task):
    """A subclass adds its head, calls `finish`, and defines its batches, its loss and `serve`.

    A task that gives one answer for a whole text takes a `TextReadout` as its `readout`.

    A batch has `ids` and `segments` [batch, time]. Segments are 0 or 1, and -1 at padding: the
    ids cannot tell, since a text may spell the padding token.
    """

    Options: ClassVar[type[EncoderTaskOptions]] = EncoderTaskOptions
    HEAD: ClassVar[str | None] = None  # the kind of a checkpoint's head that it can take over
    ANSWER: ClassVar[Field | None] = None  # the last field of a training example
    LABEL_SMOOTHING = 0.0
    FORMAT_1: ClassVar[Mapping[str, Any]] = {"second_segment": 1}

    options: EncoderTaskOptions
    readout: TextReadout | None = None

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        *,
        name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name)
        encoder, tokenizer = as_encoder(encoder, tokenizer)
        brought = encoder.brought
        if brought and self.HEAD and brought.has_head(self.HEAD, options.get("labels", ())):
            trained_with = brought.head_options.get(self.HEAD, {})
            if all(options.get(key, value) == value for key, value in trained_with.items()):
                options = {**trained_with, **options}
        self.options = self.Options.for_encoder(encoder, options)
        self.encoder, self.features = encoder, EncoderFeatures(self.options)
        self.tokenizer, self.embedder = tokenizer_and_embedder(encoder, tokenizer)
        self.sentence_pooling = framing.sentence_pooling(
            self.tokenizer, self.options.sentence_options
        )

    @classmethod
    def can_take_over(cls, layer: SequenceLayer) -> bool:
        brought = layer.brought if isinstance(layer, Encoder) else None
        return brought is not None and cls.HEAD in brought.heads

    @classmethod
    def from_pretrained_layer(cls, layer: SequenceLayer, pairs: bool = False) -> Self:
        options: dict[str, Any] = {"pairs": True} if pairs else {}
        if not issubclass(cls.Options, WholeTextOptions):  # Those read on, in windows.
            options["max_length"] = layer.max_positions or 512
        return cls(cast(Encoder, layer), **options)

    def finish(self) -> None:
        """Make every weight, in the strategy's scope if there is one, and load what was brought."""
        ids = tf.zeros([1, 2], tf.int32)
        states = self.encoder(self.embedder(ids))
        if self.sentence_pooling is not None:
            self.sentence_pooling(states, ids == 0)
        features = tf.zeros([1, sum(column.width for column in self.feature_columns)])
        self({"ids": ids, "segments": ids, "features": features})
        self.features.freeze(self.encoder, self.embedder)
        if (brought := self.encoder.brought) is not None:
            brought = self.readout.fitting(brought) if self.readout else brought
            # Nobody expects a head of a sentence encoder or in a probe, nor uses their pooler.
            is_plain = self.sentence_pooling is None and self.options.features != "probe"
            expected = () if is_plain else ("pooler", self.HEAD or "head")
            brought.fill(self._sentence_layers() | self.heads(), self.labels, expected)

    def _sentence_layers(self) -> dict[str, keras.Layer]:
        return {} if self.sentence_pooling is None else {"sentence": self.sentence_pooling}

    def update_options(self, **values: Any) -> None:
        """Set options that the training data decides."""
        self.options = self.options.model_copy(update=values)
        self.__dict__.pop("_signatures", None)  # Their graphs hold the earlier values.
        self.graph_version += 1

    # What it reads and gives.

    @property
    def feature_columns(self) -> tuple[FeatureColumn, ...]:
        return self.options.feature_columns if isinstance(self.options, WholeTextOptions) else ()

    @property
    def input_fields(self) -> tuple[Field, ...]:
        return *self.options.text_fields, *feature_fields(self.feature_columns)

    @property
    def fields(self) -> tuple[Field, ...]:
        return (*self.input_fields, self.ANSWER) if self.ANSWER else self.input_fields

    @property
    def takes_pairs(self) -> bool:
        return len(self.options.text_fields) == 2

    @property
    def max_length(self) -> int:
        """The most tokens of a text or pair that are read. The rest is cut off."""
        return self.options.longest_text(self.encoder)

    @property
    def window(self) -> int:
        """The most tokens that the encoder reads at once."""
        return self.options.longest_window(self.encoder)

    def heads(self) -> dict[str, keras.Layer]:
        """Return the layers that a checkpoint may have weights for, by `Brought`'s kinds."""
        return self.readout.heads() if self.readout else {}

    def serve(self, shared: EncoderSignatures, *inputs: tf.Tensor) -> Outputs:
        """Return the outputs of `serving_default`, given a tensor for each of `input_fields`."""
        raise NotImplementedError

    def serve_ids(self, batch: Batch) -> Outputs:
        """Return the outputs of an ONNX or LiteRT model. Each row of the batch is one window."""
        raise NotImplementedError

    def reading(self) -> dict[str, Any]:
        """Say how `zoo_io.runtimes` gets from text to windows, and on to `serve`'s outputs."""
        raise NotImplementedError

    # Text to states.

    def pieces(self, text: tf.Tensor) -> tf.RaggedTensor:
        return framing.prompted_ids(self.tokenizer, text, self.options.sentence_options)

    def frame(self, *sides: tf.RaggedTensor, limit: int | None = None) -> dict[str, Any]:
        """Return ragged `ids` and `segments` with the special tokens, and which rows were `cut`."""
        return framing.frame(self.tokenizer, sides, limit or self.max_length)

    def tokenized(self, *texts: tf.Tensor) -> dict[str, Any]:
        """Return what the `tokenize` signature shows."""
        return self.frame(*map(self.pieces, texts))

    @property
    def padding(self) -> dict[str, int]:
        return {"ids": self.tokenizer.pad_id, "segments": -1}

    def encode(self, batch: Batch, training: bool = False) -> Encoded:
        """Padded `ids` and `segments` to states, with every layer's states and attention."""
        segments = batch["segments"] if self.options.second_segment else None
        vectors = self.embedder(batch["ids"], segments)
        mask = batch["segments"] >= 0
        positions = batch.get("positions")
        if self.encoder.reads_sentences:
            positions = sentence_positions(self.tokenizer, batch["ids"])
        return self.features.read(self.encoder, vectors, mask, training, positions)

    def call_on_batch(self, batch: Batch, training: bool = False) -> tf.Tensor:
        """A batch -> the readout's logits [batch, output], or without one the encoder's states."""
        if self.readout is None:
            return self.encode(batch, training).states
        return self.readout.logits(batch, training)

    # Training.

    @property
    def fine_tuning_rate(self) -> float | None:
        return self.features.fine_tuning_rate(self.encoder)

    def check_trainable(self) -> None:
        self.features.check_frozen(self.encoder)

    def fresh_weights(self) -> list[keras.Variable]:
        return self.readout.fresh_weights() if self.readout else []

    def feature_weights(self) -> list[keras.Variable]:
        head = self.feature_head if self.readout else None
        return [] if head is None else head.offset.trainable_weights

    def passes(self, batch: Batch) -> int | tf.Tensor:
        """Take a batch of long texts, which exceeds its tokens, in more parts to save memory."""
        if "passes" not in batch:
            return super().passes(batch)
        needed = self.accumulation_steps * tf.reduce_max(tf.pad(batch["passes"], [[0, 1]]))
        return tf.maximum(tf.minimum(needed, tf.size(batch["passes"])), 1)

    def as_pretrained(self, source: str) -> Brought:
        # A head is of no use without the frozen layers or the feature columns that it read.
        own = {} if self.features.frozen or self.feature_columns else self.heads()
        heads = {
            kind: {weight_name(weight): weight.numpy() for weight in layer.weights}
            for kind, layer in (
                self.encoder.summary_layers() | self._sentence_layers() | own
            ).items()
        }
        return Brought(
            source,
            self.tokenizer,
            self.embedder,
            heads,
            self.labels,
            second_segment=self.options.second_segment,
            window=self.window,
            head_options={self.HEAD: self.options.head_options} if self.HEAD else {},
            sentence=self.options.sentence_options,
        )

    # Use.

    @functools.cached_property
    def _signatures(self) -> EncoderSignatures:
        return EncoderSignatures(self)

    def shared_signatures(self, xla: bool) -> EncoderSignatures:
        """Return the traced functions of which an export's signatures are made."""
        return EncoderSignatures(self, xla) if xla else self._signatures

    def signatures(self, xla: bool = False) -> dict[str, Signature]:
        return self.shared_signatures(xla).for_export()

    @property
    def reads_first_state_only(self) -> bool:
        # A user's own task may read more than its readout does.
        is_own = type(self).__module__.startswith("zoo.")
        return is_own and self.readout is not None and self.readout.reads_first_state_only

    def attention(self, texts: Iterable[Any]) -> AttentionMaps:
        """Return the tokens and attention weights of each text or pair, which a notebook draws."""
        if not self._signatures.has_attention:
            raise InputError("this model's encoder has no attention to show.")
        columns = self._input_columns(texts)[: len(self.options.text_fields)]
        return AttentionMaps.from_signature(self._signatures.attention(*columns))

    def served(self, texts: Iterable[Any]) -> list[dict[str, Any]]:
        """Return `serving_default`'s outputs for each text, or each tuple of `input_fields`."""
        columns = self._input_columns(texts)
        sides = columns[: len(self.options.text_fields)]
        warn_of_cuts(self._signatures.tokenize_all(*sides)["cut"].numpy(), self.max_length)
        return self._by_length(self._signatures.serving_default, columns)

    def read_out(self, texts: Iterable[Any]) -> ReadOut:
        """Return what the `readout` makes of each text, or of each tuple of `input_fields`."""
        rows = self._by_length(self._signatures.read_out, self._input_columns(texts))
        return ReadOut(*(np.array([row[name] for row in rows]) for name in ReadOut._fields))

    def predictions(self, inputs: list[Any]) -> Any:
        return stacked(self.served(inputs), self.PREDICTION)

    def call_on_inputs(self, inputs: list[tf.Tensor], training: bool) -> Any:
        outputs = self.serve(DirectCalls(self, training), *inputs)
        return outputs[self.PREDICTION] if self.PREDICTION else outputs

    def input_arrays(self, inputs: list[Any]) -> list[np.ndarray]:
        return self._arrays(as_columns(self.input_fields, inputs))

    def _input_columns(self, texts: Any) -> list[list[Any]]:
        return as_columns(self.input_fields, self.inputs_of(texts))

    def _arrays(self, columns: list[list[Any]]) -> list[np.ndarray]:
        sides = columns[: len(self.options.text_fields)]
        features = feature_inputs(self.feature_columns, columns[len(sides) :])
        return [*(np.array(side, object) for side in sides), *features.values()]

    def _by_length(self, function: Any, columns: list[list[Any]]) -> list[dict[str, Any]]:
        """Call a function of all `input_fields` on batches of about equally long texts."""
        sides, inputs = columns[: len(self.options.text_fields)], self._arrays(columns)
        # Characters are a rough guide to tokens, and a fifth of a batch would be padding.
        tokens = self._signatures.tokenize_all(*sides)["length"].numpy()
        lengths = (CHARACTERS_PER_TOKEN * tokens).tolist()

        def serve(rows: list[int]) -> list[dict[str, Any]]:
            return by_row(function(*(column[rows] for column in inputs)))

        return map_by_length(serve, range(len(lengths)), lengths.__getitem__)

    # Saving.

    def check_portable(self) -> None:
        portable.check_portable(self)

    def write_portable(self, format: str, precision: Precision, folder: Path) -> dict[str, Any]:
        return portable.write_portable(self, format, precision, folder)

    def description(self) -> dict[str, Any]:
        limits = {"max_length": self.max_length}
        if self.readout is not None:
            limits |= {"window": self.window, "long_text_window": self.readout.long_text_window}
        return {
            "task": self.TASK,
            "architecture": {"encoder": describe_layer(self.encoder)},
            "features": self.options.features,
            "labels": list(self.labels) or None,
            "pairs": self.takes_pairs,
            "feature_columns": [column.model_dump(mode="json") for column in self.feature_columns],
            "limits": limits,
        }

    def parts(self) -> dict[str, keras.Layer]:
        return {"encoder": self.encoder, "tokenizer": self.tokenizer}
