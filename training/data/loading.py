"""A recipe's data, as the corpus of its task."""

from training.data.corpus import Corpus
from training.recipe.schema import Data
from training.recipe.top_level import Shared
from training.tasks.registry import TRAINING


def load_data(shared: Shared) -> Corpus:
    corpus: Corpus = TRAINING[shared.task].load_corpus(shared)
    return corpus


def load_corpus(data: Data, task: str) -> Corpus:
    """Return the corpus of a task that needs no other key of a recipe than `data`."""
    return load_data(Shared.model_construct(task=task, data=data, folds=0))
