"""Comparing exported models. Only their signatures are used, so what is scored is what ships."""

from savedmodels.evaluation import evaluate
from savedmodels.results import Results

__all__ = ["Results", "evaluate"]
