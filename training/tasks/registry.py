"""The tasks that a recipe can name."""

from collections.abc import Callable, Collection
from typing import NoReturn, TypeVar

from training.tasks.answer import AnswerTraining
from training.tasks.base import AnyTask
from training.tasks.classify.training import ClassifyTraining
from training.tasks.forecast.training import ForecastTraining
from training.tasks.generate_images.training import GenerateImagesTraining
from training.tasks.language_model import LanguageModelTraining
from training.tasks.multi_label.training import MultiLabelTraining
from training.tasks.parse import ParseTraining
from training.tasks.pretrain import PretrainTraining
from training.tasks.regress.training import RegressTraining
from training.tasks.summarize import SummarizeTraining
from training.tasks.tag import TagTraining
from training.tasks.translate.training import TranslateTraining
from zoo_io.errors import InputError
from zoo_io.options import unknown

Registered = TypeVar("Registered", bound=type[AnyTask])


class _ByName(dict[str, AnyTask]):
    """There is no default task: a name that is not registered is an error."""

    def __missing__(self, name: str) -> NoReturn:
        raise unknown("task", name, self)


TRAINING: dict[str, AnyTask] = _ByName()


def register_task(task_class: Registered) -> Registered:
    """Register a `TaskTraining` under its `name`, which `zoo` and `savedmodels` must know too."""
    TRAINING[task_class.name] = task_class()
    return task_class


for _task_class in (
    TranslateTraining,
    ClassifyTraining,
    TagTraining,
    PretrainTraining,
    LanguageModelTraining,
    ParseTraining,
    ForecastTraining,
    GenerateImagesTraining,
    RegressTraining,
    MultiLabelTraining,
    AnswerTraining,
    SummarizeTraining,
):
    register_task(_task_class)


def refuse_if_for_other_tasks(
    key: str, where: str, keys_of: Callable[[AnyTask], Collection[str]]
) -> None:
    """Refuse a key that the recipe's task does not take, if it is among another's `keys_of`."""
    if names := [task.name for task in TRAINING.values() if key in keys_of(task)]:
        raise InputError(f"{where} is for the task {' or '.join(names)}. Remove it.")
