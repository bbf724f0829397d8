"""From a recipe to trained, exported and compared models."""

from training.runner import compare, train

__all__ = ["compare", "train"]
