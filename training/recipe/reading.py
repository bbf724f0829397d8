"""Reading a recipe and checking its top level, which takes no TensorFlow."""

import contextlib
import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from training.recipe.schema import Training
from training.recipe.top_level import AUTO, Shared
from training.tasks.base import AnyTask
from training.tasks.registry import TRAINING, refuse_if_for_other_tasks
from zoo_io.errors import InputError, at_key
from zoo_io.exports.formats import check_format
from zoo_io.options import unknown
from zoo_io.text.lines import PathLike, read_lines

LARGEST_RECIPE = 100_000  # bytes
SHIPPED = {
    path.stem: path for path in sorted((Path(__file__).parents[1] / "recipes").glob("*.yaml"))
}


class RawRecipe(NamedTuple):
    """A recipe with its overrides, before any check of its keys."""

    values: dict[str, Any]
    folder: Path  # where its paths start


@contextlib.contextmanager
def opened(
    source: PathLike | Mapping[str, Any], overrides: Mapping[str, Any] | None
) -> Iterator[RawRecipe]:
    """Read a file, a shipped recipe or a dict. An error within the block names the file."""
    if isinstance(source, Mapping):
        yield RawRecipe(_overridden(copy.deepcopy(dict(source)), overrides or {}), Path.cwd())
        return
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
        yield RawRecipe(_overridden(read_yaml(text), overrides or {}), folder)


def names_a_task(path: Path) -> bool:
    """Return whether a file is a recipe, whatever its name ends in."""
    if path.stat().st_size > LARGEST_RECIPE:
        return False
    try:
        values = read_yaml("\n".join(read_lines(path)))
    except InputError:
        return False
    return isinstance(values, dict) and {"task", "data"} <= values.keys()


def check_top_level(source: PathLike | Mapping[str, Any], overrides: Mapping[str, Any]) -> None:
    """Find the faults that need no model, before the slow import of TensorFlow."""
    with opened(source, overrides) as raw:
        if "plugins" not in raw.values or str(raw.values.get("task")) in TRAINING:
            parse_top_level(raw)  # Otherwise a plugin may still register the task.


def parse_top_level(raw: RawRecipe) -> Shared:
    """Check all but the models. The task's plugin, if it has one, must have run."""
    values = dict(raw.values)
    for key in values.keys() & Training.model_fields:
        raise InputError(f"'{key}' belongs under `training:`. Write training: {{{key}: …}}.")
    if "task" not in values:
        Shared.parse(values, context=raw.folder)  # It names the misspelt or the missing key.
    with at_key("task"):
        task = TRAINING[str(values["task"])]
    for key in values.keys() - task.RecipeKeys.names():
        refuse_if_for_other_tasks(key, f"'{key}'", lambda other: other.RecipeKeys.names())
    if isinstance(values.get("training", {}), Mapping):
        values["training"] = shared_training(raw)
    if isinstance(values.get("data"), Mapping):
        values["data"] = _with_columns(values["data"], task)
    shared = task.RecipeKeys.parse(values, context=raw.folder)
    for key in shared.data.given_keys() - task.data_keys - task.held_out_keys:
        where = f"data.{key}"
        refuse_if_for_other_tasks(key, where, lambda other: other.data_keys | other.held_out_keys)
    if shared.folds and not task.answers_texts:
        refuse_if_for_other_tasks("folds", "'folds'", lambda other: other.held_out_keys)
    if shared.folds and shared.export.lowers_precision:
        raise InputError(
            "folds: their models are scored in memory, which says nothing of another export. "
            "Remove `export.precision` and `export.also`, and use `zoo export` afterwards."
        )
    with at_key("export.also"):
        for name, precision in shared.export.other_formats:
            check_format(name, precision)
    task.check_recipe(shared)
    if shared.metric is not None:
        task.scoring.metric(shared.metric)
    _check_model_names(shared, task.scoring.baselines)
    return shared


def shared_training(raw: RawRecipe) -> dict[str, Any]:
    """Return the keys under `training` that the recipe gives, over the defaults of its task."""
    with at_key("training"):
        given = Training.expand(raw.values.get("training", {}))
    return {**TRAINING[raw.values["task"]].training_defaults, **given}


def _with_columns(data: Mapping[str, Any], task: AnyTask) -> Mapping[str, Any]:
    """Check `data.columns` by the task's own keys."""
    if not isinstance(columns := data.get("columns"), Mapping):
        return data
    for key in columns.keys() - task.scoring.ColumnKeys.names():
        where = f"data.columns.{key}"
        refuse_if_for_other_tasks(key, where, lambda other: other.scoring.ColumnKeys.names())
    return {**data, "columns": task.scoring.ColumnKeys.parse(columns, "data.columns")}


def _check_model_names(shared: Shared, baselines: Sequence[str]) -> None:
    for name in shared.entries:
        if not re.fullmatch(r"[^\W_][\w.+-]*", str(name)):
            raise InputError(
                f"models: '{name}' cannot name a folder. Use letters, digits, '-', '_' and '.'."
            )
        if name in baselines:
            raise InputError(
                f"models: every report has a row '{name}' already. Remove or rename it."
            )
        if taken := {f"{name}-{precision}" for precision in shared.export.also} & set(
            shared.entries
        ):
            raise InputError(f"models: `export.also` needs the name '{min(taken)}'. Rename that.")


def _overridden(values: Any, overrides: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(values, dict):
        raise InputError("this is empty or not a recipe. It needs the keys task and data.")
    for key, value in overrides.items():
        _override(values, key, value)
    return {key: value for key, value in values.items() if value is not None}


def _override(values: dict[str, Any], dotted: str, value: Any) -> None:
    *parents, last = dotted.split(".")
    models: Any = values.get("models")
    in_a_model = len(parents) == 2 and parents[0] == "models" and isinstance(models, Mapping)
    adds_one = last in ("architecture", "from", "pretrained", "keras_hub", "encoder", "decoder")
    if parents[1:] and parents[0] == "models" and models in (None, AUTO) and not adds_one:
        raise InputError(
            f"{dotted}: `auto` chooses the models only as it runs. Change them in the recipe.yaml "
            "that it writes, or name your own under `models`."
        )
    if in_a_model and not adds_one and parents[1] not in models:
        raise unknown("model", parents[1], map(str, models))
    for parent in parents:
        inner = values.get(parent)
        # A budget has one unit, so a new one takes the old one's place. Copying a section keeps
        # the change out of others that share it through a YAML anchor.
        keep = isinstance(inner, Mapping) and parent != "budget"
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
