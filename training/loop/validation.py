"""A model's loss and metric on validation examples, while it trains."""

from collections.abc import Callable
from typing import Any

from training.data.corpus import Corpus
from training.tasks.registry import TRAINING
from zoo.engine.task import Task

Validate = Callable[[], dict[str, Any]]


def validation(model: Task, corpus: Corpus, batch_tokens: int, metric: str) -> Validate:
    """Return a function that gives the `loss`, the `score`, and the `merit` that ranks weights.

    Where the task calibrates, it also gives the `calibration` that suits the present weights.
    """
    task = TRAINING[corpus.task]
    validate, deciding = (
        task.validation(model, corpus, metric, batch_tokens),
        task.scoring.metric(metric),
    )

    def figures() -> dict[str, Any]:
        loss, score, further = validate()
        return {**further, "loss": loss, "score": score, "merit": deciding.merit(score)}

    return figures
