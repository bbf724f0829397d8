"""The task classes, by the names that recipes, commands and `zoo.json` use."""

from typing import TypeVar

import keras

from zoo.engine.task import Task
from zoo_io.options import unknown

TaskClass = TypeVar("TaskClass", bound=type[Task])


class TaskRegistry(dict[str, type[Task]]):
    """Task classes by name. Asking for a name that is not there suggests one that is."""

    def __missing__(self, name: str) -> type[Task]:
        raise unknown("task", name, self)


TASK_CLASSES = TaskRegistry()


def register_task(task_class: TaskClass) -> TaskClass:
    """Register a class under its `TASK`, and with Keras, so that its saved files can be opened.

    Saved files hold the class's name. Registering a task's name again replaces its class.
    """
    if not isinstance(getattr(task_class, "TASK", None), str):
        raise TypeError(f'{task_class.__name__} has no name. Add a line such as TASK = "rank".')
    keras.saving.register_keras_serializable("zoo")(task_class)
    TASK_CLASSES[task_class.TASK] = task_class
    return task_class
