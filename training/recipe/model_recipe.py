"""One model of a recipe, once its keys have been checked."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from training.recipe.schema import Budget, TokenizerSettings, Training
from zoo_io.defaults import KERAS_HUB_PREFIX


@dataclasses.dataclass(frozen=True)
class ModelRecipe:
    """A model that is new, `pretrained`, or goes on from `origin` or its `teacher_layers`."""

    training: Training
    origin: Path | None = None
    sides: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)
    tokenizer: TokenizerSettings | None = None
    pretrained: str | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # of its task
    budget: Budget | None = None  # in place of the recipe's
    teacher: str | Path | None = None  # an earlier model of the recipe, or a `.keras` file
    teacher_layers: tuple[int, ...] | None = None
    augment: int | None = None  # how many new texts a student gets
    given: frozenset[str] = dataclasses.field(default=frozenset(), compare=False)  # of `training`
    names_decoder: bool = dataclasses.field(default=False, compare=False)  # or its tokenizer

    @property
    def brings_decoder(self) -> bool:
        """Whether `with_defaults` has found it to be a pretrained encoder-decoder."""
        return self.pretrained is not None and self.sides.get("decoder") == {}

    @property
    def is_probe(self) -> bool:
        return self.options.get("features") == "probe"

    @property
    def source(self) -> str | None:
        """The name or path in `pretrained`, as the recipe gave it."""
        return self.pretrained and self.pretrained.removeprefix(KERAS_HUB_PREFIX)

    def dump(self) -> dict[str, Any]:
        """Return it as a recipe would spell it."""
        spelt = {
            "from": self.origin and str(self.origin),
            "keras_hub" if self.source != self.pretrained else "pretrained": self.source,
            **self.sides,
            **self.options,
            "tokenizer": self.tokenizer and self.tokenizer.model_dump(mode="json"),
            "teacher": self.teacher and str(self.teacher),
            "teacher_layers": self.teacher_layers and list(self.teacher_layers),
            "augment": self.augment,
            "budget": self.budget and self.budget.model_dump(exclude_none=True),
            "training": self.training.model_dump(mode="json"),
        }
        return {key: value for key, value in spelt.items() if value is not None}
