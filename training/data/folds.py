"""How much of small data is held out: in folds, or as a larger validation part."""

import itertools
import math

from training.data.parts import Parts
from training.recipe.top_level import AUTO, Shared

FEW_EXAMPLES = 2000  # A tenth of no more than these is too small a test set.
FEWEST_EXAMPLES = 10
# By the minutes that they need: each fold builds and traces every model anew.
FOLDS_BY_MINUTES = {8.0: 5, 3.0: 3}
WANTED_VALIDATED, MOST_TENTHS = 300, 3


def fold_count(shared: Shared, parts: Parts) -> int:
    """Return the recipe's `folds`. `auto` picks them for small data that has no test file."""
    if shared.folds is not None or shared.models != AUTO or parts.tests:
        return shared.folds or 0
    if shared.export.lowers_precision:
        return 0
    examples = itertools.islice(itertools.chain(parts.train, parts.valid), FEW_EXAMPLES + 1)
    if not FEWEST_EXAMPLES <= sum(1 for _ in examples) <= FEW_EXAMPLES:
        return 0
    minutes = (shared.budget.total_minutes or math.inf) / len(shared.seeds)
    return next((folds for least, folds in FOLDS_BY_MINUTES.items() if minutes >= least), 0)


def wants_refit(shared: Shared) -> bool:
    """`auto` wants one with a total. A budget for each model may be raised, which a refit bars."""
    if "refit" in shared.training.model_fields_set:
        return shared.training.refit
    return shared.models == AUTO and bool(shared.budget.total_minutes)


def validated_tenths(shared: Shared, parts: Parts) -> int:
    """Return the tenths of the training examples that are split off to validate on.

    A choice on a few dozen examples is mostly luck, and a refit wins back what more of them cost.
    """
    if parts.valid or not parts.tests or not wants_refit(shared):
        return 1
    examples = sum(1 for _ in itertools.islice(parts.train, 10 * WANTED_VALIDATED))
    tenths = round(10 * WANTED_VALIDATED / max(examples, 1))
    return min(tenths, MOST_TENTHS) if examples >= MOST_TENTHS * FEWEST_EXAMPLES else 1
