"""Whether a recipe is cross-validated, and with how many folds."""

import itertools
import math

from training.data.parts import Parts
from training.recipe.top_level import AUTO, Shared

FEW_EXAMPLES = 2000  # A tenth of no more than these is too small a test set.
FEWEST_EXAMPLES = 10
# By the minutes that they need: each fold builds and traces every model anew.
FOLDS_BY_MINUTES = {8.0: 5, 3.0: 3}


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
