"""Several models from one entry: `vary` for an ablation, and `tune` for a search."""

import copy
import itertools
import math
import random
import re
from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

from training.recipe.schema import Training, as_list
from zoo_io.errors import InputError
from zoo_io.options import Count, Options

MOST_COMBINATIONS = 100_000

Values = Annotated[list[Any], pydantic.BeforeValidator(as_list), pydantic.Field(min_length=1)]
Space = dict[str, Values]  # by a model's key


class Tune(Options):
    trials: Count
    space: Space = {}


class VariantKeys(Options):
    """The keys of a model that say which other models it stands for, or belongs with."""

    vary: Space = {}
    tune: Space = {}
    variant: tuple[str, str, Any] | None = None  # what `vary` made it of: a model, key and value


def changed(model: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A key may be dotted. A plain one is one of `training`, or else goes to each side."""
    model = copy.deepcopy(dict(model))
    for dotted, value in changes.items():
        *parents, key = (
            ["training", dotted] if dotted in Training.model_fields else dotted.split(".")
        )
        for side in () if parents else ("encoder", "decoder"):
            if isinstance(model.get(side), dict):
                model[side].pop(key, None)
        section = model
        for parent in parents:
            if not isinstance(section.setdefault(parent, {}), dict):
                raise InputError(f"{dotted}: '{parent}' has no keys. Set the whole of it.")
            section = section[parent]
        section[key] = value
    return model


def variants(name: str, model: Mapping[str, Any], vary: Space) -> dict[str, dict[str, Any]]:
    """One change at a time, as in the ablations of Vaswani et al. (2017)."""
    return {
        re.sub(r"[^\w.+-]+", "_", f"{name}.{key}-{value}"): changed(model, {key: value})
        | {"variant": [name, key, value]}
        for key, values in vary.items()
        for value in values
    }


def trials(tune: Tune, own: Space) -> list[dict[str, Any]]:
    """Combinations drawn without repeats, the same ones for all models with the same space."""
    space = dict(sorted((tune.space | own).items()))
    count = math.prod(map(len, space.values()))
    if not tune.trials <= count <= MOST_COMBINATIONS:
        raise InputError(
            f"its values make {count:,} combinations, and `tune.trials` needs from "
            f"{tune.trials} to {MOST_COMBINATIONS:,}. Change either."
        )
    drawn = random.Random(0).sample(list(itertools.product(*space.values())), tune.trials)
    return [dict(zip(space, values, strict=True)) for values in drawn]
