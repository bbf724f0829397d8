"""Comparing exported models. Only their signatures are used, so what is scored is what ships."""

from savedmodels.evaluation import evaluate
from savedmodels.results import Results
from savedmodels.tasks.registry import register_task

__all__ = ["Results", "evaluate", "register_task"]
