"""How a family of Hugging Face checkpoints names what the zoo's layers have.

Stored names are without the family's `prefix`. Alternatives stand between bars, and the first that
is found wins. The families themselves are in `families/`.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

Config = Mapping[str, Any]  # config.json

ACTIVATIONS = {"gelu_new": "gelu-tanh", "gelu_pytorch_tanh": "gelu-tanh", "swish": "silu"}
ZEROS = "zeros:"  # It marks a bias of one of our heads that the stored head does without.


class TokenizerClass(NamedTuple):
    """One of Transformers' tokenizer classes."""

    name: str  # without the suffix `Fast`
    kind: str | None  # of its subword model; None if tokenizer.json alone defines the tokenizer
    gives_token_types: bool = False  # whether `token_type_ids` is among its `model_input_names`
    separators: int = 2  # end tokens between the texts of a pair
    opens: bool = True  # whether a text begins with a start token


class Stack(NamedTuple):
    """An encoder or a decoder. Its layers map our attribute to the stored layer.

    Where one stored layer holds several of ours side by side, their attributes share one key.
    """

    architecture: str
    options: Mapping[str, str]  # ours -> the key in config.json
    defaults: Mapping[str, Any]  # where config.json is silent
    layers: Mapping[str, str]  # those outside the blocks
    block: str
    block_layers: Mapping[str, str]
    derived: Callable[[Config], Mapping[str, Any]] | None = None  # options that need a calculation


class CheckpointFamily(NamedTuple):
    """A module of `families/` holds one of these as `FAMILY`."""

    model_types: Mapping[str, TokenizerClass]  # each with the tokenizer of one that names none
    prefix: str
    embeddings: str
    encoder: Stack
    decoder: Stack | None = None
    segments: str | None = None
    heads: Mapping[str, tuple[str, ...]] = {}  # the stored weights, in the order of ours
    refused_heads: Mapping[str, str] = {}  # by kind, described
    output_table: str = "lm_head.weight"  # It is usually a copy of the embeddings.
    output_bias: str | None = None  # of a decoder's logits
    usual: Mapping[str, Any] = {}  # A config.json with other values for these keys is refused.
    unneeded: tuple[str, ...] = ()  # the ends of the names of stored weights that nothing reads
    first_position: Callable[[Config], int] = lambda _: 0  # the row that the first token gets
    make_positions: Callable[[int, int], np.ndarray] | None = None  # [position, width], if fixed
    scales_scores: bool = True  # whether its attention divides by sqrt(head width), as ours does
    window: int | None = None  # the tokens to read at once, if its positions set no limit
    reads_sentences: bool = False  # whether it has learnt to translate one sentence at a time


def weight_and_bias(*names: str) -> tuple[str, str]:
    """Return the keys of the weight and the bias of a layer that has one of these names."""
    return "|".join(f"{name}.weight" for name in names), "|".join(f"{name}.bias" for name in names)


def attention_layers(ours: str, stored: str, parts: str) -> dict[str, str]:
    """Map an attention's query, key, value and output to four `parts` under `stored`."""
    named = zip(("query", "key", "value", "combine"), parts.split(), strict=True)
    return {f"{ours}.{our}": f"{stored}.{part}" for our, part in named}
