"""The keys of a model that learns from a teacher."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic

from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import as_list
from zoo.keras_file import read_config
from zoo_io.errors import InputError
from zoo_io.options import Count, Options, unknown

MOST_AUGMENTED = 10_000_000


class StudentKeys(Options):
    teacher: Annotated[str | None, pydantic.BeforeValidator(lambda name: name and str(name))] = None
    teacher_layers: Annotated[
        tuple[Count, ...] | None, pydantic.BeforeValidator(lambda value: value and as_list(value))
    ] = None
    augment: int | None = pydantic.Field(None, ge=0, le=MOST_AUGMENTED, strict=True)


def student_fields(
    keys: StudentKeys, earlier: Mapping[str, ModelRecipe], folder: Path
) -> dict[str, Any]:
    """Return a `ModelRecipe`'s fields for these keys. `earlier` has the models that stand above."""
    if keys.teacher is None:
        for key in sorted(keys.model_dump(exclude_none=True, include=StudentKeys.names())):
            raise InputError(f"'{key}' is for a model that has a `teacher`. Name one.")
        return {}
    teacher: str | Path = keys.teacher
    if keys.teacher.endswith(".keras") and teacher not in earlier:
        teacher = (folder / Path(teacher).expanduser()).absolute()
    elif teacher not in earlier:
        raise InputError(
            f"{unknown('teacher', teacher, earlier)} A teacher stands above its student under "
            "`models`, or is a .keras file."
        )
    layers = keys.teacher_layers and tuple(sorted(set(keys.teacher_layers)))
    return {"teacher": teacher, "teacher_layers": layers or None, "augment": keys.augment}


def teacher_options(teacher: str | Path, earlier: Mapping[str, ModelRecipe]) -> dict[str, Any]:
    """Return those of a teacher's options that a student made of its layers must share."""
    if isinstance(teacher, str):
        options = earlier[teacher].options
        return {key: options[key] for key in options.keys() & {"features", "text_only", "sources"}}
    config = read_config(teacher)
    is_text_only = config.get("feature_columns") == []
    return {"features": config.get("features")} | ({"text_only": True} if is_text_only else {})
