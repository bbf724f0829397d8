"""One entry under a recipe's `models`, checked and with every default filled in."""

import dataclasses
import difflib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pydantic

from training.recipe.model_recipe import ModelRecipe
from training.recipe.schema import Budget, File, TokenizerSettings, Training
from training.recipe.students import StudentKeys, student_fields, teacher_options
from training.tasks.base import AnyTask
from training.tasks.registry import refuse_if_for_other_tasks
from zoo.keras_file import read_config
from zoo.registry import DECODERS, ENCODERS
from zoo.tasks.encoding.encoder_features import EncoderFeatureOptions
from zoo_io.defaults import KERAS_HUB_PREFIX
from zoo_io.errors import InputError, at_key
from zoo_io.options import unknown

SIDES = {"encoder": ENCODERS, "decoder": DECODERS}
SOURCES = ("pretrained", "keras_hub")
CHANGEABLE = ("dropout", "attention_dropout")  # in a pretrained encoder
OF_TRAINING = ("training", "budget", "teacher", "augment")  # They leave the model itself alone.
OF_THE_SEARCH = ("beam", "shortlist")  # So do these.
OF_INPUTS = ("text_only", "sources")  # A student of the teacher's layers repeats the teacher's.


class Entry(StudentKeys, EncoderFeatureOptions):
    """The keys that a model of any task may have.

    Its other keys are options of its task, or else of its encoder, its decoder or both.
    """

    architecture: str | None = None
    encoder: dict[str, Any] = {}
    decoder: dict[str, Any] = {}
    origin: File | None = pydantic.Field(None, alias="from")
    pretrained: str | None = None
    keras_hub: str | None = None
    tokenizer: TokenizerSettings | None = None
    budget: Budget | None = None
    training: dict[str, Any] = {}


def parse_model(
    values: Any,
    where: str,
    task: AnyTask,
    training: Mapping[str, Any],
    tokenizer: TokenizerSettings,
    folder: Path,
    earlier: Mapping[str, ModelRecipe],
) -> ModelRecipe:
    """`training` and `tokenizer` are the recipe's, which the model may override.

    `earlier` has the models that stand above it, one of which may be its teacher.
    """
    if not isinstance(values, Mapping):
        raise InputError(f"{where}: expected keys with values, such as {{architecture: rnn}}.")
    own = {key: value for key, value in values.items() if key in Entry.names()}
    of_task = {key: value for key, value in values.items() if key in task.ModelKeys.names()}
    shared = {key: value for key, value in values.items() if key not in own | of_task}
    side = task.pretrained_side
    for key in SOURCES:
        if isinstance(own.get(side), Mapping) and key in own[side]:
            own[side] = dict(own[side])
            own[key] = own[side].pop(key)
        if isinstance(own.get(key), Path):
            own[key] = str(own[key])
    entry = _with_source(Entry.parse(own, where, folder), where, folder)
    options = task.ModelKeys.parse(of_task, where).model_dump(exclude_none=True)
    with at_key(where):
        _check_keys(entry, {**values, **own}, task)
        student, features = student_fields(entry, earlier, folder), _features(entry)
        if entry.teacher_layers:
            options = teacher_options(student["teacher"], earlier)
            features = options.pop("features", None)
    with at_key(f"{where}.training"):
        gentle = Training.PRESETS["fine-tune"] if features == "fine-tune" else {}
        overridden = {**gentle, **Training.expand(training), **Training.expand(entry.training)}
    settings = Training.parse(overridden, f"{where}.training")
    for key, value in settings:
        if value and key not in task.training_keys | task.held_out_keys:
            refuse_if_for_other_tasks(
                key,
                f"{where}.training: {key}",
                lambda other: other.training_keys | other.held_out_keys,
            )
    model = ModelRecipe(settings, budget=entry.budget, given=frozenset(overridden), **student)
    if entry.teacher_layers:
        return dataclasses.replace(model, options=options)
    if entry.origin is not None:
        search = {key: value for key, value in options.items() if key in OF_THE_SEARCH}
        return dataclasses.replace(model, origin=entry.origin, options=search)

    with at_key(where):
        if not task.sides:
            for key in shared.keys() & Training.model_fields:
                raise InputError(str(_misplaced(key)))
            options |= task.whole_architecture(entry.architecture, shared)
            return dataclasses.replace(model, options=options)
        sides = _parse_sides(entry, shared, task)
    learnt = entry.tokenizer or tokenizer if task.reads_text else None
    if entry.pretrained is None:
        return dataclasses.replace(model, sides=sides, tokenizer=learnt, options=options)
    if side == "encoder":
        options |= {"features": features, "freeze_embeddings": entry.freeze_embeddings}
        options |= entry.model_dump(include={"freeze_layers"}, exclude_defaults=True)
    return dataclasses.replace(
        model,
        sides=sides,
        tokenizer=learnt if task.learns_target_vocabulary else None,
        pretrained=entry.pretrained,
        names_decoder=bool(entry.architecture or entry.decoder or entry.tokenizer or shared),
        options=options,
    )


def model_keys(task: AnyTask) -> set[str]:
    """Return the keys of this task's models, without the options of their architectures."""
    keys = {"architecture", "from", "budget", "training", *task.sides, *task.ModelKeys.names()}
    keys |= StudentKeys.names() if task.answers_texts else set()
    if task.reads_text:
        keys |= {"pretrained", "tokenizer"}
        keys |= {"keras_hub", *EncoderFeatureOptions.names()} if "encoder" in task.sides else set()
    return keys


