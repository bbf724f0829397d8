"""A recipe's top level."""

from collections.abc import Mapping
from typing import Annotated, Any, Final, Literal

import pydantic

from training.recipe.schema import Budget, Data, Export, File, TokenizerSettings, Training, as_list
from training.recipe.variants import Tune
from zoo_io.options import Count, Options

AUTO: Final = "auto"  # in place of a recipe's models
TOTAL_MINUTES = 10.0  # the budget of `models: auto`, unless the recipe gives one
MOST_FOLDS = 20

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
    folds: int | None = pydantic.Field(None, ge=0, le=MOST_FOLDS, strict=True)  # 0: none
    baseline_examples: Count | None = None  # the most training examples that a baseline reads
    tune: Tune | None = None
    training: Training = Training()
    export: Export = Export()
    plugins: Plugins = []
    models: Literal["auto"] | dict[Any, Any] = AUTO

    @classmethod
    def defaults_for(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        is_auto = values.get("models", AUTO) == AUTO
        return {"budget": {"total_minutes": TOTAL_MINUTES}} if is_auto else {}

    @property
    def entries(self) -> Mapping[Any, Any]:
        """The models that the recipe names, of which `auto` has none."""
        return {} if isinstance(self.models, str) else self.models

    @pydantic.field_validator("models", mode="before")
    @classmethod
    def _auto_or_some_models(cls, value: Any) -> Any:
        if value != AUTO and not (isinstance(value, Mapping) and value):
            raise ValueError(
                "expected `auto`, or names with their keys, such as {gru: {architecture: rnn}}, "
                f"not {value!r}."
            )
        return value

    @pydantic.field_validator("folds")
    @classmethod
    def _none_or_several(cls, folds: int | None) -> int | None:
        if folds == 1:
            raise ValueError("a cross-validation needs 2 folds or more. With 0 there is none.")
        return folds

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
