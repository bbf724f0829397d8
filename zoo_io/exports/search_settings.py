"""What a caller may ask of a search."""

import pydantic

from zoo_io.options import Options

MAX_BEAM = 256
# What Transformers' `clean_up_tokenization_spaces` joins to the word before it.
JOINED_ON = r" ([.?!,]|n't|'m|'s|'ve|'re)"
SHORTLIST_UNDER_XLA = "a `shortlist` differs in size for each batch, so it has no XLA export."


class Searching(Options):
    beam: int = pydantic.Field(default=4, ge=1, le=MAX_BEAM)
    length_penalty: pydantic.NonNegativeFloat = 1.0


class Sampling(Options):
    temperature: pydantic.NonNegativeFloat = 1.0  # 0 is greedy
    top_k: int = pydantic.Field(default=0, ge=0, lt=2**31)  # 0 is all
    top_p: float = pydantic.Field(default=1.0, gt=0, le=1)
    seed: int = pydantic.Field(default=0, ge=0, lt=2**31 - MAX_BEAM)
