"""One compiled model for all the folds of a run: loading and tracing may cost more than a fold."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from zoo.engine.task import Task


class Reuse:
    """Keeps the last model, and hands it out again as it was when it was new."""

    def __init__(self) -> None:
        self._kept: tuple[Any, Task, list[tf.Tensor]] | None = None

    def model(self, key: Any, build: Callable[[], Task]) -> Task:
        if self._kept is None or self._kept[0] != key:
            self.forget()
            model = build()
            self._kept = key, model, [tf.convert_to_tensor(one.value) for one in model.variables]
            return model
        _, model, values = self._kept
        for variable, value in zip(model.variables, values, strict=True):
            variable.assign(value)
        for objective in model.objectives() if model.compiled else ():
            # Its steps and moments start at zero. A new rate would count as the user's choice.
            for variable in objective.optimizer.variables:
                if variable is not objective.optimizer.learning_rate:
                    variable.assign(tf.zeros(variable.shape, variable.dtype))
        return model

    def forget(self) -> None:
        self._kept = None
