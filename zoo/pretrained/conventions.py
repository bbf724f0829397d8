"""How a pretrained encoder-decoder writes, as its `generation_config.json` says."""

from typing import Any

import pydantic

from zoo.pretrained.family import Config
from zoo_io.errors import InputError
from zoo_io.options import Count, Options

# Each of these would change the outputs, unless it has this value or none.
USUAL = {
    "do_sample": False,
    "repetition_penalty": 1.0,
    "encoder_repetition_penalty": 1.0,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "penalty_alpha": 0.0,
    "guidance_scale": 1.0,
    "suppress_tokens": [],
    "begin_suppress_tokens": [],
    "forced_decoder_ids": [],
    "force_words_ids": [],
    "sequence_bias": [],
    "exponential_decay_length_penalty": [],
}
OPTIONS = {
    "beam": "num_beams",
    "length_penalty": "length_penalty",
    "no_repeat_ngram": "no_repeat_ngram_size",
}


class Conventions(Options):
    """What a translator must know if both of its sides come from one checkpoint."""

    first_id: pydantic.NonNegativeInt  # what the decoder reads before it has written anything
    forced_id: pydantic.NonNegativeInt | None = None  # what it must write first
    output_bias: bool = False  # whether its logits have one
    tidies_spaces: bool = False  # whether a space before a full stop, a comma and the like goes
    # The ids in an output, with the end id. They hold until the model learns from other data.
    min_length: pydantic.NonNegativeInt = 0
    max_length: Count | None = None


def writing_options(generation: Config, pad_id: int, end_id: int) -> dict[str, Any]:
    """Return a translator's options, with a dict of its `conventions`."""
    given = {key: value for key, value in generation.items() if value is not None}
    usual = USUAL | {"bad_words_ids": [[pad_id]], "forced_eos_token_id": end_id}
    for key, value in (usual | {"eos_token_id": end_id}).items():
        if given.get(key, value) not in (value, [value], []):
            raise InputError(
                f"its generation settings have `{key}`, which would change its outputs and is not "
                "supported. Remove that from a copy of its folder."
            )
    # Transformers counts the id that the decoder starts with, and not the end id in a minimum.
    longest = given["max_length"] - 1 if "max_length" in given else None
    conventions = {
        "first_id": given.get("decoder_start_token_id", pad_id),
        "forced_id": given.get("forced_bos_token_id"),
        "min_length": given.get("min_new_tokens", given.get("min_length", 0) - 1) + 1,
        "max_length": given.get("max_new_tokens", longest),
    }
    options = {ours: given[key] for ours, key in OPTIONS.items() if key in given}
    return options | {"conventions": conventions}
