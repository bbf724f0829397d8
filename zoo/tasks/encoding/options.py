"""The options of the tasks that read text with an encoder, and their defaults for each encoder."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import pydantic

from zoo.architectures import Encoder
from zoo.data.fields import Field
from zoo.layers.sentence_pooling import SentenceOptions
from zoo.tasks.encoding.encoder_features import EncoderFeatureOptions, fine_tuning_by_default
from zoo_io.defaults import LONGEST_TEXT, MAX_LENGTH
from zoo_io.errors import InputError
from zoo_io.features import FeatureColumn
from zoo_io.options import Probability

WINDOW = 256  # the tokens that a new encoder reads at once
AT_THE_TOP = (None, "fine-tune", "probe")  # the `features` that are the encoder's own output
# A probe's head is fitted on one vector for each text, so the windows' logits must add up.
PROBE_DEFAULTS = {"pair_reading": "apart", "window_pooling": "mean", "linear_features": True}


class EncoderTaskOptions(EncoderFeatureOptions):
    max_length: int = pydantic.Field(default=MAX_LENGTH, ge=6)
    second_segment: Literal[0, 1] = 1

    @classmethod
    def for_encoder(cls, encoder: Encoder, given: Mapping[str, Any]) -> Self:
        """Check the options, and fill in those whose defaults depend on the encoder."""
        segment = {"second_segment": second_segment_for(encoder, given)}
        return cls.parse(fine_tuning_by_default(encoder, {**given, **segment}))

    @property
    def text_fields(self) -> tuple[Field, ...]:
        return (Field("text", "text"),)

    @property
    def sentence_options(self) -> SentenceOptions | None:
        """How a text becomes one vector, if it is read as by a sentence encoder."""
        return None

    @property
    def head_options(self) -> dict[str, Any]:
        """The options that decide what the head reads. Another task needs them to keep it."""
        return {}

    def longest_text(self, encoder: Encoder) -> int:
        """Return the most tokens of a text or pair that are read."""
        return min(self.max_length, encoder.max_positions or self.max_length)

    def longest_window(self, encoder: Encoder) -> int:
        """Return the most tokens that the encoder reads at once."""
        return self.longest_text(encoder)


class TextVectorOptions(EncoderTaskOptions):
    """The options of a task that makes one vector of a text.

    sentence: a sentence encoder's own pooling, dense layers, normalisation and prompt. By default
        they are those that the encoder brings.
    prompt: what is put before every text: the name of one of the checkpoint's prompts, or the text
        itself. By default it is the checkpoint's default prompt.
    """

    sentence: SentenceOptions | None = None
    prompt: str | None = None

    @classmethod
    def for_encoder(cls, encoder: Encoder, given: Mapping[str, Any]) -> Self:
        brought = encoder.brought
        options = super().for_encoder(encoder, {"sentence": brought and brought.sentence, **given})
        sentence = prompted(encoder, options.sentence, options.prompt)
        return options.model_copy(update={"sentence": sentence, "prompt": None})

    @property
    def sentence_options(self) -> SentenceOptions | None:
        return self.sentence


class WholeTextOptions(TextVectorOptions):
    """The options of a task that gives one answer for a whole text or pair.

    pairs: whether an example has two texts.
    pair_reading: `together` as one sequence, in which each text attends to the other, or `apart`,
        where the head compares the two texts' vectors and starts from their cosine.
    pooling: whether a text's vector is the encoder's own `summary`, the `mean` of its states, or
        a `sentence` encoder's embedding. By default it is that embedding if there is one, and else
        the mean in place of BERT's pooler or an RNN's final state.
    feature_columns: numbers and categories beside the text, from `learn_feature_columns`. An
        example has a cell for each, after its texts, and `serving_default` has an input for each.
    linear_features: whether those columns also reach the logits by a linear layer, as in a probe.
    token_dropout: the share of a text's tokens that training hides from the encoder.
    max_length: the most tokens of a text or pair that are read. The rest is cut off.
    window: the most tokens that the encoder reads at once. A longer text is read in windows. The
        default is a pretrained encoder's own length, or else 256. With None there are no windows,
        and a text is cut where the encoder ends.
    long_text_window: the size of those windows. It is `window`, except that by default the first
        batches settle it for an encoder of short `reach`, such as an RNN.
    window_pooling: how the windows' logits give those of the text.
    """

    max_length: int = pydantic.Field(default=LONGEST_TEXT, ge=6)
    window: int | None = pydantic.Field(ge=6)
    long_text_window: int | None = pydantic.Field(default=None, ge=6)
    window_pooling: Literal["log-mean-exp", "mean"] = "log-mean-exp"
    pairs: bool = False
    pair_reading: Literal["together", "apart"] = "together"
    pooling: Literal["summary", "mean", "sentence"] | None = None
    feature_columns: tuple[FeatureColumn, ...] = ()
    linear_features: bool = False
    token_dropout: Probability = 0.0

    @classmethod
    def for_encoder(cls, encoder: Encoder, given: Mapping[str, Any]) -> Self:
        """Fill in the lengths and the pooling that are in effect, on which the weights depend."""
        brought = encoder.brought
        usual = WINDOW if brought is None else brought.window or encoder.max_positions or WINDOW
        defaults = {"window": usual, **(PROBE_DEFAULTS if given.get("features") == "probe" else {})}
        sentence = given.get("sentence", brought and brought.sentence)
        if (
            given.get("pooling") not in (None, "sentence")
            or given.get("features") not in AT_THE_TOP
        ):
            sentence = None
        elif sentence:
            given = {**given, "pooling": "sentence"}
        options = super().for_encoder(encoder, {**defaults, **given, "sentence": sentence})
        if options.pooling == "sentence" and options.sentence is None:
            raise InputError(
                "`pooling: sentence` needs the last layer of a sentence encoder. Remove it."
            )
        window = min(filter(None, (options.window, options.max_length, encoder.max_positions)))
        max_length = window if options.window is None else options.max_length
        split: int | None = min(options.long_text_window or window, window)
        follows_window = "window" in given and "long_text_window" not in given
        if encoder.reach and not (options.long_text_window or follows_window):
            split = None  # It waits for the training data.
        pooling = "mean" if encoder.summary_layers() or encoder.reach else "summary"
        in_effect = {
            "max_length": max_length,
            "window": window,
            "long_text_window": split,
            "pooling": options.pooling or pooling,
            "pair_reading": options.pair_reading if options.pairs else "together",
        }
        return options.model_copy(update=in_effect)

    @property
    def head_options(self) -> dict[str, Any]:
        return self.model_dump(include={"pooling", "pair_reading"})

    @property
    def text_fields(self) -> tuple[Field, ...]:
        return (Field("text", "text"), Field("text_pair", "text"))[: 1 + self.pairs]

    def longest_text(self, encoder: Encoder) -> int:
        return self.max_length

    def longest_window(self, encoder: Encoder) -> int:
        return self.window or self.max_length


def second_segment_for(encoder: Encoder, options: Mapping[str, Any]) -> int:
    """Return the segment of a pair's second text: by default the one that the encoder knows.

    Some checkpoints, such as RoBERTa's with two token types, store a vector that was never used.
    """
    usual = 1 if encoder.brought is None else encoder.brought.second_segment
    return options.get("second_segment", usual)


def prompted(
    encoder: Encoder, sentence: SentenceOptions | None, prompt: str | None
) -> SentenceOptions | None:
    """Return a sentence encoder's options with this prompt, or with its own prompt of that name."""
    if prompt is None:
        return sentence
    if sentence is None:
        raise InputError("`prompt` is for a sentence encoder that pools in its own way.")
    text = encoder.brought.prompts.get(prompt, prompt) if encoder.brought else prompt
    return sentence.model_copy(update={"prompt": text})
