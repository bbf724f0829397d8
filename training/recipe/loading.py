"""A whole recipe, with each of its models checked and every default filled in."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from training.recipe.model_recipe import ModelRecipe
from training.recipe.models import parse_model
from training.recipe.plugins import load_plugins
from training.recipe.reading import opened, parse_top_level, shared_training
from training.recipe.schema import Budget
from training.recipe.top_level import AUTO, Plugins, Shared
from training.recipe.variants import VariantKeys, changed, trials, variants
from training.tasks.base import AnyTask
from training.tasks.registry import TRAINING
from zoo.tasks.registry import TASK_CLASSES
from zoo_io.errors import InputError, at_key
from zoo_io.options import Options
from zoo_io.text.lines import PathLike


@dataclasses.dataclass(frozen=True)
class Recipe:
    shared: Shared
    models: Mapping[str, ModelRecipe]
    variant_keys: Mapping[str, VariantKeys]
    trials: Mapping[str, list[tuple[dict[str, Any], ModelRecipe]]]  # each with what it changes
    training: Mapping[str, Any]  # the keys under `training` that were given, or are the task's
    folder: Path  # where its paths start

    @property
    def task(self) -> AnyTask:
        return TRAINING[self.shared.task]

    @property
    def is_auto(self) -> bool:
        return self.shared.models == AUTO

    def with_shared(self, **values: Any) -> "Recipe":
        return dataclasses.replace(self, shared=self.shared.model_copy(update=values))

    def with_settings(self, settings: Mapping[str, Any]) -> "Recipe":
        """Set keys of the top level and, as `training.KEY`, of the models that are yet to come."""
        prefix = "training."
        training = {key.removeprefix(prefix): settings[key] for key in settings if prefix in key}
        recipe = self.with_shared(
            training=self.shared.training.model_copy(update=training),
            **{key: value for key, value in settings.items() if prefix not in key},
        )
        return dataclasses.replace(recipe, training={**self.training, **training})

    def with_models(self, entries: Mapping[str, Any]) -> "Recipe":
        """Return the recipe with these entries under `models`."""
        shared = self.shared.model_copy(update={"models": dict(entries)})
        return _with_models(shared, self.training, self.folder)

    def has_refitted_teacher(self, model: ModelRecipe) -> bool:
        """Return whether a model's teacher has learnt the validation examples, or its own has."""
        teacher = self.models[model.teacher] if isinstance(model.teacher, str) else None
        return bool(teacher and (teacher.training.refit or self.has_refitted_teacher(teacher)))

    def budget_of(self, name: str) -> Budget:
        """Return a model's own budget, or else the recipe's. A probe reads its examples once."""
        model = self.models[name]
        return Budget(epochs=1) if model.is_probe else model.budget or self.shared.budget

    def dump(self) -> dict[str, Any]:
        """Return the recipe with every default filled in."""
        shared = self.shared.model_dump(mode="json")
        data = self.shared.data.model_dump(mode="json", exclude_defaults=True)
        shared["data"] = data if "size" in data else self.shared.data.name or data
        shared["budget"] = self.shared.budget.model_dump(exclude_none=True)
        for key in ("tune", "folds", "baseline_examples"):
            if shared[key] is None:
                del shared[key]
        del shared["models"]  # They are to come last, after a task's own keys.
        if not self.task.reads_text:
            del shared["tokenizer"]
        shared["models"] = {}
        for name in self.models:
            model = shared["models"][name] = self.models[name].dump()
            model |= self.variant_keys[name].model_dump(
                mode="json", exclude={"vary"}, exclude_defaults=True
            )
            # What a model shares stands once, so that changing it there takes effect.
            own = model["training"].items() - shared["training"].items()
            model["training"] = dict(sorted(own))
            if "tokenizer" in model and model["tokenizer"] == shared["tokenizer"]:
                del model["tokenizer"]
        return shared


class _PluginKey(Options):
    plugins: Plugins


def load_recipe(
    source: PathLike | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """`overrides` maps dotted keys to values. A dict's paths start at the working folder."""
    with opened(source, overrides) as raw:
        plugins = {"plugins": raw.values.get("plugins", [])}
        load_plugins(_PluginKey.parse(plugins, context=raw.folder).plugins)
        shared = parse_top_level(raw)
        if shared.export.xla and not TASK_CLASSES[shared.task].COMPILES:
            raise InputError(f"export.xla: the task {shared.task} has no XLA export. Remove it.")
        return _with_models(shared, shared_training(raw), raw.folder)


def _with_models(shared: Shared, training: Mapping[str, Any], folder: Path) -> Recipe:
    models: dict[str, ModelRecipe] = {}
    variant_keys, tried = {}, {}

    def parse(name: str, values: Any) -> ModelRecipe:
        where, task = f"models.{name}", TRAINING[shared.task]
        return parse_model(values, where, task, training, shared.tokenizer, folder, models)

    def add(name: str, values: Any) -> None:
        keys = values.keys() & VariantKeys.names() if isinstance(values, Mapping) else set()
        keys_of_model = VariantKeys.parse({key: values[key] for key in keys}, f"models.{name}")
        values = {key: values[key] for key in values if key not in keys} if keys else values
        model = parse(name, values)
        if keys_of_model.variant and model == models.get(keys_of_model.variant[0]):
            return  # The value is the model's own.
        if name in models:
            raise InputError(f"models: '{name}' is given twice, once by `vary`. Leave one out.")
        models[name], variant_keys[name] = model, keys_of_model
        if keys_of_model.tune and not shared.tune:
            raise InputError(f"models.{name}.tune: add `tune: {{trials: N}}` at the top too.")
        if shared.tune:
            with at_key(f"models.{name}.tune"):
                if both := keys_of_model.vary.keys() & (shared.tune.space | keys_of_model.tune):
                    raise InputError(f"'{min(both)}' is both varied and tuned. Choose one.")
                drawn = [
                    (one, changed(values, one)) for one in trials(shared.tune, keys_of_model.tune)
                ]
            tried[name] = [(one, parse(name, whole)) for one, whole in drawn]
        for other, own in variants(name, values, keys_of_model.vary).items():
            add(other, own | {"tune": keys_of_model.tune})

    for name, values in shared.entries.items():
        add(str(name), values)
    return Recipe(shared, models, variant_keys, tried, training, folder)
