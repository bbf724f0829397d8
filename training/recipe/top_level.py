"""A recipe's top level."""

from typing import Annotated, Any

import pydantic

from training.recipe.schema import Budget, Data, Export, File, TokenizerSettings, Training, as_list
from training.recipe.variants import Tune
from zoo_io.options import Options

Plugins = Annotated[list[File], pydantic.BeforeValidator(as_list)]
Seed = Annotated[int, pydantic.Field(ge=0, lt=2**31, strict=True)]


class Shared(Options):
    """The keys that the recipes of all tasks have. A task may add its own in a subclass."""

    task: str
    data: Data
    tokenizer: TokenizerSettings = TokenizerSettings()
    metric: str | None = None  # By default it depends on the task and its data.
    margin: pydantic.NonNegativeFloat | None = None  # the most that a cheaper model may lose
    budget: Budget = Budget(minutes=5)
    seeds: Annotated[list[Seed], pydantic.BeforeValidator(as_list)] = pydantic.Field(
        [1], min_length=1
    )
    tune: Tune | None = None
    training: Training = Training()
    export: Export = Export()
    plugins: Plugins = []
    models: dict[Any, Any] = pydantic.Field(min_length=1)

    @pydantic.field_validator("data", mode="before")
    @classmethod
    def _a_word_is_a_catalogue_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @pydantic.field_validator("tokenizer", "budget", mode="before")
    @classmethod
    def _keys_and_not_a_word(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        if isinstance(value, str | int | float):
            example = "{minutes: 5}" if info.field_name == "budget" else "{kind: bpe, size: 4000}"
            raise ValueError(f"expected keys with values, such as {example}, not {value!r}.")
        return value

    @pydantic.field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(seeds))
