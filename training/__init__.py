"""From a recipe to trained, exported and compared models."""

from typing import TYPE_CHECKING, Any

from training.tasks.registry import register_task

if TYPE_CHECKING:
    from training.runner import compare, train

__all__ = ["compare", "register_task", "train"]


def __getattr__(name: str) -> Any:
    """Import the runner on first use: reading files and recipes can do without TensorFlow."""
    if name not in __all__:
        raise AttributeError(f"module 'training' has no attribute {name!r}")
    from training import runner

    return getattr(runner, name)
