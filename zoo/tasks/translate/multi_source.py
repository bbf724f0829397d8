"""Several sources to text: an encoder for each, and a decoder that attends to them all."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import keras
import numpy as np
import pydantic
import tensorflow as tf

from zoo.architectures import Decoded, Decoder, Encoded, Encoder
from zoo.data.epochs import Numbered
from zoo.data.examples import TABLES, from_columns, match_columns
from zoo.data.fields import Field
from zoo.data.too_long import LengthTally, warn_of_cuts
from zoo.engine.raw_calls import holds_text
from zoo.engine.task import describe_layer
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.source_embedders import ImageSource, SourceEmbedder, TextSource, VectorSource
from zoo.tasks.decoding.generator import Batch, Generator
from zoo.tasks.decoding.limits import describe_writing
from zoo.tasks.decoding.survey import SurveyedNumbered, WritingOptions
from zoo.tasks.translate.multi_source_signatures import MultiSourceSignatures
from zoo.text import Tokenizer
from zoo.text.words import framed
from zoo_io.errors import InputError
from zoo_io.exports.attention_maps import AttentionMaps
from zoo_io.exports.by_length import BATCH_SIZE
from zoo_io.images import check_memory
from zoo_io.tables.sources import Kind, Kinds, as_inputs, call_on_rows, fault_of, input_names

MEASURED = 1000  # examples
AT_ONCE = 256


class MultiSourceOptions(WritingOptions):
    sources: dict[str, Kind] = pydantic.Field(min_length=1)
    measures: dict[str, dict[str, Any]] = {}  # what the examples showed of each source
    exif_orientation: bool = True  # whether images are turned upright as their EXIF data says
    tie_embeddings: bool = True
    max_length: int = pydantic.Field(default=256, ge=2)


@keras.saving.register_keras_serializable("zoo")
class MultiSourceTranslator(Generator):
    """The decoder attends within each source, and then across them (Libovický and Helcl 2017).

    `sources` maps names to `text`, `image` or `vectors`. An example has a cell for each, in that
    order, and then the target. `examples` are measured for the size of images and the scale of
    vectors. Each source gets a new encoder like `encoder`. The other options are a translator's.
    """

    TASK = "translate"
    COMPILES = False
    FORMAT_1: ClassVar[dict[str, Any]] = {**Generator.FORMAT_1, "exif_orientation": False}
    Signatures = MultiSourceSignatures

    options: MultiSourceOptions
    _signatures: MultiSourceSignatures

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        tokenizer: Tokenizer,
        sources: Kinds,
        examples: Iterable[Sequence[Any]] = (),
        *,
        name: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(name=name)
        if encoder.brought is not None:
            raise InputError("several sources need a new encoder, not a pretrained one.")
        given = MultiSourceOptions.parse({"sources": dict(sources), **options})
        measures = given.measures or _measures(given, _listed(given.sources, examples))
        self.options = given.model_copy(update={"measures": measures})
        self.tokenizer = self.target_tokenizer = tokenizer
        limits = (given.max_length, encoder.max_positions, decoder.max_positions)
        self.max_length = min(limit for limit in limits if limit is not None)

        self.names = tuple(input_names(given.sources).values())
        self.embedders = [self._embedder(column, encoder.embedding_width) for column in sources]
        self.encoders: list[Encoder] = [
            type(encoder)(**encoder.options.model_dump()) for _ in sources
        ]
        self.decoder, decoder.attends_across = decoder, True
        shape = tokenizer.size, decoder.embedding_width
        self.target_embedder = TokenEmbedder(*shape)
        self.head = self.target_embedder if given.tie_embeddings else TokenEmbedder(*shape)

        # One pass makes every weight, in the strategy's scope if there is one.
        self(self.feed(self.example_inputs()) | {"target": tf.zeros([2, 2], tf.int32)})
        decoder.reads_from(self.target_embedder)
        for source_encoder, embedder in zip(self.encoders, self.embedders, strict=True):
            source_encoder.reads_from(embedder)
        if decoder.draws:
            raise InputError("hard attention to several sources cannot be trained by sampling.")

    def _embedder(self, column: str, width: int) -> SourceEmbedder:
        kind, measures = self.options.sources[column], self.options.measures.get(column, {})
        if kind == "text":
            return TextSource(self.tokenizer, width, self.max_length)
        if kind == "image":
            return ImageSource(width, **measures, exif_orientation=self.options.exif_orientation)
        return VectorSource(width, self.max_length, **measures)

    @property
    def fields(self) -> tuple[Field, ...]:
        return _fields_of(self.options.sources)

    # Inputs to batches.

    def _by_input(self, lists: Iterable[Sequence[Any]]) -> dict[str, Any]:
        named = zip(self.names, lists, strict=True)
        return {
            key: value
            for n, own in named
            for key, value in zip((n, f"{n}_length"), own, strict=False)
        }

    def input_specs(self) -> dict[str, tf.TensorSpec]:
        return self._by_input(embedder.specs() for embedder in self.embedders)

    def example_inputs(self) -> Batch:
        inputs = self._by_input(embedder.example() for embedder in self.embedders)
        return {name: tf.convert_to_tensor(value) for name, value in inputs.items()}

    @property
    def widths(self) -> dict[str, int]:
        measures = self.options.measures.items()
        return {column: len(own["mean"]) for column, own in measures if "mean" in own}

    def feed(self, inputs: Batch) -> Batch:
        """A signature's inputs -> what `read` takes, and whether each row was `cut`."""
        fed, cuts = {}, []
        for name, embedder in zip(self.names, self.embedders, strict=True):
            own = (inputs[key] for key in (name, f"{name}_length") if key in inputs)
            fed[name], fed[f"{name}_length"], cut = embedder.feed(*own)
            cuts.append(cut)
        return fed | {"cut": tf.reduce_any(cuts, 0)}

    def batches_of(self, examples: Iterable[Sequence[Any]], tokens: int) -> Numbered:
        """Return batches in memory. A token is a subword, a vector or a patch of an image."""
        examples, chunks, size = _readable(self.options.sources, list(examples), 1), [], 0
        kept: list[int] = []
        for start in range(0, len(examples), AT_ONCE):
            chunk, fitting = self._fields(examples[start : start + AT_ONCE])
            chunks.append(chunk)
            kept += (start + fitting).tolist()
            size += sum(field.flat_values.numpy().nbytes for field in chunks[-1].values())
            check_memory(size, "the examples")
        fields = {
            key: tf.concat([chunk[key] for chunk in chunks], 0) for key in (*self.names, "target")
        }
        left_out = sorted(set(range(len(examples))) - set(kept))
        first = examples[left_out[0]][-1][:40] if left_out else None
        LengthTally(self.max_length, len(examples), len(kept), 0, first).report()

        def take(rows: tf.Tensor, _: tf.Tensor) -> Batch:
            found = {key: tf.gather(field, rows) for key, field in fields.items()}
            batch = {name: found[name].to_tensor() for name in self.names}
            batch |= {f"{name}_length": found[name].row_lengths() for name in self.names}
            return batch | {"target": found["target"].to_tensor(self.tokenizer.pad_id)}

        lengths = [
            embedder.rows * embedder.columns
            if isinstance(embedder, ImageSource)
            else field.bounding_shape(1)
            for embedder, field in zip([*self.embedders, None], fields.values(), strict=True)
        ]
        sources = tf.add_n([fields[name].row_lengths() for name in self.names]).numpy()
        targets = fields["target"].row_lengths().numpy()
        size = tokens // max(1, *map(int, lengths))
        return SurveyedNumbered(sources, targets, size, take, np.array(kept))

    def _fields(self, examples: Sequence[Any]) -> tuple[dict[str, tf.RaggedTensor], np.ndarray]:
        """Return the ragged fields of the examples that fit in `max_length`, and their places."""
        fed = self._signatures.feed(as_inputs(self.options.sources, self.widths, examples))
        fields = {n: tf.RaggedTensor.from_tensor(fed[n], fed[f"{n}_length"]) for n in self.names}
        pieces = self.tokenizer.encode(tf.constant([example[-1] for example in examples]))
        fields["target"] = framed(self.tokenizer, pieces)
        fitting = np.flatnonzero(~fed["cut"] & (pieces.row_lengths() < self.max_length))
        return {key: tf.gather(field, fitting) for key, field in fields.items()}, fitting

    # Batches to probabilities.

    def read(self, batch: Batch, training: bool = False) -> dict[str, Encoded]:
        memories = {}
        for name, embedder, encoder in zip(self.names, self.embedders, self.encoders, strict=True):
            vectors, mask = embedder(batch[name], batch[f"{name}_length"])
            memories[name] = encoder.encode(vectors, mask, training)
        return memories

    def decode(
        self, memories: Mapping[str, Encoded], target: tf.Tensor, training: bool = False
    ) -> Decoded:
        return self.decoder(self.target_embedder(self.shifted(target)), memories, training=training)

    # Use. Where a translator takes texts, this takes a tuple of cells for each.

    def _answers(self, signature: Any, texts: Iterable[Any], *scalars: Any) -> list[dict[str, Any]]:
        return self._call(signature, self._checked(texts), *scalars)

    def _call(self, signature: Any, rows: Sequence[Any], *scalars: Any) -> list[dict[str, Any]]:
        def call(inputs: Batch) -> Batch:
            return signature(*inputs.values(), *scalars)

        return call_on_rows(call, self.options.sources, self.widths, rows)

    def attention(self, texts: Iterable[Any]) -> AttentionMaps:
        if not self._signatures.has_attention:
            raise InputError("this model has no attention to show. Choose a kind other than none.")
        kinds, rows = self.options.sources, self._checked(texts)
        found = self._signatures.attention(*as_inputs(kinds, self.widths, rows).values())
        maps = AttentionMaps.from_signature(found)
        return maps.with_images(kinds, rows, self.options.exif_orientation)

    def score(self, sources: Any, targets: Any = None) -> list[float]:
        kinds = self.options.sources
        examples = _readable(kinds, list(self.examples_of(sources, targets)), 1)
        scores: list[float] = []
        for start in range(0, len(examples), BATCH_SIZE):
            rows = examples[start : start + BATCH_SIZE]
            inputs = *as_inputs(kinds, self.widths, rows).values(), [row[-1] for row in rows]
            scores += self._signatures.score(*inputs)["score"].numpy().tolist()
        return scores

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(inputs, Mapping) or holds_text(inputs):
            raise InputError("a model of several sources is called on a batch. Use `predict`.")
        return super().__call__(inputs, *args, **kwargs)

    def _checked(self, texts: Iterable[Any]) -> list[Any]:
        inputs = self.inputs_of(texts)
        rows = _readable(self.options.sources, inputs if self.names[1:] else list(zip(inputs)), 0)
        found = self._call(self._signatures.tokenize, rows)
        warn_of_cuts((row["cut"] for row in found), self.max_length)
        return rows

    # Saving.

    def description(self) -> dict[str, Any]:
        sides = {"encoder": self.encoders[0], "decoder": self.decoder}
        return {
            "task": self.TASK,
            "architecture": {name: describe_layer(side) for name, side in sides.items()},
            "labels": None,
            "limits": {"max_length": self.max_length},
            "search": self.options.model_dump(include={"beam", "length_penalty"}),
            **describe_writing([self]),
            "sources": dict(self.options.sources),
            "widths": self.widths,
            "exif_orientation": self.options.exif_orientation,
        }

    def parts(self) -> dict[str, keras.Layer]:
        return {"encoder": self.encoders[0], "decoder": self.decoder, "tokenizer": self.tokenizer}


