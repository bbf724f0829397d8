"""The keys at a recipe's top level that `auto` sets, once it has seen the data."""

import itertools
from typing import Any

from training.data.corpus import Corpus
from training.data.folds import wants_refit
from training.recipe.loading import Recipe

BASELINE_EXAMPLES_A_MINUTE = 7500
REFITTED_SHARE = 0.05  # A smaller validation part adds too little to be worth learning from.
HANDICAPPING_SHARE = 0.15  # of the training examples


def shared_settings(recipe: Recipe, corpus: Corpus) -> dict[str, Any]:
    """Return them as overrides, by their dotted keys. What the recipe says itself stands."""
    shared, task = recipe.shared, recipe.task
    settings: dict[str, Any] = {"folds": corpus.folds} if task.answers_texts else {}
    if task.has_probes and shared.budget.total_minutes and not shared.baseline_examples:
        most = max(round(BASELINE_EXAMPLES_A_MINUTE * shared.budget.total_minutes), 1000)
        settings |= {"baseline_examples": most} if _has_more(corpus, most) else {}
    is_split_off = task.answers_texts and "valid" in corpus.made
    is_worth_it = is_split_off and not _has_more(corpus, round(len(corpus.valid) / REFITTED_SHARE))
    if is_worth_it and wants_refit(shared) and "refit" not in recipe.training:
        settings["training.refit"] = True
    return settings


def needs_refit(recipe: Recipe, corpus: Corpus) -> bool:
    """Return whether so much was split off that a model without a refit would be handicapped."""
    is_split_off = recipe.shared.training.refit and "valid" in corpus.made
    return is_split_off and not _has_more(corpus, round(len(corpus.valid) / HANDICAPPING_SHARE))


def _has_more(corpus: Corpus, examples: int) -> bool:
    return any(True for _ in itertools.islice(corpus.train, examples, None))
