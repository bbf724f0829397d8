"""What tasks, the search and the exporter know about encoders and decoders."""

import os
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import keras
import tensorflow as tf

from zoo.layers.composite import ConfiguredLayer
from zoo.layers.embedder import TokenEmbedder
from zoo.layers.tuned_blocks import Tuning
from zoo.loops import loop
from zoo.pretrained import Brought, open_source
from zoo_io.errors import InputError


class Encoded(NamedTuple):
    states: tf.Tensor  # [batch, time, width]
    mask: tf.Tensor  # bool [batch, time], false at padding
    summary: tf.Tensor  # [batch, width]
    layers: tuple[tf.Tensor, ...] = ()  # each layer's states
    weights: tuple[tf.Tensor, ...] = ()  # each layer's attention, [batch, head, time, time]


class Decoded(NamedTuple):
    hidden: tf.Tensor  # [batch, time, embedding width]
    weights: tuple[tf.Tensor, ...]  # each layer's self-attention, [batch, head, time, time]
    cross_weights: dict[str, tuple[tf.Tensor, ...]]  # by memory: [batch, head, time, source]


def mean_state(states: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The mean over the real tokens: [batch, time, width] -> [batch, width]."""
    real = tf.cast(mask, states.dtype)[:, :, None]
    return tf.reduce_sum(states * real, 1) / tf.maximum(tf.reduce_sum(real, 1), 1)


def first_state(states: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """The first real token's state: [batch, time, width] -> [batch, width]."""
    return tf.gather(states, tf.argmax(tf.cast(mask, tf.int32), 1, tf.int32), batch_dims=1)


class SequenceLayer(ConfiguredLayer):
    """A layer that reads a sequence of embedded inputs."""

    RATE_TIMES_WIDTH = 0.04  # of fine-tuning: 5e-5 for BERT-base and 3e-4 for BERT-Tiny
    brought: Brought | None = None
    origin: str | None = None  # `NAME@COMMIT`, if its weights began as a Hugging Face model's
    licence: str | None = None  # of the pretrained weights, as their model card names it
    _embedder: weakref.ref[keras.Layer] | None = None

    @classmethod
    def from_pretrained(cls, source: str | os.PathLike[str], **options: Any) -> Self:
        """Load a Hugging Face name, a folder in that layout, or the encoder of a `.keras` file.

        A name may end in `@REVISION`. A KerasHub preset will do too. The layer's tokenizer,
        embedder and heads are in `brought`, for the task or the `TextEncoder` that it is given to.
        """
        layer = open_source(source, options).load()
        if not isinstance(layer, cls):
            right = type(layer).__name__
            raise InputError(f"{source} is no {cls.__name__}. Use {right}.from_pretrained.")
        return layer

    @property
    def trainable(self) -> bool:
        """Whether it learns. Its embeddings belong to the task, but are frozen along with it."""
        return bool(keras.Layer.trainable.fget(self))

    @trainable.setter
    def trainable(self, value: bool) -> None:
        keras.Layer.trainable.fset(self, value)
        if self._embedder and (embedder := self._embedder()) is not None:
            embedder.trainable = value

    def reads_from(self, embedder: keras.Layer) -> None:
        """Name the layer that embeds its inputs, once both have their weights."""
        self._embedder = weakref.ref(embedder)  # Keras would store the weights of a layer here.
        if not self.trainable:  # The sublayers that were made since then do not know yet.
            keras.Layer.trainable.fset(self, False)
            embedder.trainable = False

    @property
    def provenance(self) -> dict[str, str]:
        """Where its pretrained weights came from, and under which licence, as far as is known."""
        known = {"pretrained": self.origin, "licence": self.licence}
        return {key: value for key, value in known.items() if value}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.provenance

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        options = dict(config)
        origin, licence = options.pop("pretrained", None), options.pop("licence", None)
        layer = cls(**options)
        layer.origin, layer.licence = origin, licence
        return layer

    @property
    def embedder_options(self) -> dict[str, Any]:
        """How its `TokenEmbedder` differs from the usual one."""
        return {}

    def make_embedder(self, vocabulary_size: int) -> TokenEmbedder:
        return TokenEmbedder(vocabulary_size, self.embedding_width, **self.embedder_options)

    @property
    def embedding_width(self) -> int:
        """The width of the vectors that a task should give it."""
        return int(self.options.width)

    @property
    def max_positions(self) -> int | None:
        """The longest sequence it can read, if there is a limit."""
        return None


class Encoder(SequenceLayer):
    """Vectors [batch, time, any width] and a mask to states. A subclass defines `encode`.

    Called as a Keras layer it returns the states and passes the mask on. `encode` returns more.
    """

    shows_layers = True  # If not, it is a closed model that embeds its own ids.
    reads_sentences = False  # If so, a task gives it positions that start again in each sentence.
    # The tokens that its summary can keep in mind, if few. A classifier splits a long text by it.
    reach: int | None = None
    tuning: Tuning | None = None  # A task that fine-tunes it sets this, which may save it work.

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.supports_masking = True

    @property
    def summary_is_first_state(self) -> bool:
        """Whether its summary is made of the first token's last state alone."""
        return False

    def summary_layers(self) -> dict[str, keras.Layer]:
        """Return the layers that only the summary needs, by `Brought`'s kinds."""
        return {}

    def lower_layers(self, count: int) -> list[keras.Layer]:
        """Return the first `count` layers, with all that comes before them."""
        raise InputError("only the layers of a Transformer's encoder can be frozen one by one.")

    def encode(self, vectors: tf.Tensor, mask: tf.Tensor, training: bool = False) -> Encoded:
        raise NotImplementedError

    def encode_at(
        self, vectors: tf.Tensor, mask: tf.Tensor, positions: tf.Tensor, training: bool = False
    ) -> Encoded:
        """Encode with the positions [batch, time] given, for an encoder that uses any."""
        return self.encode(vectors, mask, training)

    def call(
        self, vectors: tf.Tensor, mask: tf.Tensor | None = None, training: bool = False
    ) -> tf.Tensor:
        mask = tf.ones(tf.shape(vectors)[:2], tf.bool) if mask is None else tf.cast(mask, tf.bool)
        # The copy sheds the mask that Keras attaches to a tensor: sublayers are handed theirs.
        return self.encode(tf.identity(vectors), mask, bool(training)).states


class Decoder(SequenceLayer):
    """Vectors to hidden vectors of the same width, given none, one or several named memories.

    `call` reads a whole target at once; `start` and `step` give the same values one position at
    a time, for many hypotheses of each sentence.

    A task with several sources sets `attends_across` before the first call. The decoder then
    weighs the memories' contexts, and gives those weights too, under the name `*`.
    """

    attends_across = False

    @property
    def draws(self) -> bool:
        """Whether its attention to a memory draws at random, as `Attention.draws` describes."""
        return False

    def connect(self, memories: Sequence[str]) -> None:
        """Make the sublayers that each memory needs. Runs once, before the first call."""

    def __call__(self, vectors: tf.Tensor, memories: Mapping[str, Encoded], **kwargs: Any) -> Any:
        if not self.built:
            self.connect(sorted(memories))
        return super().__call__(vectors, memories=dict(memories), **kwargs)

    def call(
        self, vectors: tf.Tensor, memories: Mapping[str, Encoded], training: bool = False
    ) -> Decoded:
        """vectors [batch, time, embedding width], padded at the end."""
        raise NotImplementedError

    def start(self, memories: Mapping[str, Encoded], batch: Any, beam: Any) -> tuple[Any, Any]:
        """Return `fixed`, nested tensors [batch, ...], and `state`, ones [batch, beam, ...].

        The search reorders the state among hypotheses, and drops finished sentences from both.
        """
        raise NotImplementedError

    def step(
        self, vectors: tf.Tensor, position: tf.Tensor, fixed: Any, state: Any
    ) -> tuple[tf.Tensor, Any]:
        """vectors [batch, beam, embedding width] -> hidden of that shape, and the next state."""
        raise NotImplementedError

    def read_prompt(self, vectors: tf.Tensor) -> tuple[Any, Any]:
        """Call `start` with no memory and a beam of 1, and take a step for each of the vectors."""
        fixed, state = self.start({}, tf.shape(vectors)[0], 1)

        def step(position: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
            vector = tf.expand_dims(vectors[:, position], 1)
            return position + 1, self.step(vector, position, fixed, state)[1]

        time = tf.shape(vectors)[1]
        return fixed, loop(lambda position, _: position < time, step, (tf.constant(0), state))[1]

    def reserve(self, state: Any, positions: Any) -> Any:
        """Return the state with room for `positions` in all, so that steps keep its shapes.

        Only an XLA export calls it, and only a decoder whose state grows needs to define it.
        """
        return state