def _fields_of(kinds: Kinds) -> tuple[Field, ...]:
    names = input_names(kinds)
    sources = (Field(names[column], kind, column=column) for column, kind in kinds.items())
    return *sources, Field("target", "text", is_answer=True)


def _listed(kinds: Kinds, examples: Any) -> list[Any]:
    if not isinstance(examples, TABLES):
        return list(examples)
    fields = _fields_of(kinds)
    columns = match_columns(fields, fields, examples, {}).values()
    return from_columns(fields, [examples[name] for name in columns])


def _readable(kinds: Kinds, rows: list[Any], targets: int) -> list[Any]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes) or len(row) != len(kinds) + targets:
            wanted = ", ".join([*kinds, *["the target"] * targets])
            raise InputError(f"example {number}: expected a tuple of {wanted}.")
        for (column, kind), cell in zip(kinds.items(), row, strict=False):
            if fault := fault_of(kind, cell):
                raise InputError(f"example {number}, '{column}': {fault}.")
    return rows


def _measures(options: MultiSourceOptions, examples: list[Any]) -> dict[str, dict[str, Any]]:
    kinds = options.sources
    of_images = functools.partial(ImageSource.measure, exif_orientation=options.exif_orientation)
    measures: dict[str, Any] = {"image": of_images, "vectors": VectorSource.measure}
    some = _readable(kinds, examples[:: len(examples) // MEASURED + 1], 1)
    if not some and measures.keys() & kinds.values():
        raise InputError("give the training examples too, to measure images and vectors by.")
    return {
        column: measures[kind](example[place] for example in some)
        for place, (column, kind) in enumerate(kinds.items())
        if kind in measures
    }
