"""One model of a recipe, once its keys have been checked."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from training.recipe.schema import TokenizerSettings, Training


@dataclasses.dataclass(frozen=True)
class ModelRecipe:
    """A model that is new, or has a `pretrained` encoder, or goes on from `origin`."""

    training: Training
    origin: Path | None = None
    sides: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    tokenizer: TokenizerSettings | None = None
    pretrained: str | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # of its task
    given: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)  # of `training`

    def dump(self) -> dict[str, Any]:
        """Return it as a recipe would spell it."""
        spelt = {
            "from": self.origin and str(self.origin),
            "pretrained": self.pretrained,
            **self.sides,
            **self.options,
            "tokenizer": self.tokenizer and self.tokenizer.model_dump(mode="json"),
            "training": self.training.model_dump(mode="json"),
        }
        return {key: value for key, value in spelt.items() if value is not None}
