"""A recipe: from a file, a shipped name or a dict to checked settings."""

import copy
import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic
import yaml

from savedmodels.metrics.base import LABELS
from savedmodels.systems import BASELINES
from training.recipe.models import ONLY_FOR, ModelRecipe, parse_model
from training.recipe.plugins import load_plugins
from training.recipe.schema import (
    Budget,
    Data,
    Export,
    File,
    Forecast,
    TokenizerSettings,
    Training,
    as_list,
)
from training.recipe.variants import Family, Tune, changed, trials, variants
from zoo.tasks.registry import TASK_CLASSES
from zoo_io.errors import InputError, at_key
from zoo_io.options import Options, unknown
from zoo_io.text.lines import PathLike, read_lines

SHIPPED = {
    path.stem: path for path in sorted((Path(__file__).parents[1] / "recipes").glob("*.yaml"))
}
# Each task's defaults for `training`, where they are not a translator's.
TASKS: dict[str, dict[str, Any]] = {
    "translate": {},
    "classify": {"label_smoothing": 0.0},
    "tag": {"label_smoothing": 0.0},
    "pretrain": {"label_smoothing": 0.0, "max_length": 128},
    "language-model": {"label_smoothing": 0.0, "max_length": 128},
    "parse": {"label_smoothing": 0.0},
    "forecast": {"label_smoothing": 0.0},
    "generate-images": dict(
        optimizer="gan-adam",
        label_smoothing=0.0,
        batch_tokens=TASK_CLASSES["generate-images"].BATCH_TOKENS,
        clip_norm=None,
        patience=None,
    ),
}

Seed = Annotated[int, pydantic.Field(ge=0, lt=2**31, strict=True)]


class Shared(Options):
    """A recipe's top level."""

    task: str
    data: Data
    forecast: Forecast | None = None
    tokenizer: TokenizerSettings = TokenizerSettings()
    metric: str | None = None  # By default it depends on the task and its data.
    margin: pydantic.NonNegativeFloat | None = None  # the most that a cheaper model may lose
    budget: Budget = Budget(minutes=5)
    seeds: Annotated[list[Seed], pydantic.BeforeValidator(as_list)] = pydantic.Field(
        [1], min_length=1
    )
    tune: Tune | None = None
    training: Training = Training()
    export: Export = Export()
    plugins: Annotated[list[File], pydantic.BeforeValidator(as_list)] = []
    models: dict[Any, Any] = pydantic.Field(min_length=1)

    @pydantic.field_validator("task")
    @classmethod
    def _a_known_task(cls, task: str) -> str:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        return task

    @pydantic.field_validator("data", mode="before")
    @classmethod
    def _a_word_is_a_catalogue_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @pydantic.field_validator("tokenizer", "budget", mode="before")
    @classmethod
    def _keys_and_not_a_word(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        if isinstance(value, str | int | float):
            example = "{minutes: 5}" if info.field_name == "budget" else "{kind: bpe, size: 4000}"
            raise ValueError(f"expected keys with values, such as {example}, not {value!r}.")
        return value

    @pydantic.field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(seeds))


@dataclasses.dataclass(frozen=True)
class Recipe:
    shared: Shared
    models: Mapping[str, ModelRecipe]
    families: Mapping[str, Family]
    trials: Mapping[str, list[tuple[dict[str, Any], ModelRecipe]]]  # each with what it changes

    def with_metric(self, metric: str) -> "Recipe":
        return dataclasses.replace(self, shared=self.shared.model_copy(update={"metric": metric}))

    def dump(self) -> dict[str, Any]:
        """The recipe with every default filled in."""
        shared = self.shared.model_dump(mode="json")
        data = self.shared.data.model_dump(mode="json", exclude_defaults=True)
        shared["data"] = data if "size" in data else self.shared.data.name or data
        shared["budget"] = self.shared.budget.model_dump(exclude_none=True)
        for key in ("forecast", "tune"):
            if shared[key] is None:
                del shared[key]
        if self.shared.task not in ONLY_FOR["tokenizer"]:
            del shared["tokenizer"]
        shared["models"] = {}
        for name in self.models:
            model = shared["models"][name] = self.models[name].dump()
            model |= self.families[name].model_dump(
                mode="json", exclude={"vary"}, exclude_defaults=True
            )
            # What a model shares stands once, so that changing it there takes effect.
            own = model["training"].items() - shared["training"].items()
            model["training"] = dict(sorted(own))
            if "tokenizer" in model and model["tokenizer"] == shared["tokenizer"]:
                del model["tokenizer"]
        return shared


