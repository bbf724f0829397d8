"""One Keras layer from strings to vectors, for a model of the user's own."""

import os
from typing import Any, Literal, Self

import keras
import pydantic
import tensorflow as tf

from zoo.architectures import Encoded, Encoder
from zoo.architectures.interfaces import mean_state
from zoo.architectures.keras_hub import as_encoder
from zoo.data.batching import padded
from zoo.engine.raw_calls import TENSORS, as_vector
from zoo.layers.composite import CompositeLayer
from zoo.layers.sentence_pooling import SentenceOptions
from zoo.private_apis import allow_strings_under_strategies
from zoo.tasks.encoding import framing
from zoo.tasks.encoding.options import prompted, second_segment_for
from zoo.tasks.encoding.parts import tokenizer_and_embedder
from zoo.text import Tokenizer
from zoo.text.words import sentence_positions
from zoo_io.defaults import MAX_LENGTH
from zoo_io.errors import InputError
from zoo_io.options import Options


class TextEncoderOptions(Options):
    pooling: Literal["sentence", "mean", "first", "summary"]
    max_length: int = pydantic.Field(ge=6)
    sentence: SentenceOptions | None = None
    second_segment: Literal[0, 1] = 1


@keras.saving.register_keras_serializable("zoo")
class TextEncoder(CompositeLayer):
    """Strings [batch] -> vectors [batch, width]: tokenizer, special tokens, mask, encoder, pooling.

    Given a list of two such inputs, it reads each pair of texts as one sequence.

    pooling: a `sentence` encoder's own, the `mean` of the states, the `first` token's state, or the
        encoder's `summary`, such as BERT's pooler. By default a pretrained encoder gives the vector
        of a `TextEmbedder`, and a new one its summary.
    max_length: the most tokens that are read. By default it is the checkpoint's own length.
    prompt: the name of one of a sentence encoder's prompts, or the text to put before every text.
    """

    def __init__(
        self,
        encoder: Encoder,
        tokenizer: Tokenizer | None = None,
        *,
        prompt: str | None = None,
        name: str | None = None,
        trainable: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(name=name)
        self.supports_jit = False  # XLA has no strings.
        if tf.distribute.has_strategy():
            allow_strings_under_strategies()
        encoder, tokenizer = as_encoder(encoder, tokenizer)
        self.options = _with_defaults(encoder, options, prompt)
        self.encoder = encoder
        self.tokenizer, self.embedder = tokenizer_and_embedder(encoder, tokenizer)
        is_sentence = self.options.pooling == "sentence"
        sentence = self.options.sentence if is_sentence else None
        self.sentence_pooling = framing.sentence_pooling(self.tokenizer, sentence)

        # One pass makes every weight, in the strategy's scope if there is one.
        ids = tf.zeros([1, 2], tf.int32)
        encoder(self.embedder(ids))
        self.width = int(self._pooled(self._encode_ids(ids, ids, False)).shape[1])
        self.built = True
        encoder.reads_from(self.embedder)
        self._load_heads()
        if not trainable:
            self.trainable = False

    @classmethod
    def from_pretrained(cls, source: str | os.PathLike[str], **options: Any) -> Self:
        """Load whatever `Encoder.from_pretrained` does. `options` are this layer's."""
        return cls(Encoder.from_pretrained(source), **options)

    def _load_heads(self) -> None:
        """A pooler that is not read is frozen, or Keras would warn that it has no gradient."""
        is_read = self.options.pooling == "summary"
        layers = self.encoder.summary_layers()
        for layer in () if is_read else layers.values():
            layer.trainable = False
        own = {"sentence": self.sentence_pooling} if self.sentence_pooling else {}
        if (brought := self.encoder.brought) is not None:
            expected = brought.heads.keys() | (set() if is_read else layers.keys())
            brought.fill(own | layers, expected=expected)

    def __call__(self, texts: Any, *args: Any, **kwargs: Any) -> Any:
        if not all(isinstance(leaf, TENSORS) for leaf in tf.nest.flatten(texts)):
            strings = tf.constant(list(texts) if isinstance(texts, tuple) else texts, tf.string)
            is_pairs = strings.shape[1:] == [2]
            texts = tf.unstack(strings, axis=1) if is_pairs else strings
        return super().__call__(texts, *args, **kwargs)

    def call(self, texts: Any, training: bool = False) -> tf.Tensor:
        return self._pooled(self.encode(texts, training))

    def encode(self, texts: Any, training: bool = False) -> Encoded:
        """Return each token's state, with the mask and the attention weights."""
        is_pair = isinstance(texts, list | tuple) and isinstance(texts[0], tf.Tensor)
        sides = [tf.convert_to_tensor(side, tf.string) for side in (texts if is_pair else [texts])]
        if len(sides) > 2:
            raise InputError("a TextEncoder reads one text, or a pair. Call it once for each more.")
        sentence = self.options.sentence
        pieces = [framing.prompted_ids(self.tokenizer, as_vector(side), sentence) for side in sides]
        framed = framing.frame(self.tokenizer, pieces, self.options.max_length)
        ids, segments = padded(framed["ids"], self.tokenizer.pad_id), padded(framed["segments"], -1)
        return self._encode_ids(ids, segments, bool(training))

    def _encode_ids(self, ids: tf.Tensor, segments: tf.Tensor, training: bool) -> Encoded:
        vectors = self.embedder(ids, segments if self.options.second_segment else None)
        if not self.encoder.reads_sentences:
            return self.encoder.encode(vectors, segments >= 0, training)
        positions = sentence_positions(self.tokenizer, ids)
        return self.encoder.encode_at(vectors, segments >= 0, positions, training)

    def _pooled(self, encoded: Encoded) -> tf.Tensor:
        if self.sentence_pooling is not None:
            vectors = self.sentence_pooling(encoded.states, encoded.mask)
        elif self.options.pooling == "mean":
            vectors = mean_state(encoded.states, encoded.mask)
        else:
            vectors = encoded.states[:, 0] if self.options.pooling == "first" else encoded.summary
        return tf.cast(vectors, self.compute_dtype)

    def compute_output_spec(self, texts: Any, training: bool = False) -> keras.KerasTensor:
        first = keras.tree.flatten(texts)[0]
        if first.dtype != "string":
            raise InputError('a TextEncoder reads strings. Use keras.Input((), dtype="string").')
        return keras.KerasTensor((first.shape[0], self.width), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        parts = {"encoder": self.encoder, "tokenizer": self.tokenizer}
        return {
            "name": self.name,
            "trainable": self.trainable,
            **{key: keras.saving.serialize_keras_object(part) for key, part in parts.items()},
            **self.options.model_dump(mode="json"),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        load = keras.saving.deserialize_keras_object
        return cls(**config | {key: load(config[key]) for key in ("encoder", "tokenizer")})


def _with_defaults(
    encoder: Encoder, given: dict[str, Any], prompt: str | None
) -> TextEncoderOptions:
    brought = encoder.brought
    pooling = "summary" if brought is None else "sentence" if brought.sentence else "mean"
    if pooling == "mean" and brought and "pooling" not in given:
        brought.check_head("sentence")
    defaults = {
        "pooling": pooling,
        "max_length": (brought and (brought.window or encoder.max_positions)) or MAX_LENGTH,
        "sentence": brought and brought.sentence,
        "second_segment": second_segment_for(encoder, {}),
    }
    options = TextEncoderOptions.parse(defaults | given)
    if options.pooling == "sentence" and options.sentence is None:
        raise InputError("`pooling='sentence'` needs a sentence encoder. Choose 'mean'.")
    in_effect = {
        "max_length": min(options.max_length, encoder.max_positions or options.max_length),
        "sentence": prompted(encoder, options.sentence, prompt),
    }
    return options.model_copy(update=in_effect)
