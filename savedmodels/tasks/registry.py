"""The tasks that exports can be run and scored for, by name."""

from typing import Any, NoReturn, TypeVar

from savedmodels.tasks.answer.scoring import AnswerScoring
from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.classify.scoring import ClassifyScoring
from savedmodels.tasks.embed import EmbedPrediction
from savedmodels.tasks.fill_mask import FillMaskPrediction
from savedmodels.tasks.forecast.scoring import ForecastScoring
from savedmodels.tasks.generate_images.scoring import GenerateImagesScoring
from savedmodels.tasks.language_model.scoring import LanguageModelScoring
from savedmodels.tasks.multi_label.scoring import MultiLabelScoring
from savedmodels.tasks.parse import ParseScoring
from savedmodels.tasks.predicting import TaskPrediction
from savedmodels.tasks.pretrain.scoring import PretrainScoring
from savedmodels.tasks.regress.scoring import RegressScoring
from savedmodels.tasks.summarize import SummarizeScoring
from savedmodels.tasks.tag.scoring import TagScoring
from savedmodels.tasks.translate.scoring import TranslateScoring
from zoo_io.errors import InputError
from zoo_io.options import unknown

Registered = TypeVar("Registered", bound=type[TaskPrediction])
TaskType = TypeVar("TaskType")


class _ByName(dict[str, TaskType]):
    """There is no default task: a name that is not registered is an error."""

    def __missing__(self, name: str) -> NoReturn:
        if name in PREDICTION:
            raise InputError(f"only these tasks can be scored: {', '.join(self)}; not {name}.")
        raise InputError(
            f"{unknown('task', name, self)} For a task of your own, add --plugin FILE."
        )


PREDICTION: dict[str, TaskPrediction] = _ByName()
SCORING: dict[str, TaskScoring[Any]] = _ByName()  # those of them that have metrics


def register_task(task_class: Registered) -> Registered:
    """Register a `TaskScoring` or a `TaskPrediction` under its `name`."""
    task = PREDICTION[task_class.name] = task_class()
    if isinstance(task, TaskScoring):
        SCORING[task.name] = task
    return task_class


for _task_class in (
    TranslateScoring,
    ClassifyScoring,
    TagScoring,
    PretrainScoring,
    LanguageModelScoring,
    ParseScoring,
    ForecastScoring,
    GenerateImagesScoring,
    RegressScoring,
    MultiLabelScoring,
    AnswerScoring,
    SummarizeScoring,
    FillMaskPrediction,
    EmbedPrediction,
):
    register_task(_task_class)

# `zoo evaluate` may be given neither an export nor --task, but only files of lines.
TASK_OF_BARE_LINES = TranslateScoring.name
