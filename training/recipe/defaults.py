"""The training defaults that depend on the data, or on the model that a run continues."""

import dataclasses
import functools
from collections.abc import Collection
from typing import Any

from training.data.corpus import Corpus
from training.recipe.loading import Recipe
from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import TokenizerSettings
from zoo.keras_file import read_config
from zoo.pretrained import is_encoder_decoder
from zoo_io.errors import InputError, at_key

FINE_TUNING_SHARE = 0.1  # of the learning rate that trains a model from scratch


def with_defaults(recipe: Recipe, corpus: Corpus, format_1: Collection[str]) -> Recipe:
    """Fill in these defaults. The models in `format_1` keep those that they were begun with."""

    @functools.cache
    def length_for(tokenizer: TokenizerSettings | None) -> dict[str, Any]:
        length = recipe.task.default_max_length(corpus, tokenizer)
        return {} if length is None else {"max_length": length}

    def filled(name: str, model: ModelRecipe) -> ModelRecipe:
        if recipe.task.takes_encoder_decoders and model.pretrained:
            with at_key(f"models.{name}.pretrained"):
                model = (
                    _with_its_own_decoder(model) if is_encoder_decoder(model.pretrained) else model
                )
        variant = recipe.variant_keys[name].variant
        base = variant[0] if variant and variant[0] in recipe.variant_keys else name
        if {name, base} & set(format_1):
            return model
        defaults = length_for(model.tokenizer) | _continuing(model, length_for(None))
        defaults |= {"label_smoothing": 0.0} if model.brings_decoder else {}
        # A variant that equals its base is left out, so the base must keep each varied value.
        varied = {key.rpartition(".")[2] for key in recipe.variant_keys[base].vary}
        unset = {key: defaults[key] for key in defaults.keys() - model.given - varied}
        unset |= {"refit": True} if recipe.has_refitted_teacher(model) else {}
        return dataclasses.replace(model, training=model.training.model_copy(update=unset))

    shared = recipe.shared
    if "max_length" not in recipe.training:
        training = shared.training.model_copy(update=length_for(shared.tokenizer))
        shared = shared.model_copy(update={"training": training})
    return dataclasses.replace(
        recipe,
        shared=shared,
        models={name: filled(name, model) for name, model in recipe.models.items()},
        trials={
            name: [(values, filled(name, model)) for values, model in trials]
            for name, trials in recipe.trials.items()
        },
    )


def _with_its_own_decoder(model: ModelRecipe) -> ModelRecipe:
    if model.names_decoder:
        raise InputError(
            f"{model.source} brings its own decoder and tokenizer. Remove their keys. A `dropout` "
            "under `encoder` holds for both sides."
        )
    return dataclasses.replace(model, sides={**model.sides, "decoder": {}}, tokenizer=None)


def _continuing(model: ModelRecipe, of_the_data: dict[str, int]) -> dict[str, Any]:
    """Return the defaults of `from`: a gentle rate, and at least the earlier model's length."""
    if model.origin is None:
        return {}
    defaults: dict[str, Any] = {}
    if model.training.learning_rate is not None:
        defaults["learning_rate"] = round(model.training.learning_rate * FINE_TUNING_SHARE, 12)
    earlier = read_config(model.origin) if model.origin.exists() else {}
    if earlier.get("conventions"):
        defaults["label_smoothing"] = 0.0
    if "max_length" in earlier:
        usual = of_the_data.get("max_length", model.training.max_length)
        defaults["max_length"] = max(earlier["max_length"], usual)
    return defaults