def _check_keys(entry: Entry, values: Mapping[str, Any], task: AnyTask) -> None:
    for key in values:
        if key not in model_keys(task):
            refuse_if_for_other_tasks(key, f"'{key}'", model_keys)
        if entry.origin is not None and key not in ("from", *OF_TRAINING, *OF_THE_SEARCH):
            raise InputError(f"`from` brings its own architecture and tokenizer. Remove '{key}'.")
        if entry.teacher_layers and key not in ("teacher_layers", *OF_TRAINING, *OF_INPUTS):
            raise InputError(
                f"`teacher_layers` brings the teacher's architecture and tokenizer. Remove '{key}'."
            )
        if entry.pretrained is None and key in EncoderFeatureOptions.names():
            raise InputError(f"'{key}' is for a `pretrained` encoder. Remove it.")
        brought = {
            "architecture": len(task.sides) == 1,
            "tokenizer": not task.learns_target_vocabulary,
        }
        if entry.pretrained and brought.get(key):
            source = "keras_hub" if entry.keras_hub else "pretrained"
            raise InputError(f"`{source}` brings its own {key}. Remove '{key}'.")
    if entry.budget and entry.budget.total_minutes:
        raise InputError("budget: `total_minutes` is for the whole recipe. Give minutes here.")
    if entry.features == "probe":
        if not task.has_probes:
            raise InputError(f"the task {task.name} has no probe. Write `features: last`.")
        for key in values.keys() & {"teacher", "budget"}:
            raise InputError(f"a probe is fitted on the answers, in one go. Remove '{key}'.")


def _features(entry: Entry) -> Any:
    if entry.origin is not None:  # A missing file gets its error with the recipe's other files.
        return read_config(entry.origin).get("features") if entry.origin.exists() else None
    return "fine-tune" if entry.pretrained and entry.features is None else entry.features


def _with_source(entry: Entry, where: str, folder: Path) -> Entry:
    """Return the entry with `pretrained` as `open_source` takes it, also for a KerasHub preset."""
    if entry.pretrained and entry.keras_hub:
        raise InputError(f"{where}: give `pretrained` or `keras_hub`, not both.")
    source = entry.pretrained and _located(entry.pretrained, folder)
    if entry.keras_hub:
        source = KERAS_HUB_PREFIX + _located(entry.keras_hub, folder)
    return entry.model_copy(update={"pretrained": source})


def _located(source: str, folder: Path) -> str:
    """A path is relative to the recipe; what is no path is a Hugging Face name."""
    path = (folder / Path(source).expanduser()).absolute()
    is_path = path.exists() or source.startswith((".", "~")) or source.endswith(".keras")
    return str(path) if is_path else source


def _parse_sides(
    entry: Entry, shared: Mapping[str, Any], task: AnyTask
) -> dict[str, dict[str, Any]]:
    side, is_two_sided = task.pretrained_side, len(task.sides) == 2
    if entry.pretrained is None:
        return _parse_new(entry, shared, task, task.sides, entry.architecture)
    changes = entry.encoder if is_two_sided else {**shared, **getattr(entry, side)}
    for key in changes:
        if key not in CHANGEABLE:
            fixed = InputError(f"a pretrained {side} keeps its '{key}'. Remove it.")
            is_option = any(key in layer.Options.names() for layer in ENCODERS.values())
            raise (
                fixed
                if is_option
                else _misplaced(key) or unknown("key", key, {*model_keys(task), *CHANGEABLE})
            )
    if not is_two_sided:
        return {side: dict(changes)}
    decoder = _parse_new(entry, shared, task, ["decoder"], entry.architecture or "transformer")
    return {"encoder": dict(changes), **decoder}


def _parse_new(
    entry: Entry,
    shared: Mapping[str, Any],
    task: AnyTask,
    wanted: Sequence[str],
    architecture: str | None,
) -> dict[str, dict[str, Any]]:
    given = {side: {"architecture": architecture, **getattr(entry, side)} for side in wanted}
    names = {side: options.pop("architecture") for side, options in given.items()}
    for side, name in names.items():
        if name is None:
            for key in shared:  # One of them may be the missing key, misspelt.
                starts = ["architecture", "from", *SOURCES, *SIDES]
                if difflib.get_close_matches(str(key).lower(), starts):
                    raise unknown("key", key, model_keys(task))
            choices = ", ".join(sorted(task.architectures(side)))
            raise InputError(f"the {side} has no `architecture`. Add one of: {choices}.")
    schemas = {side: task.architectures(side)[str(name)].Options for side, name in names.items()}
    known = model_keys(task).union(*(schema.names() for schema in schemas.values()))
    for key in shared:
        if key not in known:
            raise _misplaced(key) or unknown("key", key, known)
    sides = {}
    for side, schema in schemas.items():
        options = {key: value for key, value in shared.items() if key in schema.names()}
        checked = schema.parse(options | given[side], side if given[side] else "")
        sides[side] = {"architecture": names[side], **checked.model_dump(mode="json")}
    return sides


def _misplaced(key: str) -> InputError | None:
    """Return the error for a key that is spelt right, but belongs somewhere else."""
    if key in Training.model_fields:
        return InputError(f"'{key}' belongs under `training:`. Write training: {{{key}: …}}.")
    for side, layers in SIDES.items():
        for name, layer in layers.items():
            if key in layer.Options.names():
                return InputError(
                    f"'{key}' is an option of {name}'s {side}, not of this model. Remove it."
                )
    return None
