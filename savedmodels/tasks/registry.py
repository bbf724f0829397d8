"""The tasks that exports can be run and scored for, by name."""

import pkgutil
from collections.abc import Iterator, MutableMapping
from typing import Any, TypeVar

from savedmodels.tasks.base import TaskScoring
from savedmodels.tasks.predicting import TaskPrediction
from zoo_io.errors import InputError
from zoo_io.options import unknown

Registered = TypeVar("Registered", bound=type[TaskPrediction])
TaskType = TypeVar("TaskType")

# Each is imported on first use, so that no task waits for another's libraries.
_SCORED = {
    "translate": "translate.scoring:TranslateScoring",
    "classify": "classify.scoring:ClassifyScoring",
    "tag": "tag.scoring:TagScoring",
    "pretrain": "pretrain.scoring:PretrainScoring",
    "language-model": "language_model.scoring:LanguageModelScoring",
    "parse": "parse:ParseScoring",
    "forecast": "forecast.scoring:ForecastScoring",
    "generate-images": "generate_images.scoring:GenerateImagesScoring",
    "regress": "regress.scoring:RegressScoring",
    "multi-label": "multi_label.scoring:MultiLabelScoring",
    "answer": "answer.scoring:AnswerScoring",
    "summarize": "summarize:SummarizeScoring",
}
_UNSCORED = {"fill-mask": "fill_mask:FillMaskPrediction", "embed": "embed:EmbedPrediction"}


class _ByName(MutableMapping[str, TaskType]):
    """There is no default task: a name that is not registered is an error."""

    def __init__(self, built_in: dict[str, str]) -> None:
        self._tasks: dict[str, Any] = dict(built_in)

    def __getitem__(self, name: str) -> TaskType:
        if name not in PREDICTION:
            raise InputError(
                f"{unknown('task', name, self)} For a task of your own, add --plugin FILE."
            )
        if name not in self:
            raise InputError(f"only these tasks can be scored: {', '.join(self)}; not {name}.")
        if isinstance(place := self._tasks[name], str):
            self._tasks[name] = pkgutil.resolve_name(f"savedmodels.tasks.{place}")()
        return self._tasks[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._tasks else default

    def __setitem__(self, name: str, task: TaskType) -> None:
        self._tasks[name] = task

    def __delitem__(self, name: str) -> None:
        del self._tasks[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tasks

    def __iter__(self) -> Iterator[str]:
        return iter(self._tasks)

    def __len__(self) -> int:
        return len(self._tasks)


PREDICTION: MutableMapping[str, TaskPrediction] = _ByName(_SCORED | _UNSCORED)
SCORING: MutableMapping[str, TaskScoring[Any]] = _ByName(_SCORED)  # those that have metrics


def register_task(task_class: Registered) -> Registered:
    """Register a `TaskScoring` or a `TaskPrediction` under its `name`."""
    task = PREDICTION[task_class.name] = task_class()
    if isinstance(task, TaskScoring):
        SCORING[task.name] = task
    return task_class


# `zoo evaluate` may be given neither an export nor --task, but only files of lines.
TASK_OF_BARE_LINES = "translate"