def load_recipe(
    source: PathLike | Mapping[str, Any], overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """`overrides` maps dotted keys to values. A dict's paths start at the working folder."""
    if isinstance(source, Mapping):
        return _parse(copy.deepcopy(dict(source)), overrides or {}, Path.cwd())
    path = Path(source)
    if not path.is_file():
        if str(source) not in SHIPPED:
            nearby = [str(file) for file in path.parent.glob("*.y*ml")]
            raise unknown("recipe or file", source, [*SHIPPED, *nearby])
        path = SHIPPED[str(source)]
    text = "\n".join(read_lines(path))
    with at_key(source):
        # A shipped recipe has no files of its own: any path in it came from the command line.
        folder = Path.cwd() if path in SHIPPED.values() else path.parent
        return _parse(read_yaml(text), overrides or {}, folder)


def _parse(values: Any, overrides: Mapping[str, Any], folder: Path) -> Recipe:
    if not isinstance(values, dict):
        raise InputError("this is empty or not a recipe. It needs the keys task, data and models.")
    for key, value in overrides.items():
        _override(values, key, value)
    values = {key: value for key, value in values.items() if value is not None}
    for key in values.keys() & Training.model_fields:
        raise InputError(f"'{key}' belongs under `training:`. Write training: {{{key}: …}}.")
    if isinstance(values.get("training", {}), Mapping):
        with at_key("training"):
            given = Training.expand(values.get("training", {}))
        values["training"] = TASKS.get(str(values.get("task")), {}) | given
    shared = Shared.parse(values, context=folder)
    shared.data.check_forms(shared.task)
    if (shared.task == "forecast") != (shared.forecast is not None):
        raise InputError(
            "the task forecast, and no other, needs the steps that it reads and writes, as in "
            "`forecast: {history: 48, horizon: 12}`."
        )
    if shared.metric is not None and shared.metric not in LABELS[shared.task]:
        raise unknown("metric", shared.metric, LABELS[shared.task])
    if shared.export.xla and not TASK_CLASSES[shared.task].COMPILES:
        raise InputError(f"export.xla: the task {shared.task} has no XLA export. Remove it.")
    load_plugins(shared.plugins)
    for name in shared.models:
        if not re.fullmatch(r"[^\W_][\w.+-]*", str(name)):
            raise InputError(
                f"models: '{name}' cannot name a folder. Use letters, digits, '-', '_' and '.'."
            )
        if name in BASELINES.get(shared.task, ()):
            raise InputError(
                f"models: every report has a row '{name}' already. Remove or rename it."
            )
        if taken := {f"{name}-{one}" for one in shared.export.also} & set(shared.models):
            raise InputError(f"models: `export.also` needs the name '{min(taken)}'. Rename that.")
    return _with_models(shared, values["training"], folder)


def _with_models(shared: Shared, training: Mapping[str, Any], folder: Path) -> Recipe:
    models: dict[str, ModelRecipe] = {}
    families, tried = {}, {}

    def parse(name: str, values: Any) -> ModelRecipe:
        return parse_model(
            values, f"models.{name}", shared.task, training, shared.tokenizer, folder
        )

    def add(name: str, values: Any) -> None:
        keys = values.keys() & Family.names() if isinstance(values, Mapping) else set()
        family = Family.parse({key: values[key] for key in keys}, f"models.{name}")
        values = {key: values[key] for key in values if key not in keys} if keys else values
        model = parse(name, values)
        if family.variant and model == models.get(family.variant[0]):
            return  # The value is the model's own.
        if name in models:
            raise InputError(f"models: '{name}' is given twice, once by `vary`. Leave one out.")
        models[name], families[name] = model, family
        if family.tune and not shared.tune:
            raise InputError(f"models.{name}.tune: add `tune: {{trials: N}}` at the top too.")
        if shared.tune:
            with at_key(f"models.{name}.tune"):
                if both := family.vary.keys() & (shared.tune.space | family.tune):
                    raise InputError(f"'{min(both)}' is both varied and tuned. Choose one.")
                drawn = [(one, changed(values, one)) for one in trials(shared.tune, family.tune)]
            tried[name] = [(one, parse(name, whole)) for one, whole in drawn]
        for other, own in variants(name, values, family.vary).items():
            add(other, own | {"tune": family.tune})

    for name, values in shared.models.items():
        add(str(name), values)
    return Recipe(shared, models, families, tried)


def _override(values: dict[str, Any], dotted: str, value: Any) -> None:
    *parents, last = dotted.split(".")
    models: Any = values.get("models")
    in_a_model = len(parents) == 2 and parents[0] == "models" and isinstance(models, Mapping)
    adds_one = last in ("architecture", "from", "pretrained", "encoder", "decoder")
    if in_a_model and not adds_one and parents[1] not in models:
        raise unknown("model", parents[1], map(str, models))
    for parent in parents:
        inner = values.get(parent)
        # A budget has one unit, so a new one takes the old one's place. Copying a section keeps
        # the change out of others that share it through a YAML anchor.
        keep = isinstance(inner, Mapping) and parents != ["budget"]
        if isinstance(inner, list):
            raise InputError(f"{dotted}: '{parent}' is a list. Set the whole of it.")
        values[parent] = values = dict(inner or {}) if keep else {}
    values[last] = value


class _Loader(yaml.SafeLoader):
    """PyYAML keeps only the last of two equal keys, which would drop a model in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                problem = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def read_yaml(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = (
            "Write `key: value` once for each key, indent with spaces, and close every bracket."
        )
        if "escape" in str(error.problem):
            remedy = "Put a path with backslashes in single quotes, or use forward slashes."
        raise InputError(f"line {line}: {error.problem}. {remedy}") from error
    except RecursionError:
        raise InputError("its brackets are nested too deeply for a recipe.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"this is not YAML ({error}). Put odd values in quotes.") from error
