"""Comparing exported models. Only their signatures are used, so what is scored is what ships."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from savedmodels.evaluation import evaluate
    from savedmodels.results import Results
    from savedmodels.tasks.registry import register_task

__all__ = ["Results", "evaluate", "register_task"]

# They are imported on first use, since `zoo predict` needs neither statistics nor charts.
_MODULES = {"Results": "results", "evaluate": "evaluation", "register_task": "tasks.registry"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
