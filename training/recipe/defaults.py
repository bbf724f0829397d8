"""The training defaults that depend on the data, or on the model that a run continues."""

import dataclasses
import itertools
from collections.abc import Collection
from typing import Any

from training.data.corpus import Corpus
from training.recipe.loading import Recipe
from training.recipe.models import TRANSLATING, ModelRecipe
from training.recipe.schema import TokenizerSettings
from zoo.keras_file import read_config
from zoo_io.defaults import LONGEST_TEXT

TRANSLATOR_LENGTHS = (256, 512, 1024)
SURVEYED_EXAMPLES = 100_000
BYTES_PER_TOKEN = 2  # Subword tokens are longer on average, so lengths are overestimated.
FINE_TUNING_SHARE = 0.1  # of the learning rate that trains a model from nothing


def with_defaults(recipe: Recipe, corpus: Corpus, format_1: Collection[str]) -> Recipe:
    """Fill in these defaults. The models in `format_1` keep those that they were begun with."""
    longest = _longest_text(corpus)

    def length_for(tokenizer: TokenizerSettings | None) -> dict[str, int]:
        if corpus.task == "classify":  # A text costs by its own length, whatever the limit is.
            return {"max_length": LONGEST_TEXT}
        if corpus.task not in TRANSLATING:
            return {}
        spelt = tokenizer is not None and tokenizer.kind == "character"
        tokens = longest if spelt else longest // BYTES_PER_TOKEN
        fitting = (length for length in TRANSLATOR_LENGTHS if tokens < length)
        return {"max_length": next(fitting, TRANSLATOR_LENGTHS[-1])}

    def filled(name: str, model: ModelRecipe) -> ModelRecipe:
        variant = recipe.families[name].variant
        base = variant[0] if variant and variant[0] in recipe.families else name
        if {name, base} & set(format_1):
            return model
        defaults = length_for(model.tokenizer) | _continuing(model, length_for(None))
        # A variant that equals its base is left out, so the base must keep each varied value.
        varied = {key.rpartition(".")[2] for key in recipe.families[base].vary}
        unset = {key: defaults[key] for key in defaults.keys() - model.given - varied}
        return dataclasses.replace(model, training=model.training.model_copy(update=unset))

    shared = recipe.shared
    if "max_length" not in shared.training.model_fields_set:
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


def _continuing(model: ModelRecipe, of_the_data: dict[str, int]) -> dict[str, Any]:
    """Return the defaults of `from`: a gentle rate, and at least the earlier model's length."""
    if model.origin is None:
        return {}
    defaults: dict[str, Any] = {}
    if model.training.learning_rate is not None:
        defaults["learning_rate"] = round(model.training.learning_rate * FINE_TUNING_SHARE, 12)
    earlier = read_config(model.origin) if model.origin.exists() else {}
    if "max_length" in earlier:
        usual = of_the_data.get("max_length", model.training.max_length)
        defaults["max_length"] = max(earlier["max_length"], usual)
    return defaults


def _longest_text(corpus: Corpus) -> int:
    """Return the bytes in the longest text among a translator's or parser's first examples."""
    if corpus.task not in TRANSLATING:
        return 0
    examples = itertools.islice(corpus.train, SURVEYED_EXAMPLES)
    if corpus.task == "parse":  # A tree has at most two tokens for each opening bracket.
        return max(
            max(len(words.encode()), 2 * BYTES_PER_TOKEN * tree.count("("))
            for words, tree in examples
        )
    kinds = [*(corpus.columns.sources.values() or ["text"]), "text"]
    return max(
        len(field.encode())
        for example in examples
        for field, kind in zip(example, kinds, strict=True)
        if kind == "text"
    )
