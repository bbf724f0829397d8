"""The settings that decide a run's result, and the rule that no recipe changes those of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pooch

from training.recipe.loading import Recipe
from training.recipe.schema import Budget
from training.store.run import Run
from training.tasks.registry import TRAINING
from zoo.registry import ATTENTION, DECODERS, ENCODERS
from zoo_io.errors import InputError

OPTIONAL = ("tune", "folds", "freeze_layers", "teacher", "teacher_layers", "augment")


def run_settings(
    recipe: Recipe, name: str, data: Mapping[str, str], unlabelled: str | None = None
) -> dict[str, Any]:
    """All that decides a model's result. Files count by their content and not by their path.

    `data` and `unlabelled` are digests.
    """
    model, settings = recipe.models[name], recipe.models[name].dump()
    del settings["training"]["micro_batch_tokens"]  # It suits the machine, like the workers.
    if model.origin is not None:
        settings["from"] = pooch.file_hash(str(model.origin))
    if isinstance(model.teacher, Path):
        settings["teacher"] = pooch.file_hash(str(model.teacher))
    if model.teacher is not None:
        data = {**data, "unlabelled": str(unlabelled)}
    if model.source is not None and (source := Path(model.source)).exists():
        files = [source] if source.is_file() else sorted(source.glob("model*"))
        key = "keras_hub" if "keras_hub" in settings else "pretrained"
        settings[key] = [pooch.file_hash(str(file)) for file in files if file.is_file()]
    if model.tokenizer is not None and model.tokenizer.model is not None:
        settings["tokenizer"]["model"] = pooch.file_hash(str(model.tokenizer.model))
    words = {str(value) for side in model.sides.values() for value in side.values()}
    used = {r[word].__module__ for r in (ATTENTION, ENCODERS, DECODERS) for word in words & set(r)}
    used.add(type(recipe.task).__module__)
    plugins = [pooch.file_hash(str(path)) for path in recipe.shared.plugins if str(path) in used]
    shared = recipe.shared.model_dump(mode="json", include={"task", "metric", "export"})
    settings["budget"] = recipe.budget_of(name).model_dump()
    shared["folds"] = recipe.shared.folds or None
    shared |= recipe.task.result_settings(recipe.shared)
    del shared["export"]["also"]  # More exports may be asked of a finished run.
    trials = [values for values, _ in recipe.trials.get(name, ())]
    tried = {"seed": recipe.shared.seeds[0], "trials": trials} if trials else None
    return {"data": dict(data), **shared, **settings, "plugins": plugins, "tune": tried}


def check_unchanged(run: Run, settings: Mapping[str, Any], out: Path) -> None:
    """Refuse settings other than those that the run was begun with. Only its budget may grow."""
    name, foreign = run.folder.parent.name, f"{out} holds another recipe's results"
    # A run that does not store a key whose default is null was trained without it.
    fields = TRAINING[settings["task"]].ModelKeys.model_fields
    optional = [*OPTIONAL, *(key for key, field in fields.items() if field.default is None)]
    stored: dict[str, Any] = dict.fromkeys(optional) | run.settings()
    stored["training"] = {"refit": False, "max_steps": None, "blend": 0.0} | stored["training"]
    del stored["budget"]
    stored.pop("pinned", None)
    if change := first_change(stored, settings):
        key, before, now = change
        if key.startswith("data.") and stored["folds"] != settings["folds"]:
            key, before, now = "folds", stored["folds"], settings["folds"]
        if key.startswith("data."):
            raise other_data(out, key)
        if key in ("export.precision", "export.xla"):
            raise InputError(
                f"{foreign}: {name} was exported with `{key}` {before}, not {now}. "
                f"For another export without training, run `zoo export {run.keras}`."
            )
        raise InputError(
            f"{foreign}: {name} was trained with `{key}` {before}, not {now}. "
            "Choose another --out, or add the changed model under a new name."
        )
    budget, extension = Budget(**settings["budget"]), run.extension
    if budget == run.budget and not extension.trained:
        return
    if settings["folds"] or settings["training"]["refit"]:
        raise InputError(
            f"{out} holds {name} with a budget of {run.budget}, not {budget}. It learns from every "
            "example, so none is left to validate more training on. Give that budget, or choose "
            "another --out."
        )
    least = extension.budget if extension.holds_work else run.budget
    if budget != least and not budget.exceeds(least):
        raise InputError(
            f"{out} holds {name} with a budget of {least}, not {budget}. Give that budget to keep "
            f"it, or more {least.unit} to train it further, or choose another --out."
        )


def other_data(out: Path, key: str) -> InputError:
    return InputError(
        f"{out} holds another recipe's results: the text of `{key}`, or what is split off it, has "
        "changed. Choose another --out, or score the exports on new data with `zoo evaluate`."
    )


def first_change(
    stored: Mapping[str, Any], current: Mapping[str, Any], where: str = ""
) -> tuple[str, Any, Any] | None:
    """Only stored keys count, so a release that adds a setting still resumes older runs."""
    for key, value in stored.items():
        if isinstance(value, Mapping) and isinstance(current.get(key), Mapping):
            if inner := first_change(value, current[key], f"{where}{key}."):
                return inner
        elif value != current.get(key):
            return where + key, value, current.get(key)
    return None
