"""What the chief tells the other workers to train."""

import dataclasses
from typing import Any

from training.store.progress import Point


@dataclasses.dataclass(frozen=True)
class Order:
    """One fit of one model. JSON holds each field."""

    name: str
    trial: int
    seed: int
    budget: dict[str, Any]
    pinned: str | None = None  # the `pretrained` model, at the commit that the run was begun with
    format_1: bool = False  # whether the run was begun in format 1
    fold: int | None = None  # the fold that is held out, for a model that stays in memory
    out_of_fold: Point | None = None  # what the folds found, for the model of all examples
    spent: Point | None = None  # the `step` and `seconds` at which a run that is extended ended
    # The chief fills in the rest as it gives the order.
    tokenizer: Any = None  # a serialized tokenizer, for a new model
    copied: Any = None  # a serialized model whose weights the chief has, in place of a new one
    entries: dict[str, Any] | None = None  # the recipe's models so far, where `auto` chooses them
